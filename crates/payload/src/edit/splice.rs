//! Edits JSON text in place. Every byte outside an edited field stays.

use std::ops::Range;

use dlqw_domain::mask::{
    JsonPath, Step,
    syntax::{quoted, unescape},
};

use super::{Misfit, TOO_LARGE, instruction::Change};
use crate::{LARGEST_SHOWN_BODY, json::Json};

const NO_FIELD: Misfit = "a field that the patch names is missing, or lies inside a masked value";

pub(super) fn apply(json: String, edits: &[(JsonPath, Change)]) -> Result<String, Misfit> {
    edits.iter().try_fold(json, |json, (path, change)| edited(&json, path.steps(), change))
}

fn edited(whole: &str, path: &[Step], change: &Change) -> Result<String, Misfit> {
    let mut splice = Splice { whole, change, out: String::with_capacity(whole.len()), done: 0 };
    splice.inside(Json::new(whole), path)?;
    Ok(splice.out + &whole[splice.done..])
}

/// A member or an element.
struct Entry<'a> {
    /// With its quotes.
    key: Option<Range<usize>>,
    value: Json<'a>,
    span: Range<usize>,
    is_meant: bool,
}

struct Splice<'a> {
    whole: &'a str,
    change: &'a Change,
    out: String,
    done: usize,
}

impl<'a> Splice<'a> {
    /// Ranges come in order.
    fn replace(&mut self, range: Range<usize>, with: &str) -> Result<(), Misfit> {
        self.out.extend([&self.whole[self.done..range.start], with]);
        self.done = range.end;
        if self.out.len() > LARGEST_SHOWN_BODY { Err(TOO_LARGE) } else { Ok(()) }
    }

    fn range(&self, value: Json) -> Range<usize> {
        value.range_in(self.whole.as_bytes())
    }

    fn entries(&self, parent: Json<'a>, step: &Step) -> Result<Vec<Entry<'a>>, Misfit> {
        Ok(match (parent.raw().bytes().next(), step) {
            (Some(b'{'), Step::Key(_) | Step::AnyKey) => {
                let entry = |(name, value): (&str, Json<'a>)| {
                    let start = name.as_ptr().addr() - self.whole.as_ptr().addr() - 1;
                    let is_meant = !matches!(step, Step::Key(wanted) if unescape(name).as_deref() != Some(wanted));
                    Entry {
                        key: Some(start..start + name.len() + 2),
                        value,
                        span: start..self.range(value).end,
                        is_meant,
                    }
                };
                parent.members().map(entry).collect()
            }
            (Some(b'['), Step::Index(_) | Step::AnyIndex) => {
                let is_meant = |index| matches!(step, Step::AnyIndex) || *step == Step::Index(index);
                let entry =
                    |(index, value)| Entry { key: None, value, span: self.range(value), is_meant: is_meant(index) };
                parent.elements().enumerate().map(entry).collect()
            }
            _ => return Err(NO_FIELD),
        })
    }

    fn inside(&mut self, parent: Json<'a>, path: &[Step]) -> Result<(), Misfit> {
        let (step, rest) = path.split_first().ok_or(NO_FIELD)?;
        if parent.raw().starts_with('"') {
            let packed = parent.text().filter(|packed| Json::new(packed).is_sound()).ok_or(NO_FIELD)?;
            return self.replace(self.range(parent), &quoted(&edited(&packed, path, self.change)?));
        }
        let entries = self.entries(parent, step)?;
        let mut meant = entries.iter().filter(|entry| entry.is_meant).peekable();
        match (step, self.change) {
            (Step::Key(name), Change::Set(value)) if rest.is_empty() && meant.peek().is_none() => {
                let (end, comma) =
                    entries.last().map_or((self.range(parent).start + 1, ""), |last| (last.span.end, ","));
                self.replace(end..end, &format!("{comma}{}:{value}", quoted(name)))
            }
            (Step::Key(_) | Step::Index(_), _) if meant.peek().is_none() => Err(NO_FIELD),
            _ if !rest.is_empty() => meant.try_for_each(|entry| self.inside(entry.value, rest)),
            (_, Change::Set(value)) => meant.try_for_each(|entry| self.replace(self.range(entry.value), value)),
            (_, Change::Remove) => self.remove(&entries),
            (_, Change::Rename(name)) => {
                if parent.members().any(|(key, _)| unescape(key).as_deref() == Some(name)) {
                    return Err("the new name of a field is taken");
                }
                meant.filter_map(|entry| entry.key.clone()).try_for_each(|key| self.replace(key, &quoted(name)))
            }
        }
    }

    /// Each goes with the comma after it, and those at the end with the comma before them.
    fn remove(&mut self, entries: &[Entry]) -> Result<(), Misfit> {
        let (front, tail) =
            entries.split_at(entries.iter().rposition(|entry| !entry.is_meant).map_or(0, |last| last + 1));
        for pair in front.windows(2).filter(|pair| pair[0].is_meant) {
            self.replace(pair[0].span.start..pair[1].span.start, "")?;
        }
        match tail.first().zip(tail.last()) {
            Some((first, last)) => {
                self.replace(front.last().map_or(first.span.start, |kept| kept.span.end)..last.span.end, "")
            }
            None => Ok(()),
        }
    }
}
