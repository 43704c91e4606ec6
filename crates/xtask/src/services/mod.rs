//! Private services: on loopback, on free ports, with generated credentials, and owned by a `Supervisor`.

pub mod certificates;
pub mod firefox;
pub mod for_tests;
pub mod ports;
pub mod postgres;
pub mod rabbitmq;
pub mod unprivileged;
pub mod workbench;
