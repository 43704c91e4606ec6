//! Frames: cutting them from the stream, joining them into events, and writing them.

use bytes::{Buf, Bytes, BytesMut};
use dlqw_domain::message::Message;

use super::{
    Error, Result,
    content::{read_properties, write_properties},
    wire::{Fields, Out},
};

/// A class and a method in it.
pub type Method = (u16, u16);

pub const CONNECTION_START: Method = (10, 10);
pub const CONNECTION_START_OK: Method = (10, 11);
pub const CONNECTION_TUNE: Method = (10, 30);
pub const CONNECTION_TUNE_OK: Method = (10, 31);
pub const CONNECTION_OPEN: Method = (10, 40);
pub const CONNECTION_OPEN_OK: Method = (10, 41);
pub const CONNECTION_CLOSE: Method = (10, 50);
pub const CONNECTION_CLOSE_OK: Method = (10, 51);
pub const CONNECTION_BLOCKED: Method = (10, 60);
pub const CONNECTION_UNBLOCKED: Method = (10, 61);
pub const CHANNEL_OPEN: Method = (20, 10);
pub const CHANNEL_CLOSE: Method = (20, 40);
pub const CHANNEL_CLOSE_OK: Method = (20, 41);
pub const EXCHANGE_DECLARE: Method = (40, 10);
pub const EXCHANGE_DELETE: Method = (40, 20);
pub const QUEUE_DECLARE: Method = (50, 10);
pub const QUEUE_BIND: Method = (50, 20);
pub const BASIC_QOS: Method = (60, 10);
pub const BASIC_CONSUME: Method = (60, 20);
pub const BASIC_CANCEL: Method = (60, 30);
pub const BASIC_PUBLISH: Method = (60, 40);
pub const BASIC_RETURN: Method = (60, 50);
pub const BASIC_DELIVER: Method = (60, 60);
pub const BASIC_GET: Method = (60, 70);
pub const BASIC_GET_OK: Method = (60, 71);
pub const BASIC_GET_EMPTY: Method = (60, 72);
pub const BASIC_ACK: Method = (60, 80);
pub const BASIC_NACK: Method = (60, 120);
pub const CONFIRM_SELECT: Method = (85, 10);
pub const TX_SELECT: Method = (90, 10);
pub const TX_COMMIT: Method = (90, 20);
pub const TX_ROLLBACK: Method = (90, 30);

pub const METHOD: u8 = 1;
const HEADER: u8 = 2;
const BODY: u8 = 3;
const END: u8 = 0xce;
const OVERHEAD: usize = 8;
pub const HEARTBEAT: [u8; OVERHEAD] = [8, 0, 0, 0, 0, 0, 0, END];
/// RabbitMQ sends headers in one frame even where dead-lettering has grown them past the agreed size.
const LARGEST_FRAME: usize = 64 << 20;

pub struct Frame {
    pub kind: u8,
    pub channel: u16,
    pub fields: Fields,
}

impl Frame {
    /// `None` until the buffer holds a whole frame.
    pub fn cut(buffer: &mut BytesMut) -> Result<Option<Self>> {
        let Some(mut start) = buffer.get(..7) else { return Ok(None) };
        let (kind, channel, size) = (start.get_u8(), start.get_u16(), start.get_u32() as usize);
        if !matches!(kind, METHOD | HEADER | BODY | 8) || size > LARGEST_FRAME {
            return Err(Error::malformed());
        }
        match buffer.get(7 + size) {
            None => Ok(None),
            Some(&END) => {
                buffer.advance(7);
                let fields = Fields(buffer.split_to(size).freeze());
                buffer.advance(1);
                Ok(Some(Self { kind, channel, fields }))
            }
            Some(_) => Err(Error::malformed()),
        }
    }

    pub fn method(&mut self) -> Result<Method> {
        self.fields.u16().zip(self.fields.u16()).ok_or_else(Error::malformed)
    }
}

pub fn close_reason(fields: &mut Fields) -> Error {
    match fields.u16().zip(fields.short()) {
        Some((code, text)) => Error::Closed { code, text: String::from_utf8_lossy(&text).into() },
        None => Error::malformed(),
    }
}

#[derive(Default)]
pub struct Delivery {
    pub tag: u64,
    pub redelivered: bool,
    pub message: Message,
}

// Deliveries are nearly all of the events, so boxing them would only add an allocation to each.
#[allow(clippy::large_enum_variant)]
pub enum Event {
    Delivered(Delivery),
    /// The answer to a get on an empty queue.
    Empty,
    Returned(Message),
    Confirmed {
        tag: u64,
        multiple: bool,
        accepted: bool,
    },
    /// The broker ended the consumer, as it does when the queue is deleted.
    Cancelled,
    Reply(Method, Bytes),
    Closed(Error),
}

/// Joins one channel's frames.
#[derive(Default)]
pub struct Assembly {
    delivery: Delivery,
    is_return: bool,
    size: usize,
    body: Vec<u8>,
}

impl Assembly {
    pub fn method(&mut self, method: Method, mut fields: Fields) -> Result<Option<Event>> {
        Ok(match method {
            BASIC_DELIVER | BASIC_GET_OK | BASIC_RETURN => {
                self.begin(method, &mut fields).ok_or_else(Error::malformed)?;
                None
            }
            BASIC_ACK | BASIC_NACK => {
                let (tag, bits) = fields.u64().zip(fields.u8()).ok_or_else(Error::malformed)?;
                Some(Event::Confirmed { tag, multiple: bits & 1 != 0, accepted: method == BASIC_ACK })
            }
            BASIC_GET_EMPTY => Some(Event::Empty),
            BASIC_CANCEL => Some(Event::Cancelled),
            CHANNEL_CLOSE => Some(Event::Closed(close_reason(&mut fields))),
            _ => Some(Event::Reply(method, fields.0)),
        })
    }

    fn begin(&mut self, method: Method, fields: &mut Fields) -> Option<()> {
        self.is_return = method == BASIC_RETURN;
        if self.is_return {
            let _reason = (fields.u16()?, fields.short()?);
        } else {
            if method == BASIC_DELIVER {
                let _consumer = fields.short()?;
            }
            (self.delivery.tag, self.delivery.redelivered) = (fields.u64()?, fields.u8()? != 0);
        }
        (self.delivery.message.exchange, self.delivery.message.routing_key) = (fields.short()?, fields.short()?);
        Some(())
    }

    pub fn content(&mut self, mut frame: Frame) -> Result<Option<Event>> {
        let message = &mut self.delivery.message;
        if frame.kind == HEADER {
            let (_class_and_weight, size) = frame.fields.u32().zip(frame.fields.u64()).ok_or_else(Error::malformed)?;
            self.size = size as usize;
            message.properties = read_properties(&mut frame.fields).ok_or_else(Error::malformed)?;
        } else if frame.fields.0.len() == self.size {
            message.body = frame.fields.0;
        } else {
            self.body.extend_from_slice(&frame.fields.0);
            if self.body.len() >= self.size {
                message.body = std::mem::take(&mut self.body).into();
            }
        }
        if message.body.len() < self.size {
            return Ok(None);
        }
        let delivery = std::mem::take(&mut self.delivery);
        Ok(Some(if self.is_return { Event::Returned(delivery.message) } else { Event::Delivered(delivery) }))
    }
}

impl Out {
    fn frame(&mut self, kind: u8, channel: u16, content: impl FnOnce(&mut Self)) -> &mut Self {
        self.u8(kind).u16(channel).sized(content).u8(END)
    }

    pub fn method(&mut self, channel: u16, method: Method, fields: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.frame(METHOD, channel, |out| _ = fields(out.u16(method.0).u16(method.1)))
    }
}

/// Mandatory publishes for one channel, to be sent in one write.
pub struct Publishes {
    pub(super) out: Out,
    pub(super) channel: u16,
    pub(super) frame_max: usize,
    pub(super) outgoing: tokio::sync::mpsc::UnboundedSender<Vec<u8>>,
}

impl Publishes {
    /// Adds nothing, and says so, if the message's headers or names are too long for the protocol.
    #[must_use]
    pub fn add(&mut self, exchange: &str, message: &Message) -> bool {
        let Self { out, channel, frame_max, .. } = self;
        let start = out.bytes.len();
        out.method(*channel, BASIC_PUBLISH, |out| out.u16(0).short(exchange).short(&message.routing_key).u8(1));
        let header_start = out.bytes.len();
        out.frame(HEADER, *channel, |out| {
            write_properties(out.u16(BASIC_PUBLISH.0).u16(0).u64(message.body.len() as u64), &message.properties);
        });
        if std::mem::take(&mut out.overflowed) || out.bytes.len() - header_start > *frame_max {
            out.bytes.truncate(start);
            return false;
        }
        for piece in message.body.chunks(*frame_max - OVERHEAD) {
            out.frame(BODY, *channel, |out| _ = out.raw(piece));
        }
        true
    }

    /// Writes what was added. A lost connection shows in the channel's events.
    pub fn send(&mut self) {
        let capacity = self.out.bytes.len().min(4 << 20);
        _ = self.outgoing.send(std::mem::replace(&mut self.out.bytes, Vec::with_capacity(capacity)));
    }
}
