//! Splits a search into tokens. Nothing fails here: a fault is a token, since it counts only if the search turns out
//! to be an expression rather than pasted text.

use std::ops::Range;

use dlqw_domain::DateTime;

use super::{
    Expression, Fault, Term,
    compare::{Operator, Test},
};
use crate::{
    field::{Field, Known},
    text::quote,
};

const OPERATOR_SIGNS: [char; 5] = ['=', '!', '<', '>', '~'];
/// Word processors and chat programs curl quotes.
const DOUBLE_QUOTES: [char; 3] = ['"', '“', '”'];
const UNCLOSED_QUOTE: &str = "this quote is never closed.";

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Word,
    Quoted(Result<String, Fault>),
    Comparison(Result<Expression, Fault>),
    And,
    Or,
    Not,
    Open,
    Close,
}

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// In bytes.
    pub span: Range<usize>,
}

pub fn tokens(source: &str, now: DateTime) -> Vec<Token<'_>> {
    let mut lexer = Lexer { source, at: 0, now };
    std::iter::from_fn(|| lexer.token()).collect()
}

fn keyword(word: &str) -> Option<Kind> {
    let keywords = [("and", Kind::And), ("&&", Kind::And), ("or", Kind::Or), ("||", Kind::Or), ("not", Kind::Not)];
    keywords.into_iter().find(|(spelling, _)| word.eq_ignore_ascii_case(spelling)).map(|(_, kind)| kind)
}

#[derive(Clone, Copy)]
struct Lexer<'a> {
    source: &'a str,
    at: usize,
    now: DateTime,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken = &self.rest()[..bytes];
        self.at += bytes;
        taken
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest().find(|letter| !wanted(letter)).unwrap_or(self.rest().len()))
    }

    /// Moves on only if the attempt gives something.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    fn token(&mut self) -> Option<Token<'a>> {
        self.take_while(char::is_whitespace);
        let start = self.at;
        let kind = match self.rest().chars().next()? {
            bracket @ ('(' | ')') => {
                self.take(1);
                if bracket == '(' { Kind::Open } else { Kind::Close }
            }
            _ => (self.attempt(Self::quoted_text).map(Kind::Quoted))
                .or_else(|| self.attempt(Self::comparison).map(Kind::Comparison))
                .or_else(|| self.attempt(Self::not_before_bracket))
                .unwrap_or_else(|| keyword(self.word()).unwrap_or(Kind::Word)),
        };
        Some(Token { kind, text: &self.source[start..self.at], span: start..self.at })
    }

    fn not_before_bracket(&mut self) -> Option<Kind> {
        let word = self.take_while(char::is_alphabetic);
        keyword(word).filter(|_| self.rest().starts_with('('))
    }

    /// Brackets that open inside a word, as in `charge(Card.java:17)`, belong to it.
    fn word(&mut self) -> &'a str {
        let mut depth = 0;
        self.take_while(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth >= 0 && !letter.is_whitespace()
        })
    }

    /// Quotes that more text clings to, as in `"id":17`, are part of that text.
    fn quoted_text(&mut self) -> Option<Result<String, Fault>> {
        let text = self.quoted(&DOUBLE_QUOTES)?;
        self.rest().chars().next().is_none_or(|next| next.is_whitespace() || next == ')').then_some(text)
    }

    fn quoted(&mut self, quotes: &[char]) -> Option<Result<String, Fault>> {
        let start = self.at;
        let opening = self.rest().chars().next().filter(|first| quotes.contains(first))?;
        let closes = |letter: char| if opening.is_ascii() { letter == opening } else { quotes.contains(&letter) };
        self.take(opening.len_utf8());
        let (mut text, mut letters) = (String::new(), self.rest().chars());
        let is_closed = loop {
            match letters.next() {
                None => break false,
                Some(letter) if closes(letter) => break true,
                Some('\\') if letters.as_str().starts_with(['\\', opening]) => text.extend(letters.next()),
                Some(letter) => text.push(letter),
            }
        };
        self.at = self.source.len() - letters.as_str().len();
        Some(if is_closed { Ok(text) } else { Err(Fault::new(start, UNCLOSED_QUOTE)) })
    }

    fn comparison(&mut self) -> Option<Result<Expression, Fault>> {
        let start = self.at;
        let name = self.field_name()?;
        // `error: timeout` is a sentence, and `origin:billing` a comparison.
        let symbol = if self.rest().strip_prefix(':').is_some_and(|rest| rest.starts_with(is_value_start)) {
            self.take(1)
        } else {
            self.take_while(char::is_whitespace);
            self.take_while(|letter| OPERATOR_SIGNS.contains(&letter))
        };
        // And so is `Payment failed!`.
        let is_comparison = !symbol.trim_matches('!').is_empty();
        is_comparison.then(|| self.finish_comparison(start, name, symbol))
    }

    fn field_name(&mut self) -> Option<&'a str> {
        if !self.rest().starts_with(['$', '#']) {
            let name = self.take_while(|letter| letter.is_ascii_alphabetic() || "_-".contains(letter));
            return Known::named(name).filter(|_| name.starts_with(char::is_alphabetic)).map(|_| name);
        }
        let mut quote = None;
        let mut previous = ' ';
        Some(self.take_while(|letter| {
            match quote {
                Some(opening) if letter == opening => quote = None,
                None if previous == '[' && "\"'".contains(letter) => quote = Some(letter),
                _ => {}
            }
            previous = letter;
            quote.is_some() || !(letter.is_whitespace() || OPERATOR_SIGNS.contains(&letter) || ":()".contains(letter))
        }))
    }

    fn finish_comparison(&mut self, start: usize, name: &str, symbol: &str) -> Result<Expression, Fault> {
        let symbol_at = self.at - symbol.len();
        self.take_while(char::is_whitespace);
        let value_at = self.at;
        let value = self.value();
        let field = Field::parse(name).map_err(|why| Fault::new(start, why))?;
        let (operator, is_negated) = Operator::parse(symbol)
            .ok_or_else(|| Fault::new(symbol_at, "expected one of =, !=, <, <=, >, >=, ~ and !~."))?;
        let (value, is_quoted) = value?;
        let (test, is_inverse) =
            Test::new(&field, operator, &value, is_quoted, self.now).map_err(|why| Fault::new(value_at, why))?;
        let symbol = if symbol == ":" { "=" } else { symbol };
        let spelling = format!("{name} {symbol} {}", if is_quoted { quote(&value) } else { value });
        Ok(Expression::Term {
            term: Box::new(Term::Compare(field, test)),
            is_negated: is_negated != is_inverse,
            spelling,
        })
    }

    /// With whether it was quoted.
    fn value(&mut self) -> Result<(String, bool), Fault> {
        if let Some(quoted) = self.quoted(&DOUBLE_QUOTES).or_else(|| self.quoted(&['\'', '‘', '’'])) {
            return Ok((quoted?, true));
        }
        let start = self.at;
        let mut word = self.word();
        if word.is_empty() {
            return Err(Fault::new(start, "expected a value to compare with."));
        }
        if keyword(word).is_some() {
            return Err(Fault::new(start, "expected a value to compare with; put this word in quotes if it is one."));
        }
        while let Some(next) = self.attempt(|ahead| ahead.continuation(word)) {
            word = next;
        }
        Ok((self.source[start..self.at].into(), false))
    }

    /// The next word, if it is part of the same value: a date's time, a time's zone, or a size's unit.
    fn continuation(&mut self, previous: &str) -> Option<&'a str> {
        self.take_while(char::is_whitespace);
        let word = self.word();
        let is_any = |names: &[&str]| names.iter().any(|name| word.eq_ignore_ascii_case(name));
        let last =
            previous.rsplit("..").next().filter(|last| last.starts_with(|first: char| first.is_ascii_digit()))?;
        let continues = if last.contains(':') {
            is_any(&["utc", "z"]) || matches!(word.as_bytes(), [b'+' | b'-', b'0' | b'1', b'0'..=b'9', ..])
        } else if last.matches(['-', '/', '.']).count() == 2 {
            matches!(word.as_bytes(), [b'0'..=b'9', b':', ..] | [b'0'..=b'9', b'0'..=b'9', b':', ..])
        } else {
            is_any(&["kb", "kib", "mb", "mib"])
        };
        continues.then_some(word)
    }
}

fn is_value_start(letter: char) -> bool {
    !letter.is_whitespace() && !OPERATOR_SIGNS.contains(&letter) && !":/)".contains(letter)
}
