//! The use cases. Authorization and audit happen here, below HTTP.

mod accounts;
mod actor;
mod alerts;
mod audit;
mod brokers;
mod causes;
mod connections;
mod housekeeping;
mod inspections;
mod links;
mod masking;
mod outbound;
mod plans;
pub mod process;
mod queues;
mod reading;
mod rules;
mod run;
mod survey;
mod trello;
mod vault;

pub use accounts::SsoFlow;
pub use actor::Actor;
pub use inspections::ExportStream;

use std::sync::Arc;

use dlqw_api::{Problem, ProblemKind};
use dlqw_store::Store;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::process::{Config, Metrics};

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    pub config: Config,
    pub metrics: Metrics,
    /// Cancelled when the process is asked to end.
    pub shutdown: CancellationToken,
    /// Work that must finish before it does.
    tasks: TaskTracker,
    brokers: connections::Brokers,
    discoveries: queues::Discoveries,
    inspections: inspections::Registry,
    recent_cards: trello::RecentCards,
}

impl std::ops::Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    fn new(store: Store, config: Config) -> Self {
        Self(Arc::new(Shared {
            store,
            config,
            metrics: Metrics::new(),
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
            brokers: Default::default(),
            discoveries: Default::default(),
            inspections: Default::default(),
            recent_cards: Default::default(),
        }))
    }

    /// Runs to its end even if the caller hangs up, as whatever holds messages must.
    async fn detached<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        self.tasks.spawn(tracing::Instrument::in_current_span(work)).await.map_err(crashed)?
    }
}

async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(crashed)
}

fn crashed(_: tokio::task::JoinError) -> Problem {
    Problem::new(ProblemKind::Internal, "Something went wrong inside the workbench. Its log says where.")
}

fn refused(message: impl Into<String>) -> Problem {
    Problem::new(ProblemKind::Refused, message)
}

fn not_found(message: impl Into<String>) -> Problem {
    Problem::new(ProblemKind::NotFound, message)
}

/// A name that a person gives to something, without the space around it.
fn check_label<'a>(field: &str, text: &'a str) -> Result<&'a str> {
    let label =
        Some(text.trim()).filter(|it| (1..=100).contains(&it.chars().count()) && !it.contains(char::is_control));
    label.ok_or_else(|| Problem::invalid(field, "Expected 1 to 100 characters on one line."))
}

/// A page's size: what was asked for, or the default.
fn page_size(asked: Option<u32>, default: u32, most: u32) -> Result<u32> {
    let size = Some(asked.unwrap_or(default)).filter(|size| (1..=most).contains(size));
    size.ok_or_else(|| Problem::invalid("limit", format!("Expected a number from 1 to {most}.")))
}
