//! An error text without what differs from one occurrence to the next.

use dlqw_domain::mask::MASKED;

use super::{LONGEST_PART, cut, vocabulary::*};

const LONGEST_READ: usize = 4096;
const LONGEST_QUOTE: usize = 200;

/// `Order 17 not found` and `Order 93 not found` give `Order * not found`; `HTTP 404` and `HTTP 503` stay as they are.
pub(crate) fn error_pattern(error: &str) -> String {
    let mut pattern = Pattern { out: String::with_capacity(error.len().min(LONGEST_PART) + 8), before: ["", ""] };
    let mut rest = cut(error.trim(), LONGEST_READ);
    // Writing a little more than is kept lets a list of ids at the cut collapse first.
    while !rest.is_empty() && pattern.out.len() < LONGEST_PART + 16 {
        rest = &rest[pattern.take(rest)..];
    }
    pattern.out.truncate(cut(&pattern.out, LONGEST_PART).trim_end().len());
    pattern.out
}

struct Pattern<'a> {
    out: String,
    /// The last word and the one before it.
    before: [&'a str; 2],
}

impl<'a> Pattern<'a> {
    /// Writes the next piece, and gives its length.
    fn take(&mut self, rest: &'a str) -> usize {
        let first = rest.as_bytes()[0];
        if first.is_ascii_alphanumeric() || first == b'_' {
            return self.take_word(rest);
        }
        let data = match first {
            b'[' if rest.starts_with(MASKED) => Some(MASKED.len()),
            b'"' | b'\'' | b'`' if self.expects_data() => enclosed_length(rest, first),
            b'"' | b'\'' | b'`' if self.out.is_empty() => {
                enclosed_length(rest, first).filter(|length| rest[*length..].starts_with(" is not a"))
            }
            // A byte, as Python prints one.
            b'\\' if matches!(rest.as_bytes(), [_, b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit()) => {
                Some(4)
            }
            // As in PostgreSQL's `Key (name)=(Bob)`.
            b'(' if self.out.ends_with('=') => enclosed_length(rest, b')'),
            _ => None,
        };
        if let Some(length) = data {
            self.star();
            return length;
        }
        let length = rest.ceil_char_boundary(1);
        if first > b' ' {
            self.out.push_str(&rest[..length]);
        } else if !self.out.ends_with(' ') {
            self.out.push(' ');
        }
        length
    }

    fn take_word(&mut self, rest: &'a str) -> usize {
        let length =
            rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')).count();
        let (word, after) = rest.split_at(length);
        if let Some(length) = address_length(rest, length) {
            self.star();
            return length;
        }
        if word == "HTTP" && after.starts_with('/') {
            // The version would stand between the protocol and its status.
            self.word(word);
            return length + 1 + after[1..].bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
        }
        let is_variable = if is_id(word) {
            !self.is_code(word, after)
        } else {
            (self.before[0] == "*" && self.out.trim_end().ends_with('*') && SUFFIXES.contains(&word))
                || (word.len() >= 3 && word.as_bytes()[0].is_ascii_uppercase() && DATE_WORDS.contains(&word))
                || (self.out.ends_with('=') && self.expects_data())
        };
        if is_variable {
            self.star()
        } else {
            self.word(word)
        }
        length
    }

    fn word(&mut self, word: &'a str) {
        self.out.push_str(word);
        self.before = [word, self.before[0]];
    }

    /// Neighbours become one, so that a date, an address or a list of any length is a single star.
    fn star(&mut self) {
        let kept = self.out.trim_end_matches([' ', ',', '.', ':', '/', '-', '+', '=', '\'', '"']);
        if kept.ends_with('*') {
            self.out.truncate(kept.len());
        } else {
            if self.out.ends_with(" -") || self.out.ends_with(" +") {
                self.out.pop();
            }
            self.out.push('*');
        }
        self.before = ["*", self.before[0]];
    }

    fn expects_data(&self) -> bool {
        let last = self.before[0];
        let follows_a_word = self.out.ends_with(|letter: char| letter.is_alphanumeric() || letter == '*');
        // A quote straight after a word closes something, or is an apostrophe.
        !follows_a_word
            && (is_among(last, BEFORE_DATA)
                || last.ends_with("_id")
                || last.ends_with("Id")
                || (self.out.trim_end().ends_with(':') && !is_among(last, BEFORE_NAME) && !last.ends_with("Error")))
    }

    fn is_code(&self, word: &str, after: &str) -> bool {
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        let goes_on = matches!(after.as_bytes(), [b'.' | b':' | b'/' | b',', b'0'..=b'9', ..]);
        let is_announced = match self.before {
            _ if goes_on || word.len() > 6 => false,
            [last, before] if last.eq_ignore_ascii_case("code") => {
                let opens_a_phrase = !self
                    .out
                    .trim_end_matches([' ', ':', '=', '"'])
                    .trim_end_matches(last)
                    .trim_end()
                    .ends_with(char::is_alphabetic);
                opens_a_phrase || is_among(before, KINDS_OF_CODE)
            }
            // "Error: 3 items are missing" counts something.
            [last, _] if last.eq_ignore_ascii_case("error") && word.len() < 3 => self.out.ends_with("r "),
            [last, _] => is_among(last, BEFORE_CODE),
        };
        is_announced || (is_number && !goes_on && self.is_http_status(word, after)) || is_vendor_code(word)
    }

    fn is_http_status(&self, number: &str, after: &str) -> bool {
        let phrase = after.trim_start_matches([' ', '(', '-', ':']);
        let follows_a_noun = is_among(self.before[0], BEFORE_DATA) && self.out.trim_end().ends_with(self.before[0]);
        matches!(number.as_bytes(), [b'4' | b'5', b'0'..=b'5', _])
            && (STATUS_PHRASES.iter().any(|known| phrase.starts_with(known)) && !follows_a_noun
                || is_among(self.before[0], &["returned", "answered", "replied"])
                || (self.before[0] == "with"
                    && is_among(self.before[1], &["failed", "responded", "answered", "replied"])))
    }
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Oracle's and MongoDB's error numbers.
fn is_vendor_code(word: &str) -> bool {
    word == "E11000" || (word.len() == 9 && (word.starts_with("ORA-") || word.starts_with("PLS-")))
}

pub(super) fn is_id(word: &str) -> bool {
    if word.bytes().any(|byte| byte.is_ascii_digit()) { !is_among(word, NAMES) } else { looks_random(word) }
}

/// Some random ids happen to have no digit, but their case changes far more often than a name's does.
fn looks_random(word: &str) -> bool {
    let tail = word.rsplit(['_', '-']).next().unwrap_or(word).as_bytes();
    if tail.len() < 8 {
        return false;
    }
    let capitals = tail.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let vowels = tail.iter().filter(|byte| b"aeiouy".contains(&byte.to_ascii_lowercase())).count();
    let is_mixed = capitals > 1 && capitals < tail.len();
    let longest_lower = tail.split(u8::is_ascii_uppercase).map(<[u8]>::len).max().unwrap_or(0);
    let has_prefix = tail.len() < word.len() && word.as_bytes()[0].is_ascii_lowercase();
    tail.iter().all(u8::is_ascii_hexdigit)
        || (is_mixed && has_prefix && tail.len() >= 12 && capitals * 4 > tail.len())
        || (is_mixed && capitals * 3 > tail.len() && longest_lower < 4 && vowels * 3 < tail.len())
}

fn enclosed_length(text: &str, close: u8) -> Option<usize> {
    let inside = &text.as_bytes()[1..text.len().min(LONGEST_QUOTE)];
    let is_end = |at: &usize| !inside.get(at + 1).is_some_and(u8::is_ascii_alphanumeric);
    memchr::memchr_iter(close, inside).find(is_end).map(|at| at + 2)
}

/// The length of the URL, host name or IPv6 address that starts with a word of `first` bytes.
fn address_length(text: &str, first: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let run = |wanted: fn(u8) -> bool| bytes.iter().take(LONGEST_READ).take_while(|byte| wanted(**byte)).count();
    let trimmed = |length: usize| text[..length].trim_end_matches(['.', ',', ':', ';']);
    match &bytes[first..] {
        [b':', b'/', b'/', ..] => Some(trimmed(run(|byte| byte > b' ' && !b"\"'`<>)".contains(&byte))).len()),
        [b':', b':' | b'0'..=b'9' | b'a'..=b'f', ..] if first <= 4 => {
            let address = trimmed(run(|byte| byte.is_ascii_hexdigit() || byte == b':'));
            let is_whole = !bytes.get(address.len()).is_some_and(u8::is_ascii_alphanumeric);
            (address.matches(':').count() >= 3 && is_whole && address.len() > first).then_some(address.len())
        }
        [b'.', b'a'..=b'z' | b'0'..=b'9', ..] if !bytes[0].is_ascii_uppercase() => {
            let host = trimmed(run(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_')));
            let has_port = matches!(bytes[host.len()..], [b':', b'0'..=b'9', ..]);
            (has_port || is_among(host.rsplit('.').next()?, DOMAIN_ENDS)).then_some(host.len())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_is_taken_out() {
        let cases = [
            ("Order 17 not found", "Order * not found"),
            ("Order 404 Not Found", "Order * Not Found"),
            ("No rows for [1, 22, -3] since Mon, 4 Jan 2027 9:05:07 PM +01:00", "No rows for [*] since *"),
            ("connect 10.0.0.1:5432, db.shop.internal:5432 or fe80::a:b:c failed", "connect * or * failed"),
            ("GET https://a.example/x?y=z: took 1.5 s", "GET *: took *"),
            ("User 'bob' has no cus_NffrFeUfNVtHib, user=bob", "User * has no *, user=*"),
            ("For input string: \"abc\"", "For input string: *"),
            ("Key (email)=([masked]) exists for [masked]", "Key (email)=* exists for *"),
            ("Bad postal code 90210\n  in ORD-abc-1", "Bad postal code * in *"),
            ("'gold' is not a valid Tier: \\xfc\\xe9", "* is not a valid Tier: *"),
            ("订单17不存在", "订单*不存在"),
        ];
        for (error, expected) in cases {
            assert_eq!(error_pattern(error), expected);
        }
    }

    #[test]
    fn what_names_the_fault_stays() {
        for error in [
            "HTTP 404",
            "Response status code does not indicate success: 503 (Service Unavailable).",
            "Request failed with status code 429",
            "[Errno 111] Connection refused",
            "SQLSTATE[23000] ORA-00001 {\"code\": 1062}",
            "'utf-8' codec can't decode System.Int32 from getHTTPResponse",
            "Cannot read properties of undefined (reading 'total')",
            "missing a required argument: 'currency'",
        ] {
            assert_eq!(error_pattern(error), error);
        }
    }
}
