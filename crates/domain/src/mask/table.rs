//! Headers and properties as masked JSON.

use std::fmt::Write;

use super::{
    MASKED, Masker,
    json::TOO_DEEP,
    keys::{Class, Role},
    syntax::push_quoted,
    text,
};
use crate::{
    DateTime,
    message::{Properties, Table, Value},
};

impl Masker {
    pub fn headers(&mut self, table: &Table, out: &mut String) {
        out.push('{');
        // Whether the table is one setting, such as {name: "password", value: "..."}.
        let mut names_a_secret = None;
        for (name, value) in &table.0 {
            let name = str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Into::into);
            self.entry(&name, value, out, |masker| *names_a_secret.get_or_insert_with(|| masker.names_a_secret(table)));
        }
        out.push('}');
    }

    pub fn properties(&mut self, properties: &Properties, out: &mut String) {
        out.push('{');
        for (name, value) in properties.named() {
            self.entry(name, &value, out, |_| false);
        }
        out.push('}');
    }

    /// One header or property, as it would be shown among the others.
    pub fn field<'a>(&mut self, name: &str, bytes: &'a [u8]) -> std::borrow::Cow<'a, str> {
        let class = self.keys.verdict(name).class;
        if class.is_secret() && !self.reveals { MASKED.into() } else { self.bytes_under(class, bytes) }
    }

    fn names_a_secret(&mut self, table: &Table) -> bool {
        table.0.iter().any(|(name, value)| {
            self.keys.verdict(&String::from_utf8_lossy(name)).role == Role::Name
                && value.as_str().is_some_and(|key| self.keys.class_of_value(key).is_secret())
        })
    }

    fn entry(&mut self, name: &str, value: &Value, out: &mut String, names_a_secret: impl FnOnce(&mut Self) -> bool) {
        if !out.ends_with('{') {
            out.push(',');
        }
        let verdict = self.keys.verdict(name);
        let masks = !self.reveals;
        let masked_name = if masks && verdict.needs_masking { text::mask(&mut self.keys, name, true) } else { None };
        push_quoted(out, masked_name.as_deref().unwrap_or(name));
        out.push(':');
        if masks && (verdict.class.is_secret() || (verdict.role == Role::Value && names_a_secret(self))) {
            push_quoted(out, MASKED);
        } else {
            self.value(verdict.class, value, out);
        }
    }

    fn value(&mut self, key: Class, value: &Value, out: &mut String) {
        match value {
            Value::Text(bytes) | Value::Binary(bytes) => push_quoted(out, &self.bytes_under(key, bytes)),
            Value::Table(table) => self.headers(table, out),
            Value::Array(values) => {
                out.push('[');
                for (index, value) in values.iter().enumerate() {
                    if index > 0 {
                        out.push(',');
                    }
                    self.value(key, value, out);
                }
                out.push(']');
            }
            Value::Unopened(_) => out.push_str(TOO_DEEP),
            scalar => {
                let start = out.len();
                push_scalar(scalar, out);
                let is_judged = !matches!(key, Class::OrderId | Class::Exempt);
                if is_judged && !self.reveals && text::is_card_number(&out.as_bytes()[start..]) {
                    out.truncate(start);
                    push_quoted(out, MASKED);
                }
            }
        }
    }
}

fn push_scalar(value: &Value, out: &mut String) {
    let scalar: serde_json::Value = match *value {
        Value::Bool(flag) => flag.into(),
        Value::F32(bits) => f32::from_bits(bits).into(),
        Value::F64(bits) => f64::from_bits(bits).into(),
        Value::Decimal { scale, digits } => return out.push_str(&format!("{digits}e-{scale}")),
        Value::Timestamp(seconds) => match DateTime::from_timestamp(seconds as i64, 0) {
            // Some clients send milliseconds, which would read as a year with five digits.
            Some(time) if seconds < 1 << 34 => {
                return push_quoted(out, &time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true));
            }
            _ => seconds.into(),
        },
        _ => value.as_integer().into(),
    };
    // Writing to a string cannot fail.
    let _ = write!(out, "{scalar}");
}
