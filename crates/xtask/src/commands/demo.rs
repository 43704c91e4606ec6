use anyhow::Result;

use super::build;
use crate::paths::Paths;
use crate::progress;
use crate::services::rabbitmq;
use crate::services::workbench::Workbench;
use crate::shop::Shop;
use crate::state_dir::StateDir;
use crate::supervisor::Supervisor;

pub async fn run(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    let state = StateDir::fresh(supervisor, paths, "demo")?;
    build::run(supervisor, paths).await?;
    let node = rabbitmq::Node { name: "rabbitmq", prefix: &paths.toolchain, extra_config: &[] };
    let broker = rabbitmq::start(supervisor, &state, node).await?;
    let shop = Shop::open(&broker.amqp_url, &broker.management_url).await?;
    let workbench = Workbench::start(supervisor, paths, &state).await?;
    workbench.add_connection("shop", &shop.amqp_url, &broker.management_url).await?;
    workbench.print_welcome(&["queues shop", "inspect shop payments.dlq"]);

    tokio::select! {
        outcome = supervisor.watch() => return outcome,
        // The dead letters are still there to work on without the shop.
        Err(error) = shop.trade() => progress(format_args!("The shop has closed: {error:#}")),
    }
    supervisor.watch().await
}
