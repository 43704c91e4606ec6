use super::Masker;

/// Sensitive anywhere in a key, once case and separators are gone.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "secret", "token", "credential", "authorization", "authorisation",
    "authentication", "apikey", "accesskey", "privatekey", "signingkey", "encryptionkey", "accountkey", "masterkey",
    "licensekey", "subscriptionkey", "cookie", "sessionid", "sessionkey", "signature", "connectionstring",
    "cardnumber", "cardnum", "creditcard", "ccnum", "securitycode", "accountnumber", "socialsecurity", "passport",
    "emailaddress", "phonenumber",
];

/// Sensitive only as whole words: `auth` is, and `author` is not.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "auth", "oauth", "pass", "pwd", "pin", "otp", "totp", "jwt", "bearer", "cvv", "cvv2", "cvc", "cvc2", "pan", "iban",
    "ssn", "email", "emails", "phone", "cardno",
];

const MOST_REMEMBERED: usize = 10_000;
const LONGEST_REMEMBERED: usize = 100;

impl Masker {
    pub(super) fn is_sensitive(&mut self, key: &str) -> bool {
        if let Some(known) = self.known_keys.get(key) {
            return *known;
        }
        let sensitive = judge(key);
        if self.known_keys.len() < MOST_REMEMBERED && key.len() <= LONGEST_REMEMBERED {
            self.known_keys.insert(key.into(), sensitive);
        }
        sensitive
    }
}

fn judge(key: &str) -> bool {
    let words = words(key);
    let joined = words.concat();
    FRAGMENTS.iter().any(|fragment| joined.contains(fragment))
        || words.iter().chain([&joined]).any(|word| WORDS.contains(&word.as_str()))
}

/// Splits at separators and at the humps of `camelCase` and `PINCode`.
fn words(key: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in key.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        let letters = part.as_bytes();
        let mut start = 0;
        for at in 1..letters.len() {
            let lower_follows = letters.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if letters[at].is_ascii_uppercase() && (!letters[at - 1].is_ascii_uppercase() || lower_follows) {
                words.push(part[start..at].to_ascii_lowercase());
                start = at;
            }
        }
        words.push(part[start..].to_ascii_lowercase());
    }
    words
}
