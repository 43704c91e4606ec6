//! Serialized PHP as JSON. An object's class goes under `@class`.

use dlqw_domain::mask::Seen;

use super::writer::{Decoded, Fault};
use crate::{
    json::Json,
    php::{Token, Tokens, property_name},
};

pub(crate) fn to_json(serialized: &[u8]) -> Result<Decoded, Fault> {
    let (mut tokens, mut out) = (Tokens::new(serialized), Decoded::for_body(serialized.len()));
    value(&mut tokens, &mut out, 0)?;
    if tokens.is_at_end() { Ok(out) } else { Err(Fault::Malformed) }
}

fn value(tokens: &mut Tokens, out: &mut Decoded, depth: usize) -> Result<(), Fault> {
    out.check(depth)?;
    match tokens.next().ok_or(Fault::Malformed)? {
        Token::Null => out.literal("null"),
        Token::Bool(flag) => out.literal(flag),
        Token::Number(digits) if digits.parse::<f64>().is_ok_and(f64::is_finite) => out.literal(digits),
        Token::Number(word) => out.text(word),
        Token::Text(text) | Token::Enum(text) => out.bytes(text),
        Token::Reference { .. } => out.text("[reference]"),
        Token::Custom { class } => {
            out.seen = Seen::Part;
            open_object(out, class);
            out.json.push('}');
        }
        Token::Open { class, .. } => entries(tokens, out, class, depth)?,
        Token::Close => return Err(Fault::Malformed),
    }
    Ok(())
}

fn open_object(out: &mut Decoded, class: &[u8]) {
    out.json.push_str("{\"@class\":");
    out.bytes(class);
}

/// An array is written as a list for as long as its keys count up from 0.
fn entries(tokens: &mut Tokens, out: &mut Decoded, class: Option<&[u8]>, depth: usize) -> Result<(), Fault> {
    let (start, mut is_list) = (out.json.len(), class.is_none());
    match class {
        Some(class) => open_object(out, class),
        None => out.json.push('['),
    }
    for index in 0_usize.. {
        let key = match tokens.next().ok_or(Fault::Malformed)? {
            Token::Close => break,
            Token::Number(digits) if is_list && digits.parse() == Ok(index) => None,
            Token::Number(digits) => Some(digits.as_bytes()),
            Token::Text(name) => Some(property_name(name)),
            _ => return Err(Fault::Malformed),
        };
        if key.is_some() && std::mem::take(&mut is_list) {
            turn_into_object(out, start);
        }
        match key {
            Some(key) => out.key(&String::from_utf8_lossy(key)),
            None => out.separate(),
        }
        value(tokens, out, depth + 1)?;
    }
    out.json.push(if is_list { ']' } else { '}' });
    Ok(())
}

fn turn_into_object(out: &mut Decoded, start: usize) {
    let list = out.json.split_off(start);
    out.json.push('{');
    for (index, element) in Json::new(&list).elements().enumerate() {
        out.key(&index.to_string());
        out.json.push_str(element.raw());
    }
}
