//! A small AMQP 0-9-1 client. It keeps every name and value as bytes, and sends many messages in one write.

mod channel;
mod connection;
mod content;
mod dial;
mod frames;
mod wire;

pub use channel::{Channel, QueueState};
pub use connection::Connection;
pub use content::{decode_message, encode_message};
pub use dial::{Endpoint, Login, open_stream, split_host};
pub use frames::{Delivery, Event, Publishes};

use dlqw_api::Stage;

pub const ACCESS_REFUSED: u16 = 403;
pub const NOT_FOUND: u16 = 404;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Connect { stage: Stage, message: String },
    #[error("The connection to the broker was lost: {0}.")]
    Lost(String),
    /// The broker closed the channel or the connection.
    #[error("The broker answered {code} {text}.")]
    Closed { code: u16, text: String },
    #[error("The broker has a memory or disk alarm, and accepts no messages.")]
    Blocked,
}

impl Error {
    pub fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Closed { code, .. } if *code == wanted)
    }

    fn malformed() -> Self {
        Self::Lost("it sent something that is not AMQP 0-9-1".into())
    }
}

pub type Result<T> = std::result::Result<T, Error>;
