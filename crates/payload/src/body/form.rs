use memchr::memmem;

use super::{
    parameter,
    writer::{Decoded, Fault, MOST_FIELDS},
};

/// Two pairs at least, and no spaces.
pub(super) fn looks_like_one(text: &str) -> bool {
    let is_key = |key: &str| {
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.%[]".contains(&byte))
    };
    let is_pair = |pair: &str| pair.split_once('=').is_some_and(|(key, _)| is_key(key));
    text.contains('&') && text.split('&').all(is_pair) && !text.trim_end().contains(char::is_whitespace)
}

pub(super) fn to_json(text: &str) -> Result<Decoded, Fault> {
    let fields: Vec<_> = form_urlencoded::parse(text.trim_end().as_bytes()).take(MOST_FIELDS + 1).collect();
    write(&fields, text.len(), |out, value| out.text(value))
}

pub(super) fn multipart_to_json(body: &[u8], boundary: &str) -> Result<Decoded, Fault> {
    let delimiter = format!("--{boundary}");
    let starts: Vec<_> = memmem::find_iter(body, &delimiter).take(MOST_FIELDS + 2).collect();
    let parts = starts.windows(2).map(|bounds| {
        let part = &body[bounds[0] + delimiter.len()..bounds[1]];
        let (head, content) = part.split_at(memmem::find(part, b"\r\n\r\n")?);
        let name = parameter(str::from_utf8(head).ok()?, "name").unwrap_or_default();
        Some((name, content[4..].strip_suffix(b"\r\n")?))
    });
    let fields: Vec<_> = parts.collect::<Option<_>>().ok_or(Fault::Malformed)?;
    write(&fields, body.len(), |out, content| out.bytes(content))
}

fn write<Value>(
    fields: &[(impl AsRef<str>, Value)],
    length: usize,
    write_value: impl Fn(&mut Decoded, &Value),
) -> Result<Decoded, Fault> {
    match fields.len() {
        0 => return Err(Fault::Malformed),
        1..=MOST_FIELDS => {}
        _ => return Err(Fault::TooLarge),
    }
    let mut out = Decoded::for_body(length);
    out.json.push('{');
    out.grouped(fields, |out, value| out.check(0).map(|()| write_value(out, value)))?;
    out.json.push('}');
    Ok(out)
}
