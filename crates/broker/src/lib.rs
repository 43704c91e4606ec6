//! The one interface to all brokers, and RabbitMQ and Azure Service Bus behind it.

pub mod amqp;
mod interface;
pub mod rabbitmq;
pub mod servicebus;

pub use interface::*;
