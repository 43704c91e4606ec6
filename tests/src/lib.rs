//! Runs the real binaries against real PostgreSQL and RabbitMQ, as a user would.
//!
//! `App::start().await` gives a server and a worker with a database, a vhost and a broker login of their own, and a
//! connection named [`CONNECTION`] to that vhost. All of it goes when the [`App`] is dropped. `./dev test` starts the
//! services and sets the `DLQW_TEST_*` variables. Helpers panic on anything unexpected.

mod app;
mod broker;
mod browser;
mod browser_session;
mod clients;
mod database;
mod identity_provider;
mod mock;
mod process;
mod proxy;
mod services;
mod trello;
mod vault;
mod wait;
mod workflow;

pub use app::{App, AppBuilder, CONNECTION, PASSWORD};
pub use broker::{Broker, Consumer, DLQ, Letter, ORDERS, Received, Reply, numbered, numbers, span, table};
pub use browser::{Browser, console_assets};
pub use browser_session::BrowserSession;
pub use clients::{node_modules, python_packages};
pub use database::Database;
pub use identity_provider::IdentityProvider;
pub use mock::{Heard, Mock};
pub use nix::sys::signal::Signal;
pub use process::{Process, command, die_with_test};
pub use proxy::{Proxy, Recording};
pub use services::{http, setting};
pub use trello::TrelloBoard;
pub use wait::{eventually, in_time, until};
pub use workflow::{Refusal, at_rate, finding, full_speed, item_numbers};
