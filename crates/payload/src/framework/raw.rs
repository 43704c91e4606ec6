//! Reading and editing the raw message.

use bytes::Bytes;
use dlqw_domain::{
    DateTime,
    message::{Message, Table, Value},
};

use crate::json::Json;

pub(super) fn has_header(message: &Message, name: &str) -> bool {
    message.properties.headers.get(name).is_some()
}

pub(super) fn header<'a>(message: &'a Message, name: &str) -> Option<&'a str> {
    message.properties.headers.get(name)?.as_str()
}

pub(super) fn table_mut<'a>(parent: &'a mut Table, name: &str) -> Option<&'a mut Table> {
    match parent.0.iter_mut().find(|(key, _)| key == name)? {
        (_, Value::Table(table)) => Some(table),
        _ => None,
    }
}

/// A name that ends in `*` is a prefix. Gives whether any header went.
pub(super) fn drop_headers(message: &mut Message, names: &[&str]) -> bool {
    let headers = &mut message.properties.headers.0;
    let before = headers.len();
    let matches = |key: &[u8], name: &str| match name.strip_suffix('*') {
        Some(prefix) => key.starts_with(prefix.as_bytes()),
        None => key == name.as_bytes(),
    };
    headers.retain(|(key, _)| !names.iter().any(|name| matches(key, name)));
    headers.len() < before
}

/// Gives whether the counter was above 0.
pub(super) fn zero_counter(table: &mut Table, name: &str) -> bool {
    let counter = table.0.iter_mut().find(|(key, value)| key == name && value.as_integer().is_some_and(|n| n != 0));
    counter.map(|(_, value)| *value = Value::I32(0)).is_some()
}

/// A quick look at the bytes comes first, since nearly every body fails it.
pub(super) fn body_has_keys<const N: usize>(message: &Message, mark: &memchr::memmem::Finder, keys: [&str; N]) -> bool {
    message.body.starts_with(b"{")
        && mark.find(&message.body).is_some()
        && Json::of(&message.body).is_some_and(|body| body.pick(keys).iter().all(Option::is_some))
}

/// The object at `path` in a JSON body.
pub(crate) fn body_object<'a>(message: &'a Message, path: &[&str]) -> Option<Json<'a>> {
    let object = path.iter().try_fold(Json::of(&message.body)?, |object, key| object.get(key))?;
    object.raw().starts_with('{').then_some(object)
}

/// Edits the object at `path` in a sound JSON body. Gives whether it did.
pub(crate) fn edit_body(message: &mut Message, path: &[&str], dropped: &[&str], set: &[(&str, &str)]) -> bool {
    let Some(object) = body_object(message, path) else { return false };
    let is_needed = dropped.iter().any(|key| object.get(key).is_some())
        || set.iter().any(|(key, value)| object.get(key).map_or("null", Json::raw) != *value);
    let is_edited = is_needed && Json::of(&message.body).is_some_and(Json::is_sound);
    if is_edited {
        message.body = object.replaced_in(&message.body, &object.edited(dropped, set)).into();
    }
    is_edited
}

/// ISO 8601 or near it. Without a zone it is UTC.
pub(super) fn time(text: &str) -> Option<DateTime> {
    text.parse().ok().or_else(|| Some(text.parse::<chrono::NaiveDateTime>().ok()?.and_utc()))
}

/// A property or a header's name from a wrapper, if it fits AMQP's 255 bytes.
pub(super) fn short_text(value: Option<Json>) -> Option<Bytes> {
    Some(value?.text()?.into_owned().into()).filter(|text: &Bytes| text.len() <= 255)
}

const DEEPEST_SAVED_HEADER: usize = 16;

/// Headers that a wrapper saved as a JSON object.
pub(super) fn saved_table(object: Json, depth: usize, read: fn(Json, usize) -> Option<Value>) -> Table {
    let entries = object.members().filter(|_| depth < DEEPEST_SAVED_HEADER).filter_map(|(name, value)| {
        let name = dlqw_domain::mask::syntax::unescape(name).filter(|name| name.len() <= 255)?;
        Some((name.into_owned().into(), read(value, depth + 1)?))
    });
    Table(entries.collect())
}

pub(super) fn saved_list(list: Json, depth: usize, read: fn(Json, usize) -> Option<Value>) -> Value {
    let elements = list.elements().filter(|_| depth < DEEPEST_SAVED_HEADER);
    Value::Array(elements.filter_map(|element| read(element, depth + 1)).collect())
}

/// A header from JSON that says nothing of its AMQP type.
pub(crate) fn untyped_value(json: Json, depth: usize) -> Option<Value> {
    Some(match json.raw().bytes().next()? {
        b'{' => Value::Table(saved_table(json, depth, untyped_value)),
        b'[' => saved_list(json, depth, untyped_value),
        b'"' => Value::text(json.text().unwrap_or_default().into_owned()),
        b'n' => Value::Void,
        flag @ (b't' | b'f') => Value::Bool(flag == b't'),
        _ => json.number().map(Value::I64).or_else(|| Some(Value::F64(json.number::<f64>()?.to_bits())))?,
    })
}
