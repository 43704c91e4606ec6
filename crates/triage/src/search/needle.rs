//! Text to find, in any letter case.

use memchr::memmem::Finder;

use crate::text::fold;

/// Messages are held as compact JSON, so pasted text is also looked for as it would be spelled there.
#[derive(Debug, Clone)]
pub struct Needle(Vec<Finder<'static>>);

impl Needle {
    pub fn new(text: &str) -> Self {
        let unix = text.replace("\r\n", "\n");
        let mut spellings = vec![text.to_owned(), escape(text), escape(&unix), escape(&unix.replace('\n', "\r\n"))];
        if let Some(compact) = compact(text) {
            spellings.extend([escape(&compact), compact]);
        }
        spellings.sort_unstable();
        spellings.dedup();
        Self(spellings.iter().map(|spelling| Finder::new(&fold(spelling)).into_owned()).collect())
    }

    pub fn is_in(&self, folded: &[u8]) -> bool {
        self.0.iter().any(|finder| finder.find(folded).is_some())
    }
}

impl PartialEq for Needle {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(Finder::needle).eq(other.0.iter().map(Finder::needle))
    }
}

/// As it would stand inside a JSON string.
fn escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

/// A piece of indented JSON without its indentation.
fn compact(text: &str) -> Option<String> {
    let (mut in_string, mut is_escaped) = (false, false);
    let keep = |letter: &char| {
        in_string ^= *letter == '"' && !is_escaped;
        is_escaped = *letter == '\\' && !is_escaped;
        in_string || !letter.is_ascii_whitespace()
    };
    text.contains("\":").then(|| text.chars().filter(keep).collect())
}
