use ciborium_ll::{Decoder, Header, simple};

use super::writer::{Decoded, Fault};

pub(super) fn to_json(mut body: &[u8]) -> Result<Decoded, Fault> {
    let mut out = Decoded::for_body(body.len());
    value(&mut body, &mut out, 0)?;
    if body.is_empty() { Ok(out) } else { Err(Fault::Malformed) }
}

const BREAK: &[u8] = &[0xff];

fn header(rest: &mut &[u8]) -> Result<Header, Fault> {
    Decoder::from(rest).pull().map_err(|_| Fault::Malformed)
}

/// Counts down a definite length, or looks for the end of an indefinite one.
fn has_more(rest: &mut &[u8], left: &mut Option<usize>) -> bool {
    match left {
        Some(0) => false,
        Some(left) => {
            *left -= 1;
            true
        }
        None => rest.strip_prefix(BREAK).map(|after| *rest = after).is_none(),
    }
}

fn value(rest: &mut &[u8], out: &mut Decoded, depth: usize) -> Result<(), Fault> {
    out.check(depth)?;
    match header(rest)? {
        Header::Positive(number) => out.literal(number),
        Header::Negative(number) => out.literal(-1 - i128::from(number)),
        Header::Float(number) => out.float(number),
        Header::Simple(simple::FALSE) => out.literal(false),
        Header::Simple(simple::TRUE) => out.literal(true),
        Header::Simple(simple::NULL | simple::UNDEFINED) => out.literal("null"),
        Header::Simple(_) | Header::Break => return Err(Fault::Malformed),
        Header::Tag(_) => value(rest, out, depth + 1)?,
        Header::Bytes(Some(length)) | Header::Text(Some(length)) => {
            out.bytes(rest.split_off(..length).ok_or(Fault::Malformed)?);
        }
        Header::Bytes(None) | Header::Text(None) => {
            let mut joined = Vec::new();
            while has_more(rest, &mut None) {
                let (Header::Bytes(Some(length)) | Header::Text(Some(length))) = header(rest)? else {
                    return Err(Fault::Malformed);
                };
                joined.extend_from_slice(rest.split_off(..length).ok_or(Fault::Malformed)?);
            }
            out.bytes(&joined);
        }
        Header::Array(mut left) => {
            out.json.push('[');
            while has_more(rest, &mut left) {
                out.separate();
                value(rest, out, depth + 1)?;
            }
            out.json.push(']');
        }
        Header::Map(mut left) => {
            out.json.push('{');
            while has_more(rest, &mut left) {
                out.separate();
                let key = out.json.len();
                value(rest, out, depth + 1)?;
                out.end_key(key)?;
                value(rest, out, depth + 1)?;
            }
            out.json.push('}');
        }
    }
    Ok(())
}
