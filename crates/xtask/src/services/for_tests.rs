use anyhow::Result;
use url::Url;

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
) -> Result<Vec<(&'static str, String)>> {
    let prefix = &paths.toolchain;
    let database_url = postgres::start(supervisor, prefix, state, &["fsync=off", "full_page_writes=off"]).await?;
    let node = rabbitmq::Node { name: "rabbitmq", prefix, extra_config: &["collect_statistics_interval = 500"] };
    let broker = rabbitmq::start(supervisor, state, node).await?;
    let without_path = |url: &Url| url.as_str().trim_end_matches('/').to_owned();
    Ok(vec![
        ("DLQW_TEST_DATABASE_URL", database_url),
        (AMQP_URL, without_path(&broker.amqp_url)),
        (MANAGEMENT_URL, without_path(&broker.management_url)),
        ("DLQW_TEST_AMQPS_URL", without_path(&broker.amqps_url)),
        ("DLQW_TEST_MANAGEMENT_TLS_URL", without_path(&broker.management_tls_url)),
        ("DLQW_TEST_CA_FILE", broker.ca_file.display().to_string()),
        ("DLQW_TEST_BIN_DIR", paths.debug_binaries.display().to_string()),
        ("DLQW_TEST_GECKODRIVER", prefix.join("bin/geckodriver").display().to_string()),
        ("DLQW_TEST_FIREFOX", firefox::write_launcher(prefix, state)?.display().to_string()),
    ])
}
