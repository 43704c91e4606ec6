//! AMQP 1.0's framing.

use anyhow::{Result, ensure};
use fe2o3_amqp::types::performatives::{Performative, Transfer};
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt};

/// As in the Standard tier.
pub const LARGEST_FRAME: u32 = 65_536;
const HEADER_BYTES: usize = 8;
/// Enough for a transfer's performative.
const TRANSFER_BYTES: usize = 128;

pub struct Frame {
    pub channel: u16,
    /// Empty in a heartbeat.
    pub body: Vec<u8>,
}

impl Frame {
    pub async fn read(stream: &mut (impl AsyncRead + Unpin)) -> Result<Self> {
        let (size, offset) = (stream.read_u32().await?, stream.read_u8().await?);
        let (_kind, channel) = (stream.read_u8().await?, stream.read_u16().await?);
        ensure!((8..=LARGEST_FRAME).contains(&size) && offset == 2, "a frame of {size} bytes");
        let mut body = vec![0; size as usize - HEADER_BYTES];
        stream.read_exact(&mut body).await?;
        Ok(Self { channel, body })
    }

    /// With the payload that follows it.
    pub fn performative(&self) -> Result<(Performative, &[u8])> {
        let mut rest = &self.body[..];
        Ok((serde_amqp::from_reader(&mut rest)?, rest))
    }
}

/// Frames that wait to be written.
#[derive(Default)]
pub struct Outbox {
    pub bytes: Vec<u8>,
    pub largest_frame: usize,
}

impl Outbox {
    fn frame(&mut self, kind: u8, channel: u16, parts: [&[u8]; 2]) {
        self.bytes.extend(((HEADER_BYTES + parts[0].len() + parts[1].len()) as u32).to_be_bytes());
        self.bytes.extend([2, kind]);
        self.bytes.extend(channel.to_be_bytes());
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
    }

    pub fn heartbeat(&mut self) {
        self.frame(0, 0, [&[], &[]]);
    }

    pub fn sasl(&mut self, body: &impl Serialize) {
        self.frame(1, 0, [&encoded(body), &[]]);
    }

    pub fn send(&mut self, channel: u16, performative: &impl Serialize) {
        self.frame(0, channel, [&encoded(performative), &[]]);
    }

    /// Gives the number of frames that it took.
    pub fn transfer(&mut self, channel: u16, transfer: Transfer, payload: &[u8]) -> u32 {
        let pieces = payload.chunks(self.largest_frame - HEADER_BYTES - TRANSFER_BYTES);
        let count = pieces.len();
        for (index, piece) in pieces.enumerate() {
            self.frame(0, channel, [&encoded(&Transfer { more: index + 1 < count, ..transfer.clone() }), piece]);
        }
        count as u32
    }
}

fn encoded(body: &impl Serialize) -> Vec<u8> {
    serde_amqp::to_vec(body).expect("our own frames can be encoded")
}
