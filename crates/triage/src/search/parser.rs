//! Builds an expression from tokens. `not` binds tightest, then `and`, then `or`; neighbours are joined by `and`.

use std::{iter::Peekable, vec};

use super::{
    Expression, Fault,
    lexer::{Kind, Token},
};

/// Each term is one bit of a word while a message is looked at.
pub const MOST_TERMS: usize = u64::BITS as usize;
const DEEPEST: usize = 32;

pub fn parse(source: &str, tokens: Vec<Token>) -> Result<Expression, Fault> {
    let mut parser = Parser { source, tokens: tokens.into_iter().peekable(), depth: 0, terms: 0 };
    let expression = parser.any()?;
    match parser.tokens.next() {
        Some(token) => Err(Fault::new(token.span.start, "this bracket closes nothing.")),
        None => Ok(expression),
    }
}

struct Parser<'a> {
    source: &'a str,
    tokens: Peekable<vec::IntoIter<Token<'a>>>,
    depth: usize,
    terms: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, kind: Kind) -> Option<Token<'a>> {
        self.tokens.next_if(|token| token.kind == kind)
    }

    fn any(&mut self) -> Result<Expression, Fault> {
        let mut parts = vec![self.all()?];
        while self.take(Kind::Or).is_some() {
            parts.push(self.all()?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expression::Any(parts) })
    }

    fn all(&mut self) -> Result<Expression, Fault> {
        let mut parts = vec![self.operand()?];
        while self.tokens.peek().is_some_and(|token| !matches!(token.kind, Kind::Or | Kind::Close)) {
            self.take(Kind::And);
            parts.push(self.operand()?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expression::All(parts) })
    }

    fn operand(&mut self) -> Result<Expression, Fault> {
        const EXPECTED: &str = "expected text or a comparison.";
        let token = self.tokens.next().ok_or_else(|| Fault::new(self.source.len(), EXPECTED))?;
        let at = token.span.start;
        let term = match token.kind {
            Kind::Not => return Ok(Expression::Not(Box::new(self.nested(at, Self::operand)?))),
            Kind::Open => {
                let inside = self.nested(at, Self::any)?;
                return self.take(Kind::Close).map(|_| inside).ok_or(Fault::new(at, "this bracket is never closed."));
            }
            Kind::And | Kind::Or | Kind::Close => return Err(Fault::new(at, EXPECTED)),
            Kind::Comparison(comparison) => comparison?,
            Kind::Quoted(text) => match text?.as_str() {
                "" => return Err(Fault::new(at, "these quotes hold nothing.")),
                text => Expression::text(text),
            },
            Kind::Word => {
                let last = std::iter::from_fn(|| self.take(Kind::Word)).last();
                Expression::text(&self.source[at..last.map_or(token.span.end, |last| last.span.end)])
            }
        };
        self.terms += 1;
        if self.terms > MOST_TERMS {
            return Err(Fault::new(at, format!("a search has at most {MOST_TERMS} texts and comparisons.")));
        }
        Ok(term)
    }

    fn nested(&mut self, at: usize, parse: fn(&mut Self) -> Result<Expression, Fault>) -> Result<Expression, Fault> {
        if self.depth == DEEPEST {
            return Err(Fault::new(at, format!("a search nests at most {DEEPEST} deep.")));
        }
        self.depth += 1;
        let expression = parse(self);
        self.depth -= 1;
        expression
    }
}
