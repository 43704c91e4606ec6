//! What a key's name says about its value.

use std::sync::LazyLock;

use super::{MaskRules, memory::Memory, text};

/// Secret anywhere in a key, once case and separators are gone. Their values may hold spaces.
const PHRASE_FRAGMENTS: &[&str] =
    &["password", "passwd", "passphrase", "secret", "authorization", "authorisation", "cookie", "connectionstring"];

/// Secret anywhere in a key.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "passcode", "token", "credential", "authentication", "apikey", "accesskey", "privatekey", "signingkey",
    "encryptionkey", "accountkey", "masterkey", "licensekey", "subscriptionkey", "sessionid", "sessionkey", "signature",
    "cardnum", "creditcard", "ccnum", "securitycode", "accountnumber", "socialsecurity", "passport", "emailaddress",
    "phonenumber", "authkey", "authcode", "pincode",
];

/// Secret only as whole words: `auth` is, and `author` is not.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "auth", "oauth", "pass", "pwd", "pin", "otp", "totp", "jwt", "bearer", "cvv", "cvc", "pan", "iban", "ssn", "sig",
    "email", "emails", "phone", "cardno",
];

/// Harmless words that hold a fragment.
const LOOKALIKES: &[&str] = &["secretar", "tokeniz", "tokenis"];

const ORDER_IDS: &[&str] = &["orderid", "orderids", "ordernumber", "orderno", "orderref", "orderreference"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Plain,
    /// One long number in ten passes a card's check digit, and order ids must stay searchable.
    OrderId,
    /// A mistyped card number fails its check digit, so `card.number` is masked by its keys.
    Card,
    Number,
    Exempt,
    Secret,
    /// A secret that may hold spaces and ordinary words, so that free text does not show where it ends.
    Phrase,
}

impl Class {
    pub fn is_secret(self) -> bool {
        matches!(self, Self::Secret | Self::Phrase)
    }
}

/// Lists of settings spell a key as a value: `{"name": "password", "value": "..."}`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    None,
    Name,
    Value,
}

#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub class: Class,
    /// Free text has no paths, so there the last key of a masked path counts too.
    pub class_in_text: Class,
    pub role: Role,
    /// The key is itself a secret, as in a map by e-mail address.
    pub needs_masking: bool,
}

#[derive(Default)]
pub(super) struct Keys {
    known: Memory<Verdict>,
    added: Vec<String>,
    exempt: Vec<String>,
    path_ends: Vec<String>,
}

impl Keys {
    pub fn new<'a>(rules: &MaskRules, path_ends: impl Iterator<Item = &'a str>) -> Self {
        let joined = |keys: &[String]| -> Vec<String> {
            keys.iter().map(|key| letters(key).collect::<String>()).filter(|key| !key.is_empty()).collect()
        };
        Self {
            known: Default::default(),
            added: joined(&rules.mask_keys),
            exempt: joined(&rules.exempt_keys),
            path_ends: joined(&path_ends.map(str::to_owned).collect::<Vec<_>>()),
        }
    }

    #[inline]
    pub fn verdict(&mut self, key: &str) -> Verdict {
        self.known.get(key).unwrap_or_else(|| self.learn(key))
    }

    /// For a value that may name a key. Most are the names of people and things, and never come again.
    pub fn class_of_value(&mut self, value: &str) -> Class {
        let is_built_in = self.added.is_empty() && value.is_ascii();
        if is_built_in && !may_hold_secret_word(value) { Class::Plain } else { self.verdict(value).class }
    }

    #[cold]
    fn learn(&mut self, key: &str) -> Verdict {
        let name = Name::new(key);
        let class = self.classify(&name);
        let verdict = Verdict {
            class,
            class_in_text: match &name.joined {
                joined if self.path_ends.contains(joined) => Class::Phrase,
                // `BadCredentialsException: ...` introduces an error, not a credential.
                joined if joined.ends_with("exception") || joined.ends_with("error") => Class::Plain,
                _ => class,
            },
            role: match name.joined.as_str() {
                "name" | "key" | "field" | "header" => Role::Name,
                "value" | "values" | "val" | "text" => Role::Value,
                _ => Role::None,
            },
            needs_masking: text::mask(self, key, true).is_some(),
        };
        self.known.insert(key, verdict);
        verdict
    }

    fn classify(&self, name: &Name) -> Class {
        let joined = name.joined.as_str();
        let is_suspect = !joined.is_ascii() || may_hold_secret_word(joined);
        let mut suspect = std::borrow::Cow::Borrowed(joined);
        for lookalike in LOOKALIKES.iter().filter(|lookalike| name.has_word_starting(lookalike)) {
            suspect = suspect.replace(lookalike, " ").into();
        }
        let holds = |fragments: &[&str]| is_suspect && fragments.iter().any(|fragment| suspect.contains(fragment));
        if self.exempt.iter().any(|key| key == joined) && !self.added.iter().any(|key| key == joined) {
            Class::Exempt
        } else if holds(PHRASE_FRAGMENTS)
            || name.has_words("pwd")
            || joined == "pw"
            || self.added.iter().any(|key| name.has_words(key))
        {
            Class::Phrase
        } else if holds(FRAGMENTS) || (is_suspect && WORDS.iter().any(|word| name.has_words(word))) {
            Class::Secret
        } else if ORDER_IDS.iter().any(|id| joined.ends_with(id)) {
            Class::OrderId
        } else if joined.ends_with("card") {
            Class::Card
        } else if matches!(joined, "number" | "num" | "no") {
            Class::Number
        } else {
            Class::Plain
        }
    }
}

/// Whether any three letters in a row start a built-in fragment or word. It is a quick way to say no.
fn may_hold_secret_word(text: &str) -> bool {
    fn triples(text: &str) -> impl Iterator<Item = usize> {
        let letters = text.bytes().filter(u8::is_ascii_alphanumeric);
        let triples = letters.scan(0, |triple, letter| {
            *triple = (*triple << 5 | usize::from(letter & 31)) & 0x7fff;
            Some(*triple)
        });
        triples.skip(2)
    }
    static STARTS: LazyLock<[u64; 512]> = LazyLock::new(|| {
        let mut starts = [0; 512];
        for triple in [PHRASE_FRAGMENTS, FRAGMENTS, WORDS].concat().into_iter().filter_map(|word| triples(word).next())
        {
            starts[triple / 64] |= 1 << (triple % 64);
        }
        starts
    });
    triples(text).any(|triple| STARTS[triple / 64] >> (triple % 64) & 1 == 1)
}

/// A key without its case and separators.
pub(super) fn letters(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// A key's [`letters`], and where its words start: at separators, digits and the humps of `userPINCode`.
struct Name {
    joined: String,
    starts: Vec<usize>,
}

impl Name {
    fn new(key: &str) -> Self {
        let (mut joined, mut starts) = (String::with_capacity(key.len()), Vec::new());
        let (mut rest, mut before) = (key.chars().peekable(), ' ');
        while let Some(letter) = rest.next() {
            if letter.is_alphanumeric() {
                let lower_follows = rest.peek().is_some_and(|next| next.is_lowercase());
                let is_hump = letter.is_uppercase() && (!before.is_uppercase() || lower_follows);
                if is_hump || !before.is_alphanumeric() || letter.is_numeric() != before.is_numeric() {
                    starts.push(joined.len());
                }
                joined.extend(letter.to_lowercase());
            }
            before = letter;
        }
        Self { joined, starts }
    }

    fn has_word_starting(&self, prefix: &str) -> bool {
        self.starts
            .iter()
            .zip(self.starts.iter().skip(1).chain([&self.joined.len()]))
            .any(|(start, end)| self.joined[*start..*end].starts_with(prefix))
    }

    /// Whether some run of whole words spells `words`.
    fn has_words(&self, words: &str) -> bool {
        self.joined.contains(words)
            && self.starts.iter().any(|start| {
                let end = start + words.len();
                self.joined[*start..].starts_with(words)
                    && (end == self.joined.len() || self.starts.binary_search(&end).is_ok())
            })
    }
}
