use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::process::Command;
use xtask::services::workbench::ADMIN;
use xtask::supervisor::output_of;

use crate::product::Rig;

/// The admin, at work with `dlqw`.
pub struct CommandLine {
    program: PathBuf,
    url: String,
    token: String,
}

impl Rig {
    pub async fn command_line(&self) -> Result<CommandLine> {
        let token = self.console.client.login(ADMIN, &self.workbench.admin_password).await?.secret;
        Ok(CommandLine { program: self.workbench.cli.clone(), url: self.workbench.url.clone(), token })
    }
}

impl CommandLine {
    /// Runs a command of words that need no quoting, and returns its JSON.
    pub async fn run(&self, line: String) -> Result<Value> {
        let mut dlqw = Command::new(&self.program);
        dlqw.args(line.split(' ')).arg("--json").env_clear().env("DLQW_URL", &self.url).env("DLQW_TOKEN", &self.token);
        Ok(output_of("dlqw", &mut dlqw).await?.parse()?)
    }

    /// Creates a plan from these arguments, dry-runs and approves it, and waits for its end.
    pub async fn carry_out(&self, plan: &str, count: usize) -> Result<()> {
        let draft = self.run(format!("plan create {plan}")).await?;
        let id = draft["id"].as_str().context("a plan has an id")?;
        self.run(format!("plan dry-run {id}")).await?;
        self.run(format!("plan approve {id} --count {count}")).await?;
        self.run(format!("plan run {id} --wait")).await.map(drop)
    }
}
