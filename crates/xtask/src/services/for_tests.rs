use anyhow::Result;

use super::rabbitmq::{Setup, Version};
use super::{firefox, postgres, rabbitmq};
use crate::paths::Paths;
use crate::state_dir::StateDir;
use crate::supervisor::Supervisor;

pub const AMQP_URL: &str = "DLQW_TEST_AMQP_URL";
pub const MANAGEMENT_URL: &str = "DLQW_TEST_MANAGEMENT_URL";

/// Starts what the tests need, and returns the environment variables that lead them to it.
pub async fn start(
    supervisor: &mut Supervisor,
    paths: &Paths,
    state: &StateDir,
    version: Version,
) -> Result<Vec<(&'static str, String)>> {
    let prefix = &paths.toolchain;
    let database = postgres::start(supervisor, prefix, state, postgres::THROWAWAY).await?;
    let setup = Setup { version, config: &["collect_statistics_interval = 500"], ..Setup::default() };
    let broker = rabbitmq::start(supervisor, paths, state, setup).await?;
    Ok(vec![
        ("DLQW_TEST_DATABASE_URL", database.url()),
        (AMQP_URL, broker.amqp_url()),
        (MANAGEMENT_URL, broker.management_url()),
        ("DLQW_TEST_AMQPS_URL", format!("amqps://localhost:{}", broker.ports.amqps)),
        ("DLQW_TEST_MANAGEMENT_TLS_URL", format!("https://localhost:{}", broker.ports.https)),
        ("DLQW_TEST_CA_FILE", broker.ca_file.display().to_string()),
        ("DLQW_TEST_BIN_DIR", paths.debug_binaries.display().to_string()),
        ("DLQW_TEST_GECKODRIVER", prefix.join("bin/geckodriver").display().to_string()),
        ("DLQW_TEST_FIREFOX", firefox::write_launcher(prefix, state)?.display().to_string()),
    ])
}
