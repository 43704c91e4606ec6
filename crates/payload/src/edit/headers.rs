use bytes::Bytes;
use dlqw_domain::{
    mask::{Masker, syntax::unescape},
    message::{Table, Value},
};

use super::{Misfit, decoy, instruction::Change};
use crate::{framework::raw::untyped_value, json::Json};

pub(super) fn apply(headers: &mut Table, edits: &[(String, Change)], masker: &mut Masker) -> Result<(), Misfit> {
    let mut show = |table: &Table| {
        let mut json = String::new();
        masker.headers(table, &mut json);
        json
    };
    let with_decoys = decoy::for_placeholders(&show(headers));
    let entries = Json::new(&with_decoys).members();
    let entry = |(name, value)| Some((Bytes::from(unescape(name)?.into_owned()), untyped_value(value, 0)?));
    let mut stand_in = Table(entries.filter_map(entry).collect());
    let before = show(&stand_in);
    edits.iter().try_for_each(|(name, change)| edit(&mut stand_in, name, change))?;
    decoy::check(&before, &show(&stand_in))?;
    edits.iter().try_for_each(|(name, change)| edit(headers, name, change))
}

fn edit(headers: &mut Table, name: &str, change: &Change) -> Result<(), Misfit> {
    let names = || headers.0.iter().map(|(key, _)| key);
    let found =
        names().find(|key| *key == name).or_else(|| names().find(|key| key.eq_ignore_ascii_case(name.as_bytes())));
    let Some(found) = found.cloned() else {
        let Change::Set(value) = change else { return Err("a header that the patch names is missing") };
        headers.0.push((name.to_owned().into(), typed(value, &Value::Void)));
        return Ok(());
    };
    if matches!(change, Change::Rename(to) if headers.get(to).is_some()) {
        return Err("the new name of a header is taken");
    }
    headers.0.retain_mut(|(key, value)| {
        match change {
            _ if *key != found => {}
            Change::Set(new) => *value = typed(new, value),
            Change::Rename(to) => *key = to.clone().into(),
            Change::Remove => return false,
        }
        true
    });
    Ok(())
}

/// The new value in the old one's type if it fits, and else in the type of its JSON.
fn typed(json: &str, old: &Value) -> Value {
    let new = Json::new(json);
    let is_number = !json.starts_with('"');
    let number = is_number.then_some(new);
    let in_old_type = || match old {
        Value::Text(_) => new.text().map(|text| Value::text(text.into_owned())),
        Value::Binary(_) => new.text().map(|text| Value::Binary(text.into_owned().into())),
        Value::I8(_) => number?.number().map(Value::I8),
        Value::U8(_) => number?.number().map(Value::U8),
        Value::I16(_) => number?.number().map(Value::I16),
        Value::U16(_) => number?.number().map(Value::U16),
        Value::I32(_) => number?.number().map(Value::I32),
        Value::U32(_) => number?.number().map(Value::U32),
        Value::F32(_) => {
            number?.number::<f32>().filter(|float| reads_as(float, json)).map(|float| Value::F32(float.to_bits()))
        }
        Value::F64(_) => {
            number?.number::<f64>().filter(|float| reads_as(float, json)).map(|float| Value::F64(float.to_bits()))
        }
        Value::Decimal { .. } => {
            let (whole, fraction) = json.split_once('.').unwrap_or((json, ""));
            Some(Value::Decimal {
                scale: fraction.len().try_into().ok()?,
                digits: [whole, fraction].concat().parse().ok()?,
            })
        }
        Value::Timestamp(_) => {
            let from_text = || new.text()?.parse::<dlqw_domain::DateTime>().ok()?.timestamp().try_into().ok();
            number.and_then(Json::number).or_else(from_text).map(Value::Timestamp)
        }
        _ => None,
    };
    in_old_type().or_else(|| untyped_value(new, 0)).unwrap_or(Value::Void)
}

/// Whether a float prints as these digits, trailing zeros apart.
fn reads_as(float: impl ToString, digits: &str) -> bool {
    float.to_string() == if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

/// Whether AMQP's types can hold all of it, digit for digit.
pub(super) fn can_hold(json: &str) -> bool {
    fn fits(json: Json, depth: usize) -> bool {
        match json.raw().as_bytes()[0] {
            b'{' => depth < 8 && json.members().all(|(name, value)| name.len() <= 255 && fits(value, depth + 1)),
            b'[' => depth < 8 && json.elements().all(|element| fits(element, depth + 1)),
            b'-' | b'0'..=b'9' => {
                json.number::<i64>().is_some() || json.number::<f64>().is_some_and(|float| reads_as(float, json.raw()))
            }
            _ => true,
        }
    }
    fits(Json::new(json), 0)
}
