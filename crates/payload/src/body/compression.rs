use std::{borrow::Cow, io::Read};

use dlqw_domain::message::BodyKind;
use flate2::{
    Compression,
    bufread::{DeflateDecoder, DeflateEncoder, GzEncoder, MultiGzDecoder, ZlibDecoder, ZlibEncoder},
};

use super::{Declared, LARGEST_SHOWN_BODY, holds};

/// A queue full of bombs must cost time in step with its size, so growth is limited as well as size.
const MOST_GROWTH: usize = 200;
const ALWAYS_OPENED: usize = 256 << 10;
const MOST_LAYERS: usize = 2;

const NAMES: [&str; 9] = ["zip", "deflate", "zlib", "zstd", "bz2", "lzma", "brotli", "snappy", "lz4"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layer {
    Gzip,
    Zlib,
    Deflate,
    Zstd,
}

impl Layer {
    fn open(self, body: &[u8], limit: usize) -> Result<Vec<u8>, BodyKind> {
        match self {
            Self::Gzip => read(MultiGzDecoder::new(body), limit),
            Self::Zlib => read(ZlibDecoder::new(body), limit),
            Self::Deflate => read(DeflateDecoder::new(body), limit),
            Self::Zstd => read(zstd::Decoder::with_buffer(body).map_err(|_| BodyKind::Compressed)?, limit),
        }
    }

    pub fn pack(self, body: &[u8]) -> Option<Vec<u8>> {
        let (level, mut packed) = (Compression::default(), Vec::new());
        match self {
            Self::Gzip => GzEncoder::new(body, level).read_to_end(&mut packed),
            Self::Zlib => ZlibEncoder::new(body, level).read_to_end(&mut packed),
            Self::Deflate => DeflateEncoder::new(body, level).read_to_end(&mut packed),
            // In one call, so that the frame states its size. Python's decoder insists on that.
            Self::Zstd => return zstd::bulk::compress(body, 0).ok(),
        }
        .ok()?;
        Some(packed)
    }
}

/// What is inside, and the layers from the outermost in. On failure, gives what the body is instead.
pub(super) fn undo<'a>(body: &'a [u8], declared: &Declared) -> Result<(Cow<'a, [u8]>, Vec<Layer>), BodyKind> {
    let limit = (body.len() * MOST_GROWTH).clamp(ALWAYS_OPENED, LARGEST_SHOWN_BODY);
    let (mut body, mut layers) = (Cow::Borrowed(body), Vec::new());
    loop {
        let layer = match *body {
            [0x1f, 0x8b, 8, ..] => Layer::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Layer::Zstd,
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Layer::Zlib,
            // A label on plain text is a leftover.
            _ if layers.is_empty() && is_declared(declared) && str::from_utf8(&body).is_err() => {
                holds(declared.encoding, "deflate").then_some(Layer::Deflate).ok_or(BodyKind::Compressed)?
            }
            _ => return Ok((body, layers)),
        };
        if layers.len() == MOST_LAYERS {
            return Err(BodyKind::Compressed);
        }
        match layer.open(&body, limit) {
            // Text can start like zlib, as in "x^2".
            Err(BodyKind::Compressed) if layer == Layer::Zlib && str::from_utf8(&body).is_ok() => {
                return Ok((body, layers));
            }
            opened => body = opened?.into(),
        }
        layers.push(layer);
    }
}

fn is_declared(declared: &Declared) -> bool {
    declared.encoding == b"br" || NAMES.iter().any(|name| holds(declared.encoding, name))
}

fn read(decoder: impl Read, limit: usize) -> Result<Vec<u8>, BodyKind> {
    let mut opened = Vec::with_capacity(4096);
    decoder.take(limit as u64 + 1).read_to_end(&mut opened).map_err(|_| BodyKind::Compressed)?;
    if opened.len() > limit { Err(BodyKind::TooLarge) } else { Ok(opened) }
}
