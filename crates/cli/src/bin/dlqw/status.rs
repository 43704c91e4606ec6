use anyhow::Result;
use dlqw_api::Status;
use dlqw_cli::Client;
use dlqw_domain::role::Role;
use serde::Serialize;

use crate::output::{Output, Page};

#[derive(Serialize)]
struct Report {
    user: String,
    role: Role,
    #[serde(flatten)]
    status: Status,
}

pub async fn show(client: &Client, output: Output) -> Result<()> {
    let (session, status) = tokio::try_join!(client.session(), client.status())?;
    output.show(&Report { user: session.user, role: session.role, status }, |page, report| {
        page.field("You", format!("{} ({})", report.user, report.role));
        describe(page, &report.status);
    })
}

pub async fn pause_all(client: &Client, output: Output, paused: bool) -> Result<()> {
    output.show(&client.pause_all(paused).await?, describe)
}

fn describe(page: &mut Page, status: &Status) {
    match status.workers_alive {
        0 => page.field("Workers", "none alive, so no plan can run"),
        alive => page.field("Workers", format!("{alive} alive")),
    }
    match &status.all_paused_by {
        Some(user) => page.field("Plans", format!("all paused by {user}, until `dlqw resume-all`")),
        None => page.field("Plans", "not paused"),
    }
}
