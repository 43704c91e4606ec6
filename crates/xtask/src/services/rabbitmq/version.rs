use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use tokio::process::Command;

use crate::paths::Paths;
use crate::supervisor::Supervisor;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Version {
    #[default]
    #[value(name = "4.2")]
    V4_2,
    #[value(name = "3.13")]
    V3_13,
    #[value(name = "3.10")]
    V3_10,
}

impl Version {
    /// The conda prefix that holds this version, which is installed on first use.
    pub(super) async fn prefix(self, supervisor: &mut Supervisor, paths: &Paths) -> Result<PathBuf> {
        let release = match self {
            Self::V4_2 => return Ok(paths.toolchain.clone()),
            Self::V3_13 => "3.13.7",
            Self::V3_10 => "3.10.8",
        };
        let mut provide = Command::new(paths.root.join("dev"));
        supervisor.run(&format!("installing RabbitMQ {release}"), provide.args(["provide-rabbitmq", release])).await?;
        Ok(paths.toolchain.join(format!("envs/rabbitmq-{release}")))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().expect("none is skipped").get_name())
    }
}
