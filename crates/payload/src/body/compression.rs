use std::{borrow::Cow, io::Read};

use dlqw_domain::message::BodyKind;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use super::{Declared, LARGEST_SHOWN_BODY, holds};

/// A queue full of bombs must cost time in step with its size, so growth is limited as well as size.
const MOST_GROWTH: usize = 200;
const ALWAYS_OPENED: usize = 256 << 10;
const MOST_LAYERS: usize = 2;

const NAMES: [&str; 9] = ["zip", "deflate", "zlib", "zstd", "bz2", "lzma", "brotli", "snappy", "lz4"];

/// On failure, gives what the body is instead.
pub(super) fn undo<'a>(body: &'a [u8], declared: &Declared) -> Result<Cow<'a, [u8]>, BodyKind> {
    let limit = (body.len() * MOST_GROWTH).clamp(ALWAYS_OPENED, LARGEST_SHOWN_BODY);
    let mut body = Cow::Borrowed(body);
    for layer in 0..=MOST_LAYERS {
        let opened = match *body {
            [0x1f, 0x8b, 8, ..] => read(MultiGzDecoder::new(&*body), limit),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                zstd::Decoder::with_buffer(&*body).map_or(Err(BodyKind::Compressed), |decoder| read(decoder, limit))
            }
            // Text can start like this too, as in "x^2".
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => match read(ZlibDecoder::new(&*body), limit) {
                Err(BodyKind::Compressed) if str::from_utf8(&body).is_ok() => return Ok(body),
                opened => opened,
            },
            // A label on plain text is a leftover.
            _ if layer == 0 && is_declared(declared) && str::from_utf8(&body).is_err() => {
                let is_deflate = holds(declared.encoding, "deflate");
                if is_deflate { read(DeflateDecoder::new(&*body), limit) } else { Err(BodyKind::Compressed) }
            }
            _ => return Ok(body),
        };
        body = opened?.into();
    }
    Err(BodyKind::Compressed)
}

fn is_declared(declared: &Declared) -> bool {
    declared.encoding == b"br" || NAMES.iter().any(|name| holds(declared.encoding, name))
}

fn read(decoder: impl Read, limit: usize) -> Result<Vec<u8>, BodyKind> {
    let mut opened = Vec::with_capacity(4096);
    decoder.take(limit as u64 + 1).read_to_end(&mut opened).map_err(|_| BodyKind::Compressed)?;
    if opened.len() > limit { Err(BodyKind::TooLarge) } else { Ok(opened) }
}
