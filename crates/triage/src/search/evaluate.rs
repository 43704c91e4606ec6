//! Runs a search: one scan finds the rows of every term, and set operations do the rest.

use super::{Expression, Search, Term};
use crate::{
    recent::{Footprint, Recent},
    store::{Depth, Record, RowSet, View},
    text::fold_into,
};

/// Keyed by the terms that read text, so adding `origin = billing` or a `NOT` to a search scans nothing again.
pub type Searches = Recent<Vec<Term>, Hits, 16>;

/// For each term, the rows where it holds.
#[derive(Default)]
pub struct Hits {
    scanned: usize,
    rows: Vec<RowSet>,
}

impl Footprint for Hits {
    fn memory_bytes(&self) -> usize {
        self.rows.len() * self.scanned / 8
    }
}

impl Hits {
    fn catch_up(&mut self, view: &View, terms: &[&Term], depth: Depth) {
        if terms.is_empty() {
            return;
        }
        let verdicts = view.scan(&view.span(self.scanned..view.len()), depth, |record, scratch: &mut Scratch| {
            scratch.is_folded = false;
            (0..).zip(terms).fold(0_u64, |bits, (bit, term)| bits | u64::from(term.holds(record, scratch)) << bit)
        });
        self.rows.resize_with(terms.len(), RowSet::new);
        for (bit, rows) in self.rows.iter_mut().enumerate() {
            rows.grow(view.len());
            let hits = (self.scanned..).zip(&verdicts).filter(|(_, bits)| *bits >> bit & 1 == 1);
            hits.for_each(|(index, _)| rows.insert(index));
        }
        self.scanned += verdicts.len();
    }

    /// Another query may have scanned past the end of this view.
    fn within(&self, view: &View) -> Vec<RowSet> {
        let cut = |rows: &RowSet| {
            let mut seen = view.all_rows();
            seen.intersect_with(rows);
            seen
        };
        self.rows.iter().map(cut).collect()
    }
}

#[derive(Default)]
struct Scratch {
    message: Vec<u8>,
    is_folded: bool,
    value: Vec<u8>,
}

impl Term {
    fn depth(&self) -> Depth {
        match self {
            Self::Text(_) => Depth::Text,
            Self::Compare(field, _) => field.depth(),
        }
    }

    fn reads_body(&self) -> bool {
        match self {
            Self::Text(_) => true,
            Self::Compare(field, _) => field.is_in_body(),
        }
    }

    fn holds(&self, record: &Record, scratch: &mut Scratch) -> bool {
        match self {
            Self::Text(needle) => {
                if !std::mem::replace(&mut scratch.is_folded, true) {
                    fold_into(record.message().searchable(), &mut scratch.message);
                }
                needle.is_in(&scratch.message)
            }
            Self::Compare(field, test) => {
                let mut holds = false;
                field.visit(record, &mut |value| holds = holds || test.passes(value, &mut scratch.value));
                holds
            }
        }
    }
}

/// Where a body could not be read, not finding something proves nothing. Such a message is neither matched by the
/// search nor by its negation.
pub struct Verdict {
    pub certain: RowSet,
    /// The certain rows too.
    possible: RowSet,
}

impl Verdict {
    pub fn undecided(&self) -> RowSet {
        &self.possible ^ &self.certain
    }

    fn negate(mut self) -> Self {
        self.certain.toggle_range(..);
        self.possible.toggle_range(..);
        Self { certain: self.possible, possible: self.certain }
    }
}

impl Search {
    pub fn run(&self, view: &View, searches: &Searches) -> Verdict {
        let (in_text, in_rows): (Vec<_>, Vec<_>) =
            self.0.terms().into_iter().partition(|term| term.depth() == Depth::Text);
        let find = |hits: &mut Hits, terms: &[&Term], depth| {
            hits.catch_up(view, terms, depth);
            hits.within(view).into_iter()
        };
        // Rows are quick to scan, and a term such as `failed > -15m` is never the same twice.
        let mut row_hits = find(&mut Hits::default(), &in_rows, Depth::Row);
        let key = in_text.iter().copied().cloned().collect();
        let mut text_hits = searches.with(key, |hits| find(hits, &in_text, Depth::Text));
        let hidden = view.filter(&view.all_rows(), |row| row.has_hidden_body);
        self.0.decide(&mut |term| {
            let hits = if term.depth() == Depth::Text { &mut text_hits } else { &mut row_hits };
            let certain = hits.next().expect("terms are decided in the order that they were listed");
            Verdict { possible: if term.reads_body() { &certain | &hidden } else { certain.clone() }, certain }
        })
    }
}

impl Expression {
    fn decide(&self, verdict_of: &mut dyn FnMut(&Term) -> Verdict) -> Verdict {
        let (parts, combine): (_, fn(&mut RowSet, &RowSet)) = match self {
            Self::Term { term, is_negated: false, .. } => return verdict_of(term),
            Self::Term { term, .. } => return verdict_of(term).negate(),
            Self::Not(inner) => return inner.decide(verdict_of).negate(),
            Self::All(parts) => (parts, RowSet::intersect_with),
            Self::Any(parts) => (parts, RowSet::union_with),
        };
        let mut verdict = parts[0].decide(verdict_of);
        for part in &parts[1..] {
            let next = part.decide(verdict_of);
            combine(&mut verdict.certain, &next.certain);
            combine(&mut verdict.possible, &next.possible);
        }
        verdict
    }
}
