//! Request and response types, shared by the server, the frontend and the CLI.
//!
//! Paths in these comments are under `/api/v1`. Any answer but a 2xx is a [`Problem`].

mod account;
mod alert;
mod audit;
mod cause;
mod connection;
mod inspection;
mod masking;
mod plan;
mod problem;
mod queue;
mod rule;
mod trello;
mod vault;

pub use account::*;
pub use alert::*;
pub use audit::*;
pub use cause::*;
pub use connection::*;
pub use inspection::*;
pub use masking::*;
pub use plan::*;
pub use problem::*;
pub use queue::*;
pub use rule::*;
pub use trello::*;
pub use vault::*;

/// A browser sends [`Session::csrf_token`] in this header with every request but a GET.
pub const CSRF_HEADER: &str = "x-csrf-token";

/// How long our HTTP clients keep an unused connection. A request fails if the server closes the connection just then,
/// as RabbitMQ's management API and many web servers do after five idle seconds.
pub const HTTP_IDLE_TIME: std::time::Duration = std::time::Duration::from_secs(1);
