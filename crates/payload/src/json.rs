//! Looks into JSON text without building a tree, and edits it without touching any other byte.

use std::{borrow::Cow, ops::Range};

use dlqw_domain::mask::{
    Step,
    syntax::{quoted, skip_space, string_end, unescape, value_end},
};

/// One value's text. Where that is broken, members and elements simply end.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(text.trim_ascii())
    }

    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        simdutf8::basic::from_utf8(bytes).ok().map(|text| Self::new(text.trim_start_matches('\u{feff}')))
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_sound(self) -> bool {
        serde_json::from_str::<serde::de::IgnoredAny>(self.0).is_ok()
    }

    /// Each key comes as it is written between its quotes.
    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let (text, bytes) = (self.0, self.0.as_bytes());
        let mut at = 0;
        std::iter::from_fn(move || {
            (*bytes.get(at)? == if at == 0 { b'{' } else { b',' }).then_some(())?;
            let key = Some(skip_space(bytes, at + 1)).filter(|key| bytes.get(*key) == Some(&b'"'))?;
            let key_end = string_end(bytes, key)?;
            let start = skip_space(bytes, skip_space(bytes, key_end) + 1);
            let end = value_end(bytes, start)?;
            at = skip_space(bytes, end);
            Some((text.get(key + 1..key_end - 1)?, Self(text.get(start..end)?)))
        })
    }

    pub fn elements(self) -> impl Iterator<Item = Self> {
        let (text, bytes) = (self.0, self.0.as_bytes());
        let mut at = 0;
        std::iter::from_fn(move || {
            (*bytes.get(at)? == if at == 0 { b'[' } else { b',' }).then_some(())?;
            let start = skip_space(bytes, at + 1);
            let end = value_end(bytes, start)?;
            at = skip_space(bytes, end);
            text.get(start..end).map(Self)
        })
    }

    /// Keys match in any letter case, since serializers differ in that. `null` counts as missing.
    pub fn get(self, key: &str) -> Option<Self> {
        let [value] = self.pick([key]);
        value
    }

    /// As [`Self::get`], for several keys in one pass.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Option<Self>; N] {
        let (mut found, mut missing) = ([None; N], N);
        for (name, value) in self.members() {
            let wanted = keys.iter().position(|key| key.eq_ignore_ascii_case(name));
            if let Some(index) = wanted.filter(|index| found[*index].is_none() && value.0 != "null") {
                (found[index], missing) = (Some(value), missing - 1);
                if missing == 0 {
                    break;
                }
            }
        }
        found
    }

    /// A string's text, or a number's digits, unless there are none.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.0.as_bytes() {
            [b'"', _, .., b'"'] => unescape(&self.0[1..self.0.len() - 1]),
            [b'-' | b'0'..=b'9', ..] => Some(self.0.into()),
            _ => None,
        }
    }

    pub fn number<Number: std::str::FromStr>(self) -> Option<Number> {
        self.0.trim_matches('"').parse().ok()
    }

    /// The text of the first value on a path, which may lead into JSON packed in a string.
    pub fn text_at(self, path: &[Step]) -> Option<String> {
        let Some((step, rest)) = path.split_first() else { return self.text().map(Cow::into_owned) };
        match (self.0.as_bytes().first()?, step) {
            (b'"', _) => Json::new(&self.text()?).text_at(path),
            (b'[', Step::Index(index)) => self.elements().nth(*index)?.text_at(rest),
            (b'[', Step::AnyIndex) => self.elements().find_map(|element| element.text_at(rest)),
            (b'[', _) => self.elements().find_map(|element| element.text_at(path)),
            (_, Step::Key(key)) => self.get(key)?.text_at(rest),
            (_, Step::AnyKey) => self.members().find_map(|(_, value)| value.text_at(rest)),
            _ => None,
        }
    }

    /// Where this value lies in the text that it was found in.
    pub fn range_in(self, whole: &[u8]) -> Range<usize> {
        let start = self.0.as_ptr().addr() - whole.as_ptr().addr();
        start..start + self.0.len()
    }

    /// The text that this value was found in, with another in its place.
    pub fn replaced_in(self, whole: &[u8], replacement: &str) -> Vec<u8> {
        let range = self.range_in(whole);
        [&whole[..range.start], replacement.as_bytes(), &whole[range.end..]].concat()
    }

    /// This object without some members, and with others at its end. Their values are JSON.
    pub fn edited(self, dropped: &[&str], added: &[(&str, &str)]) -> String {
        let is_kept = |key: &str| !dropped.contains(&key) && added.iter().all(|(name, _)| *name != key);
        let kept = self.members().filter(|(key, _)| is_kept(key)).map(|(key, value)| format!("\"{key}\":{}", value.0));
        let added = added.iter().map(|(key, value)| format!("{}:{value}", quoted(key)));
        format!("{{{}}}", kept.chain(added).collect::<Vec<_>>().join(","))
    }
}
