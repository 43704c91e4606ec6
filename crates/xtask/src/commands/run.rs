use anyhow::Result;

use super::build;
use crate::paths::Paths;
use crate::services::workbench::Workbench;
use crate::state_dir::StateDir;
use crate::supervisor::Supervisor;

pub async fn run(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    let state = StateDir::kept(supervisor, paths, "run")?;
    build::run(supervisor, paths).await?;
    let workbench = Workbench::start(supervisor, paths, &state).await?;
    workbench.print_welcome(&["connection add NAME --amqp amqp://USER@HOST/VHOST --management http://HOST:15672"]);
    supervisor.watch().await
}
