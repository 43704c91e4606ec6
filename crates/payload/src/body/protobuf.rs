//! Protobuf without its schema: fields go by number, and nested messages are told from text by their bytes.

use super::{
    text::has_control_bytes,
    writer::{Decoded, Fault, MOST_FIELDS},
};

/// Each level looks through its bytes again, to see whether they are text.
const DEEPEST: usize = 32;
const HIGHEST_FIELD: u64 = (1 << 29) - 1;

enum Field<'a> {
    Varint(u64),
    Fixed32([u8; 4]),
    Fixed64([u8; 8]),
    Delimited(&'a [u8]),
}

pub(super) fn to_json(body: &[u8]) -> Result<Decoded, Fault> {
    let (mut out, mut budget) = (Decoded::for_body(body.len()), MOST_FIELDS);
    message(&fields(body, &mut budget)?, &mut out, 0, &mut budget)?;
    Ok(out)
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let length = rest.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    Some(rest.split_off(..length)?.iter().rfold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

fn field<'a>(rest: &mut &'a [u8]) -> Option<(String, Field<'a>)> {
    let tag = varint(rest).filter(|tag| (1..=HIGHEST_FIELD).contains(&(tag >> 3)))?;
    let field = match tag & 7 {
        0 => Field::Varint(varint(rest)?),
        1 => Field::Fixed64(rest.split_off(..8)?.try_into().ok()?),
        2 => {
            let length = usize::try_from(varint(rest)?).ok()?;
            Field::Delimited(rest.split_off(..length)?)
        }
        5 => Field::Fixed32(rest.split_off(..4)?.try_into().ok()?),
        _ => return None,
    };
    Some(((tag >> 3).to_string(), field))
}

fn fields<'a>(mut rest: &'a [u8], budget: &mut usize) -> Result<Vec<(String, Field<'a>)>, Fault> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        *budget = budget.checked_sub(1).ok_or(Fault::TooLarge)?;
        fields.push(field(&mut rest).ok_or(Fault::Malformed)?);
    }
    Ok(fields)
}

fn message(all: &[(String, Field)], out: &mut Decoded, depth: usize, budget: &mut usize) -> Result<(), Fault> {
    if depth == DEEPEST {
        return Err(Fault::TooDeep);
    }
    out.json.push('{');
    out.grouped(all, |out, field| {
        match *field {
            Field::Varint(number) => out.literal(number as i64),
            Field::Fixed32(bytes) if is_everyday(f32::from_le_bytes(bytes).into()) => {
                out.float(f32::from_le_bytes(bytes))
            }
            Field::Fixed32(bytes) => out.literal(i32::from_le_bytes(bytes)),
            Field::Fixed64(bytes) if is_everyday(f64::from_le_bytes(bytes)) => out.float(f64::from_le_bytes(bytes)),
            Field::Fixed64(bytes) => out.literal(i64::from_le_bytes(bytes)),
            Field::Delimited(bytes) if is_text(bytes) => out.bytes(bytes),
            Field::Delimited(bytes) => match fields(bytes, budget) {
                Ok(inner) => message(&inner, out, depth + 1, budget)?,
                Err(Fault::Malformed) => out.bytes(bytes),
                Err(fault) => return Err(fault),
            },
        }
        Ok(())
    })?;
    out.json.push('}');
    Ok(())
}

/// A message whose first field is text starts with a line feed, and text seldom does.
fn is_text(bytes: &[u8]) -> bool {
    !bytes.starts_with(b"\n") && str::from_utf8(bytes).is_ok_and(|text| !has_control_bytes(text))
}

/// The wire does not say whether fixed bytes are a float. An integer read as one is absurdly large or small.
fn is_everyday(number: f64) -> bool {
    (1e-6..1e12).contains(&number.abs())
}
