use std::fs;

use anyhow::Result;
use xtask::paths::Paths;
use xtask::services::for_tests;
use xtask::services::rabbitmq::Version;
use xtask::state_dir::StateDir;
use xtask::supervisor::Supervisor;
use xtask::{secret, shell};

pub async fn run(supervisor: &mut Supervisor, paths: &Paths, rabbitmq: Version) -> Result<()> {
    let name = if rabbitmq == Version::default() { "services".into() } else { format!("services-{rabbitmq}") };
    let state = StateDir::fresh(supervisor, paths, &name)?;
    let env_file = paths.dev.join(format!("{name}.env"));
    // Scripts take the file as the sign that the services are up, so a killed run's copy has to go too.
    let remove_env_file = {
        let env_file = env_file.clone();
        move || drop(fs::remove_file(&env_file))
    };
    remove_env_file();
    supervisor.after_stop(remove_env_file);

    let variables = for_tests::start(supervisor, paths, &state, rabbitmq).await?;
    let exports: String =
        variables.iter().map(|(name, value)| format!("export {name}={}\n", shell::quote(value))).collect();
    secret::write_private(&env_file, &exports)?;
    println!(
        "\nThe test services are running. Ctrl-C stops them. Logs are in {}. To use them:\n\n  source {}\n",
        state.logs.display(),
        shell::quote(&env_file.to_string_lossy())
    );
    supervisor.watch().await
}
