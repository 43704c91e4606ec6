//! What a comparison asks of a value.

use std::{cmp::Ordering, ops::Range};

use dlqw_domain::{DateTime, cause::NONE};
use memchr::memmem;

use super::{needle::Needle, time};
use crate::{
    field::{Field, Known, Value},
    store::Millis,
    text::{fold, fold_into},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operator {
    Is,
    Contains,
    /// The value must lie on this side of the operand, or, if `true`, on it.
    Beyond(Ordering, bool),
}

impl Operator {
    /// With whether it is negated.
    pub fn parse(symbol: &str) -> Option<(Self, bool)> {
        Some(match symbol {
            "=" | "==" | ":" => (Self::Is, false),
            "!=" | "<>" => (Self::Is, true),
            "~" => (Self::Contains, false),
            "!~" => (Self::Contains, true),
            ">" | ">=" => (Self::Beyond(Ordering::Greater, symbol == ">="), false),
            "<" | "<=" => (Self::Beyond(Ordering::Less, symbol == "<="), false),
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    Exists,
    Equals(Operand),
    /// The folded pieces between the stars.
    Like(Vec<Vec<u8>>),
    Contains(Needle),
    Beyond(Ordering, bool, Operand),
    /// Both ends included.
    Between(Box<[Operand; 2]>),
}

impl Test {
    /// With whether it is negated. On failure, says what is wrong in a sentence. Quotes take the meaning out of
    /// `*`, `..` and `(none)`.
    pub fn new(
        field: &Field,
        operator: Operator,
        value: &str,
        is_quoted: bool,
        now: DateTime,
    ) -> Result<(Self, bool), &'static str> {
        let operand = |text| Operand::new(field, text, now);
        let test = match operator {
            Operator::Beyond(side, or_on) => Self::Beyond(side, or_on, operand(value)?),
            Operator::Contains => Self::Contains(Needle::new(value)),
            Operator::Is if is_quoted => Self::Equals(operand(value)?),
            Operator::Is if value.eq_ignore_ascii_case(NONE) => return Ok((Self::Exists, true)),
            Operator::Is if value == "*" => Self::Exists,
            Operator::Is if value.contains('*') => Self::Like(value.split('*').map(fold).collect()),
            Operator::Is => match value.split_once("..").map(|(low, high)| (operand(low), operand(high))) {
                Some((Ok(low), Ok(high))) if let Some(order) = low.order(&high) => match order {
                    Ordering::Greater => return Err("a range goes from its lower end to its higher."),
                    _ => Self::Between(Box::new([low, high])),
                },
                _ => Self::Equals(operand(value)?),
            },
        };
        Ok((test, false))
    }

    pub fn passes(&self, value: Value, scratch: &mut Vec<u8>) -> bool {
        match self {
            Self::Exists => true,
            // The texts `007` and `7` are different ids, though the numbers 7.0 and 7 are one.
            Self::Equals(operand) => match value {
                Value::Text(text) if operand.period.is_none() => fold_into(text, scratch) == operand.folded,
                Value::Text(text) if fold_into(text, scratch) == operand.folded => true,
                _ => operand.locate(value, scratch) == Some(Ordering::Equal),
            },
            Self::Like(pieces) => is_like(fold_into(&value.text(), scratch), pieces),
            Self::Contains(needle) => needle.is_in(fold_into(&value.text(), scratch)),
            Self::Beyond(side, or_on, operand) => {
                operand.locate(value, scratch).is_some_and(|order| order == *side || (*or_on && order.is_eq()))
            }
            Self::Between(ends) => {
                ends[0].locate(value, scratch).is_some_and(Ordering::is_ge)
                    && ends[1].locate(value, scratch).is_some_and(Ordering::is_le)
            }
        }
    }
}

fn is_like(text: &[u8], pieces: &[Vec<u8>]) -> bool {
    let [first, middle @ .., last] = pieces else { return false };
    let between = text.strip_prefix(first.as_slice()).and_then(|rest| rest.strip_suffix(last.as_slice()));
    middle.iter().fold(between, |rest, piece| Some(&rest?[memmem::find(rest?, piece)? + piece.len()..])).is_some()
}

/// The right-hand side of a comparison, in each way that it can be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Operand {
    folded: Vec<u8>,
    number: Option<Number>,
    period: Option<Range<Millis>>,
}

impl Operand {
    fn new(field: &Field, text: &str, now: DateTime) -> Result<Self, &'static str> {
        let (mut number, period) = (Number::parse(text), time::period(text, now));
        match field {
            Field::Known(Known::Failed) if period.is_none() => {
                return Err("expected a time such as 2027-01-04, 2027-01-04 10:30, -15m or today.");
            }
            Field::Known(Known::Size) => {
                number = Some(Number::size(text).ok_or("expected a size such as 500 or 2kB.")?)
            }
            Field::Known(Known::Attempts | Known::Position) => {
                number = Some(Number::parse(&text.replace(',', "")).ok_or("expected a number.")?);
            }
            _ => {}
        }
        Ok(Self { folded: fold(text), number, period })
    }

    /// Where the value lies in relation to this. A word is neither above nor below a number or a time.
    fn locate(&self, value: Value, scratch: &mut Vec<u8>) -> Option<Ordering> {
        let time = match (value, &self.number, &self.period) {
            (Value::Text(text) | Value::Number(text), Some(number), _) => return Number::parse(text)?.order(number),
            (Value::Text(text), None, None) => return Some(fold_into(text, scratch).cmp(&self.folded)),
            (Value::Text(text), None, Some(_)) => time::instant(text)?,
            (Value::Time(time), ..) => time,
            (Value::Number(_), None, _) => return None,
        };
        let period = self.period.as_ref()?;
        Some(if period.contains(&time) { Ordering::Equal } else { time.cmp(&period.start) })
    }

    /// Only two numbers or two times make a range.
    fn order(&self, other: &Self) -> Option<Ordering> {
        match (&self.number, &other.number) {
            (Some(left), Some(right)) => left.order(right),
            _ => Some(self.period.as_ref()?.start.cmp(&(other.period.as_ref()?.end - 1))),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
struct Number {
    nearest: f64,
    /// Long ids differ in digits that a float drops.
    whole: Option<i128>,
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let nearest = text.parse().ok().filter(|number: &f64| number.is_finite())?;
        Some(Self { nearest, whole: text.parse().ok() })
    }

    fn size(text: &str) -> Option<Self> {
        let text = text.replace(',', "").to_ascii_lowercase();
        let count = text.trim_end_matches(char::is_alphabetic);
        let unit = match &text[count.len()..] {
            "" | "b" => 1,
            "k" | "kb" => 1000,
            "kib" => 1 << 10,
            "m" | "mb" => 1_000_000,
            "mib" => 1 << 20,
            _ => return None,
        };
        Some(Self { nearest: Self::parse(count.trim())?.nearest * f64::from(unit), whole: None })
    }

    fn order(&self, other: &Self) -> Option<Ordering> {
        match (self.whole, other.whole) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => self.nearest.partial_cmp(&other.nearest),
        }
    }
}
