//! The common part of the SQL filter language: comparisons, `IN`, `LIKE`, `IS NULL`, `EXISTS`, `AND`, `OR` and `NOT`.
//! Arithmetic, functions and `ESCAPE` do not parse, which makes a rule one that perhaps matches.

use std::{cmp::Ordering, iter::Peekable};

use dlqw_domain::message::Message;

use super::{Match, Operand, property};

/// The most that Service Bus allows.
const LONGEST: usize = 1024;
/// Each level of parentheses or NOT costs stack.
const DEEPEST: usize = 32;

/// SQL's three values, and our own doubt.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Truth {
    False,
    Null,
    Unsure,
    True,
}

impl From<bool> for Truth {
    fn from(is_so: bool) -> Self {
        if is_so { Self::True } else { Self::False }
    }
}

impl Truth {
    pub fn as_match(self) -> Match {
        match self {
            Self::False | Self::Null => Match::No,
            Self::Unsure => Match::Perhaps,
            Self::True => Match::Yes,
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::True => Self::False,
            Self::False => Self::True,
            other => other,
        }
    }

    fn and(self, other: Self) -> Self {
        [Self::False, Self::Unsure, Self::Null].into_iter().find(|it| [self, other].contains(it)).unwrap_or(Self::True)
    }

    fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }
}

pub enum Term {
    Constant(Operand),
    Property(String),
}

pub enum Expression {
    Any(Vec<Expression>),
    All(Vec<Expression>),
    Not(Box<Expression>),
    Compare(Term, &'static str, Term),
    In(Term, Vec<Term>),
    Like(Term, fancy_regex::Regex),
    IsNull(Term),
}

impl Term {
    fn value(&self, message: &Message) -> Operand {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Property(name) => property(message, name),
        }
    }
}

impl Expression {
    pub fn parse(text: &str, parameters: &[(String, Operand)]) -> Option<Self> {
        let mut parser = Parser {
            tokens: tokens(Some(text).filter(|text| text.len() <= LONGEST)?)?.into_iter().peekable(),
            parameters,
            depth: 0,
        };
        parser.any().filter(|_| parser.tokens.next().is_none())
    }

    pub fn truth(&self, message: &Message) -> Truth {
        match self {
            Self::Any(parts) => parts.iter().map(|part| part.truth(message)).fold(Truth::False, Truth::or),
            Self::All(parts) => parts.iter().map(|part| part.truth(message)).fold(Truth::True, Truth::and),
            Self::Not(inner) => inner.truth(message).negated(),
            Self::Compare(left, operator, right) => compare(&left.value(message), operator, &right.value(message)),
            Self::In(term, choices) => {
                let value = term.value(message);
                choices.iter().map(|choice| compare(&value, "=", &choice.value(message))).fold(Truth::False, Truth::or)
            }
            Self::Like(term, pattern) => match term.value(message) {
                Operand::Null => Truth::Null,
                Operand::Text(text) => pattern.is_match(&text).map_or(Truth::Unsure, Truth::from),
                _ => Truth::Unsure,
            },
            Self::IsNull(term) => match term.value(message) {
                Operand::Opaque => Truth::Unsure,
                value => (value == Operand::Null).into(),
            },
        }
    }
}

pub fn compare(left: &Operand, operator: &str, right: &Operand) -> Truth {
    use Operand::*;
    let is_equality = matches!(operator, "=" | "<>" | "!=");
    let order = match (left, right) {
        (Null, _) | (_, Null) => return Truth::Null,
        (Integer(left), Integer(right)) => Some(left.cmp(right)),
        (Integer(left), Float(right)) => (*left as f64).partial_cmp(right),
        (Float(left), Integer(right)) => left.partial_cmp(&(*right as f64)),
        (Float(left), Float(right)) => left.partial_cmp(right),
        (Bool(left), Bool(right)) if is_equality => Some(left.cmp(right)),
        (Text(left), Text(right)) if is_equality => Some(left.cmp(right)),
        _ => None,
    };
    let wanted = match order {
        None => return Truth::Unsure,
        Some(Ordering::Equal) => &["=", "<=", ">="][..],
        Some(Ordering::Less) => &["<", "<=", "<>", "!="],
        Some(Ordering::Greater) => &[">", ">=", "<>", "!="],
    };
    wanted.contains(&operator).into()
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    /// In brackets or double quotes, so never a keyword.
    Name(String),
    Text(String),
    Sign(&'static str),
}

const SIGNS: [&str; 10] = ["<>", "!=", "<=", ">=", "=", "<", ">", "(", ")", ","];

fn tokens(mut rest: &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_start();
        let Some(first) = rest.chars().next() else { return Some(tokens) };
        let token;
        (token, rest) = if let Some(sign) = SIGNS.into_iter().find(|sign| rest.starts_with(sign)) {
            (Token::Sign(sign), &rest[sign.len()..])
        } else if first == '\'' {
            quoted(rest).map(|(text, rest)| (Token::Text(text), rest))?
        } else {
            let is_in_word = |(at, letter): &(usize, char)| {
                letter.is_alphanumeric() || "_.@".contains(*letter) || (*at, *letter) == (0, '-')
            };
            let (word, after) =
                rest.split_at(rest.char_indices().find(|it| !is_in_word(it)).map_or(rest.len(), |it| it.0));
            match after.starts_with(['[', '"']) && (word.is_empty() || word.ends_with('.')) {
                true => quoted(after).map(|(name, rest)| {
                    (Token::Name(format!("{}{name}", if word.is_empty() { "user." } else { word })), rest)
                })?,
                false if word.is_empty() => return None,
                false => (Token::Word(word.into()), after),
            }
        };
        tokens.push(token);
    }
}

/// The closing mark stands for itself where it is doubled.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mark = if text.starts_with('[') { "]" } else { &text[..1] };
    let (mut content, mut rest) = (String::new(), &text[1..]);
    loop {
        let (piece, after) = rest.split_once(mark)?;
        content.push_str(piece);
        let Some(after) = after.strip_prefix(mark) else { return Some((content, after)) };
        content.push_str(mark);
        rest = after;
    }
}

struct Parser<'a> {
    tokens: Peekable<std::vec::IntoIter<Token>>,
    parameters: &'a [(String, Operand)],
    depth: usize,
}

impl Parser<'_> {
    fn skips(&mut self, wanted: &str) -> bool {
        let is_wanted = |token: &Token| match token {
            Token::Word(word) => word.eq_ignore_ascii_case(wanted),
            token => matches!(token, Token::Sign(sign) if *sign == wanted),
        };
        self.tokens.next_if(is_wanted).is_some()
    }

    fn list<T>(&mut self, separator: &str, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.skips(separator) {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn in_parentheses<T>(&mut self, inner: fn(&mut Self) -> Option<T>) -> Option<T> {
        self.skips("(").then(|| inner(self))?.filter(|_| self.skips(")"))
    }

    fn any(&mut self) -> Option<Expression> {
        self.list("or", |parser| parser.list("and", Self::predicate).map(Expression::All)).map(Expression::Any)
    }

    fn predicate(&mut self) -> Option<Expression> {
        self.depth += 1;
        let predicate = if self.depth > DEEPEST { None } else { self.test() };
        self.depth -= 1;
        predicate
    }

    fn test(&mut self) -> Option<Expression> {
        let not = |expression| Expression::Not(Box::new(expression));
        if self.skips("not") {
            return self.predicate().map(not);
        }
        if self.skips("exists") {
            return self.in_parentheses(Self::term).map(Expression::IsNull).map(not);
        }
        if self.tokens.peek() == Some(&Token::Sign("(")) {
            return self.in_parentheses(Self::any);
        }
        let term = self.term()?;
        if let Some(operator) = SIGNS[..7].iter().find(|sign| self.skips(sign)) {
            return Some(Expression::Compare(term, operator, self.term()?));
        }
        let (is_null_test, is_negated) = (self.skips("is"), self.skips("not"));
        let test = match () {
            _ if is_null_test => self.skips("null").then_some(Expression::IsNull(term))?,
            _ if self.skips("in") => Expression::In(term, self.in_parentheses(|parser| parser.list(",", Self::term))?),
            _ if self.skips("like") => {
                let Term::Constant(Operand::Text(pattern)) = self.term()? else { return None };
                let pattern = fancy_regex::escape(&pattern).replace('%', ".*").replace('_', ".");
                Expression::Like(term, fancy_regex::Regex::new(&format!("(?s)^{pattern}$")).ok()?)
            }
            _ => return None,
        };
        Some(if is_negated { not(test) } else { test })
    }

    fn term(&mut self) -> Option<Term> {
        Some(Term::Constant(match self.tokens.next()? {
            Token::Sign(_) => return None,
            Token::Text(text) => Operand::Text(text),
            Token::Name(name) => return Some(Term::Property(name)),
            Token::Word(word) => match word.to_ascii_lowercase().as_str() {
                "null" => Operand::Null,
                flag @ ("true" | "false") => Operand::Bool(flag == "true"),
                _ if word.starts_with('@') => self.parameters.iter().find(|(name, _)| *name == word)?.1.clone(),
                _ if word.starts_with(char::is_alphabetic) => return Some(Term::Property(word)),
                _ => word.parse().map(Operand::Integer).or_else(|_| word.parse().map(Operand::Float)).ok()?,
            },
        }))
    }
}

#[cfg(test)]
mod tests {
    use dlqw_domain::message::Value;

    use super::*;

    #[test]
    fn a_rule_matches_or_does_not_or_is_left_in_doubt() {
        let mut message = Message { routing_key: "order.paid".into(), ..Default::default() };
        let headers = [("Region", Value::text("it's eu")), ("total", Value::I32(40)), ("odd name", Value::Bool(true))];
        message.properties.headers = headers.into();
        let judge = |text: &str| {
            let expression = Expression::parse(text, &[("@least".into(), Operand::Integer(40))]);
            expression.map_or(Match::Perhaps, |expression| expression.truth(&message).as_match())
        };
        let yes = [
            "1=1",
            "user.region = 'it''s eu' AND total >= @least and total > -1.5",
            "sys.Label LIKE 'order._a%' and (missing = 1 OR [odd name] = TRUE)",
            "total NOT IN (1, 2) AND missing IS NULL AND EXISTS(user.\"odd name\")",
            "sys.Size > 1 OR total <> 41",
        ];
        let no = [
            "1=0",
            "region = 'IT''S EU'",
            "missing <> 1",
            "NOT (missing = 1)",
            "sys.Label LIKE 'order'",
            "sys.Size > 1 AND total < 40",
        ];
        let perhaps = [
            "total + 1 = 41",
            "total = '40'",
            "sys.Size > 1",
            "p('total') = 40",
            "region LIKE 'a' ESCAPE '!'",
            "region = 'eu",
            "",
        ];
        for (texts, expected) in [(&yes[..], Match::Yes), (&no, Match::No), (&perhaps, Match::Perhaps)] {
            texts.iter().for_each(|text| assert_eq!(judge(text), expected, "{text}"));
        }
        assert_eq!(judge(&"(".repeat(LONGEST)), Match::Perhaps);
    }
}
