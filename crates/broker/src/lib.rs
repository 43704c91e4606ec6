//! The one interface to all brokers, and its RabbitMQ implementation.

pub mod amqp;
mod interface;
pub mod rabbitmq;

pub use interface::*;
