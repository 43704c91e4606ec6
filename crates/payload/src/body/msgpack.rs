use dlqw_domain::DateTime;
use rmp::{Marker, decode};

use super::writer::{Decoded, Fault};

pub(super) fn to_json(mut body: &[u8]) -> Result<Decoded, Fault> {
    let mut out = Decoded::for_body(body.len());
    value(&mut body, &mut out, 0)?;
    if body.is_empty() { Ok(out) } else { Err(Fault::Malformed) }
}

fn malformed<Error>(_: Error) -> Fault {
    Fault::Malformed
}

fn take<'a>(rest: &mut &'a [u8], length: u32) -> Result<&'a [u8], Fault> {
    rest.split_off(..length as usize).ok_or(Fault::Malformed)
}

fn value(rest: &mut &[u8], out: &mut Decoded, depth: usize) -> Result<(), Fault> {
    out.check(depth)?;
    match Marker::from_u8(*rest.first().ok_or(Fault::Malformed)?) {
        Marker::Null => decode::read_nil(rest).map(|()| out.literal("null")).map_err(malformed)?,
        Marker::True | Marker::False => out.literal(decode::read_bool(rest).map_err(malformed)?),
        Marker::F32 => out.float(decode::read_f32(rest).map_err(malformed)?),
        Marker::F64 => out.float(decode::read_f64(rest).map_err(malformed)?),
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
            let length = decode::read_str_len(rest).map_err(malformed)?;
            out.bytes(take(rest, length)?);
        }
        Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
            let length = decode::read_bin_len(rest).map_err(malformed)?;
            out.bytes(take(rest, length)?);
        }
        Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
            out.json.push('[');
            for _ in 0..decode::read_array_len(rest).map_err(malformed)? {
                out.separate();
                value(rest, out, depth + 1)?;
            }
            out.json.push(']');
        }
        Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
            out.json.push('{');
            for _ in 0..decode::read_map_len(rest).map_err(malformed)? {
                out.separate();
                let key = out.json.len();
                value(rest, out, depth + 1)?;
                out.end_key(key)?;
                value(rest, out, depth + 1)?;
            }
            out.json.push('}');
        }
        _ if matches!(rest[0], 0xc7..=0xc9 | 0xd4..=0xd8) => {
            let extension = decode::read_ext_meta(rest).map_err(malformed)?;
            let data = take(rest, extension.size)?;
            match timestamp(data).filter(|_| extension.typeid == -1) {
                Some(time) => out.text(&time.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true)),
                None => out.bytes(data),
            }
        }
        _ => out.literal(decode::read_int::<i128, _>(rest).map_err(malformed)?),
    }
    Ok(())
}

fn timestamp(data: &[u8]) -> Option<DateTime> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    let (seconds, nanoseconds) = match data.len() {
        4 | 8 => (number(data) % (1 << 34), number(data) >> 34),
        12 => (number(&data[4..]), number(&data[..4])),
        _ => return None,
    };
    DateTime::from_timestamp(seconds as i64, nanoseconds as u32)
}
