//! The search language. `docs/search.md` is its reference.

mod compare;
mod evaluate;
mod lexer;
mod needle;
mod parser;
mod reading;
mod time;

use std::fmt;

use dlqw_api::Problem;
use dlqw_domain::{DateTime, text::thousands};
pub use evaluate::Searches;

use crate::{field::Field, text::quote};
use compare::Test;
use needle::Needle;
use reading::Reading;

/// In characters. It leaves room for a pasted stack trace.
const LONGEST_SEARCH: usize = 10_000;

#[derive(Debug, PartialEq)]
pub struct Search(Expression);

#[derive(Debug, Clone, PartialEq)]
enum Expression {
    /// `is_negated` is for what the spelling itself negates, as `!=` does.
    Term {
        term: Box<Term>,
        is_negated: bool,
        spelling: String,
    },
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Term {
    Text(Needle),
    /// Holds if any of the field's values passes.
    Compare(Field, Test),
}

/// Never quotes the search, which must stay out of logs.
#[derive(Debug, Clone, PartialEq)]
struct Fault {
    byte: usize,
    explanation: String,
}

impl Fault {
    fn new(byte: usize, explanation: impl Into<String>) -> Self {
        Self { byte, explanation: explanation.into() }
    }
}

impl Search {
    /// A blank search is none. `now` is what `-15m` and `today` count from.
    pub fn parse(source: &str, now: DateTime) -> Result<Option<Self>, Problem> {
        if source.chars().nth(LONGEST_SEARCH).is_some() {
            let explanation = format!("a search has at most {} characters.", thousands(LONGEST_SEARCH as u64));
            return Err(Problem::bad_search(LONGEST_SEARCH + 1, &explanation));
        }
        let mut tokens = lexer::tokens(source, now);
        if tokens.is_empty() {
            return Ok(None);
        }
        let as_text = || Expression::text(source.trim());
        let expression = match reading::read(&mut tokens) {
            Reading::Text => as_text(),
            Reading::Either => match parser::parse(source, tokens) {
                Ok(typed) if typed.terms().len() < parser::MOST_TERMS => Expression::Any(vec![typed, as_text()]),
                _ => as_text(),
            },
            Reading::Expression => parser::parse(source, tokens)
                .map_err(|fault| Problem::bad_search(source[..fault.byte].chars().count() + 1, &fault.explanation))?,
        };
        Ok(Some(Self(expression)))
    }
}

impl Expression {
    fn text(text: &str) -> Self {
        Self::Term { term: Box::new(Term::Text(Needle::new(text))), is_negated: false, spelling: quote(text) }
    }

    fn terms(&self) -> Vec<&Term> {
        match self {
            Self::Term { term, .. } => vec![term],
            Self::Not(inner) => inner.terms(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::terms).collect(),
        }
    }

    fn spell(&self, is_inner: bool) -> String {
        let (parts, operator) = match self {
            Self::Term { spelling, .. } => return spelling.clone(),
            Self::Not(inner) => return format!("NOT {}", inner.spell(true)),
            Self::All(parts) => (parts, " AND "),
            Self::Any(parts) => (parts, " OR "),
        };
        let joined = parts.iter().map(|part| part.spell(true)).collect::<Vec<_>>().join(operator);
        if is_inner { format!("({joined})") } else { joined }
    }
}

/// A spelling that leaves no doubt, and means the same if it is searched for.
impl fmt::Display for Search {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.spell(false))
    }
}
