//! A body's text, and how to put other text in its place.

use dlqw_domain::message::Message;
use encoding_rs::Encoding;

use super::{
    Declared, LARGEST_SHOWN_BODY,
    compression::{self, Layer},
    text,
};
use crate::framework::Conventions;

pub(crate) struct Packing {
    layers: Vec<Layer>,
    byte_order_mark: Vec<u8>,
    charset: &'static Encoding,
}

impl Packing {
    /// `None` unless the body is text.
    pub fn open(message: &Message, conventions: &dyn Conventions) -> Option<(Self, String)> {
        (message.body.len() <= LARGEST_SHOWN_BODY && !conventions.is_encrypted(message)).then_some(())?;
        let declared = Declared::by(message, conventions);
        let (body, layers) = compression::undo(&message.body, &declared).ok()?;
        let (charset, after_mark) = text::detect(&body, &declared);
        let byte_order_mark = body[..body.len() - after_mark.len()].to_vec();
        Some((Self { layers, byte_order_mark, charset }, text::decode(&body, &declared)?.into_owned()))
    }

    /// `None` if the charset lacks one of the letters.
    pub fn pack(&self, text: &str) -> Option<Vec<u8>> {
        let body = [&self.byte_order_mark[..], &text::encode(text, self.charset)?].concat();
        self.layers.iter().try_rfold(body, |body, layer| layer.pack(&body))
    }
}
