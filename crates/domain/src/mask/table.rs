//! Headers and properties as masked JSON.

use super::{MASKED, Masker, push_quoted};
use crate::{
    DateTime,
    message::{Properties, Table, Value},
};

impl Masker {
    pub fn headers(&mut self, table: &Table, out: &mut String) {
        out.push('{');
        for (name, value) in &table.0 {
            self.entry(&String::from_utf8_lossy(name), value, out);
        }
        out.push('}');
    }

    pub fn properties(&mut self, properties: &Properties, out: &mut String) {
        out.push('{');
        for (name, value) in properties.named() {
            self.entry(name, &value, out);
        }
        out.push('}');
    }

    fn entry(&mut self, name: &str, value: &Value, out: &mut String) {
        if !out.ends_with('{') {
            out.push(',');
        }
        push_quoted(out, name);
        out.push(':');
        if self.is_sensitive(name) { push_quoted(out, MASKED) } else { self.value(value, out) }
    }

    fn value(&mut self, value: &Value, out: &mut String) {
        let scalar: serde_json::Value = match value {
            Value::Text(bytes) | Value::Binary(bytes) => return push_quoted(out, &self.bytes(bytes)),
            Value::Table(table) => return self.headers(table, out),
            Value::Array(values) => {
                out.push('[');
                for (index, value) in values.iter().enumerate() {
                    if index > 0 {
                        out.push(',');
                    }
                    self.value(value, out);
                }
                return out.push(']');
            }
            Value::Unopened(_) => "[nested too deep]".into(),
            Value::Bool(flag) => (*flag).into(),
            Value::F32(bits) => f32::from_bits(*bits).into(),
            Value::F64(bits) => f64::from_bits(*bits).into(),
            Value::Decimal { scale, digits } => return out.push_str(&format!("{digits}e-{scale}")),
            Value::Timestamp(seconds) => match DateTime::from_timestamp(*seconds as i64, 0) {
                // Some clients send milliseconds, which would read as a year with five digits.
                Some(time) if *seconds < 1 << 34 => time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true).into(),
                _ => (*seconds).into(),
            },
            integer_or_void => integer_or_void.as_integer().into(),
        };
        out.push_str(&scalar.to_string());
    }
}
