//! A RabbitMQ broker of one node or several.

mod version;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::process::Command;

pub use self::version::Version;
use super::certificates::Certificates;
use super::ports;
use crate::paths::Paths;
use crate::secret;
use crate::state_dir::StateDir;
use crate::supervisor::{Ready, Service, ServiceId, Signal, Stop, Supervisor, output_of};

const ADMIN: &str = "admin";

/// These reach every Erlang VM, including the helpers that RabbitMQ starts as it boots. The VMs share a few cores
/// with their clients, so their schedulers do not spin.
const ERLANG_FLAGS: &str =
    "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none";

pub struct Setup<'a> {
    /// Names its Erlang nodes, their data folders and their logs.
    pub name: &'a str,
    pub version: Version,
    pub nodes: usize,
    pub plugins: &'a [&'a str],
    /// More lines for `rabbitmq.conf`.
    pub config: &'a [&'a str],
}

impl Default for Setup<'_> {
    fn default() -> Self {
        Self { name: "rabbitmq", version: Version::default(), nodes: 1, plugins: &[], config: &[] }
    }
}

#[derive(Clone)]
pub struct Node {
    pub service: ServiceId,
    /// Its name among Erlang nodes, which the management API uses too.
    pub name: String,
    pub ports: Ports,
    pub ca_file: PathBuf,
    password: String,
    runtime: Runtime,
}

#[derive(Clone, Copy)]
pub struct Ports {
    pub amqp: u16,
    pub amqps: u16,
    pub http: u16,
    pub https: u16,
}

impl Node {
    /// With the administrator's credentials, and no vhost.
    pub fn amqp_url(&self) -> String {
        self.amqp_url_through(self.ports.amqp)
    }

    pub fn amqp_url_through(&self, port: u16) -> String {
        format!("amqp://{ADMIN}:{}@127.0.0.1:{port}", self.password)
    }

    pub fn management_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.ports.http)
    }

    pub fn login(&self) -> (&str, &str) {
        (ADMIN, &self.password)
    }

    pub async fn rabbitmqctl(&self, arguments: &[&str]) -> Result<String> {
        output_of("rabbitmqctl", self.runtime.command("rabbitmqctl").args(arguments)).await
    }
}

/// Starts a broker of one node.
pub async fn start(supervisor: &mut Supervisor, paths: &Paths, state: &StateDir, setup: Setup<'_>) -> Result<Node> {
    let node = launch(supervisor, paths, state, Setup { nodes: 1, ..setup }).await?.remove(0);
    supervisor.await_ready(node.service).await?;
    Ok(node)
}

/// Returns while the nodes are still booting.
pub async fn launch(
    supervisor: &mut Supervisor,
    paths: &Paths,
    state: &StateDir,
    setup: Setup<'_>,
) -> Result<Vec<Node>> {
    let prefix = setup.version.prefix(supervisor, paths).await?;
    let certificates = Certificates::generate(&paths.toolchain, &state.data.join(setup.name).join("tls")).await?;
    let epmd_port = start_epmd(supervisor, &prefix, state.log(&format!("{}-epmd", setup.name))).await?;
    let (password, cookie) = (secret::password(), secret::password());
    let names: Vec<_> = match setup.nodes {
        1 => vec![setup.name.to_owned()],
        count => (1..=count).map(|number| format!("{}-{number}", setup.name)).collect(),
    };
    let plugins = [&["rabbitmq_management"], setup.plugins].concat().join(", ");

    let mut nodes = Vec::new();
    for name in &names {
        let home = state.data.join(name);
        let ports = Ports { amqp: ports::free()?, amqps: ports::free()?, http: ports::free()?, https: ports::free()? };
        let config = [config(ports, &certificates, &password), peers(&names), setup.config.join("\n")];
        fs::create_dir_all(&home)?;
        secret::write_private(&home.join("rabbitmq.conf"), &(config.concat() + "\n"))?;
        secret::write_private(&home.join(".erlang.cookie"), &cookie)?;
        fs::write(home.join("enabled_plugins"), format!("[{plugins}].\n"))?;

        let runtime = Runtime::new(&prefix, &home, name, epmd_port)?;
        let title = match setup.nodes {
            1 => format!("RabbitMQ {}", setup.version),
            _ => format!("RabbitMQ {} node {name}", setup.version),
        };
        let (stop, ready) = (Stop::Leader(Signal::SIGTERM), Ready::Logged("Server startup complete"));
        let server = Service::new(&title, runtime.command("rabbitmq-server"), stop, ready, state.log(name));
        let (ca_file, password) = (certificates.ca.clone(), password.clone());
        let service = supervisor.launch(server)?;
        nodes.push(Node { service, name: format!("{name}@localhost"), ports, ca_file, password, runtime });
    }
    Ok(nodes)
}

/// Left to itself, Erlang would share the machine's port mapper, or start one as a daemon that outlives us.
async fn start_epmd(supervisor: &mut Supervisor, prefix: &Path, log: PathBuf) -> Result<u16> {
    let port = ports::free()?;
    let mut epmd = Command::new(prefix.join("bin/epmd"));
    epmd.args(["-address", "127.0.0.1", "-port", &port.to_string()]);
    supervisor.start(Service::new("epmd", epmd, Stop::Leader(Signal::SIGTERM), Ready::Listening(port), log)).await?;
    Ok(port)
}

/// Where one node's programs run, and with which variables.
#[derive(Clone)]
struct Runtime {
    sbin: PathBuf,
    home: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl Runtime {
    fn new(prefix: &Path, home: &Path, name: &str, epmd_port: u16) -> Result<Self> {
        let ctl_port = ports::free()?.to_string();
        let variables = vec![
            ("PATH", format!("{}:{}", prefix.join("bin").display(), std::env::var("PATH")?).into()),
            ("LANG", "C.UTF-8".into()),
            ("HOME", home.into()),
            ("ERL_AFLAGS", ERLANG_FLAGS.into()),
            ("ERL_EPMD_ADDRESS", "127.0.0.1".into()),
            ("ERL_EPMD_PORT", epmd_port.to_string().into()),
            ("RABBITMQ_NODENAME", format!("{name}@localhost").into()),
            ("RABBITMQ_DIST_PORT", ports::free()?.to_string().into()),
            ("RABBITMQ_CTL_DIST_PORT_MIN", ctl_port.as_str().into()),
            ("RABBITMQ_CTL_DIST_PORT_MAX", ctl_port.as_str().into()),
            // By default each node would pin its schedulers to the same cores.
            ("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "+stbt u".into()),
            ("RABBITMQ_CONFIG_FILE", home.join("rabbitmq.conf").into()),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", home.join("enabled_plugins").into()),
            ("RABBITMQ_MNESIA_BASE", home.join("store").into()),
            ("RABBITMQ_LOG_BASE", home.into()),
            ("RABBITMQ_PID_FILE", home.join("pid").into()),
        ];
        Ok(Self { sbin: prefix.join("lib/rabbitmq/sbin"), home: home.to_owned(), variables })
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.sbin.join(program));
        // A cleared environment keeps out the settings of a developer's own RabbitMQ.
        command.current_dir(&self.home).env_clear().envs(self.variables.clone());
        command
    }
}

fn config(ports: Ports, certificates: &Certificates, password: &str) -> String {
    let Ports { amqp, amqps, http, https } = ports;
    let [ca, server, key] = [&certificates.ca, &certificates.server, &certificates.server_key].map(|it| it.display());
    format!(
        "default_user = {ADMIN}
default_pass = {password}
log.console = true
log.console.use_colors = off
log.file = false
listeners.tcp.1 = 127.0.0.1:{amqp}
listeners.ssl.1 = 127.0.0.1:{amqps}
ssl_options.cacertfile = {ca}
ssl_options.certfile = {server}
ssl_options.keyfile = {key}
ssl_options.verify = verify_none
ssl_options.fail_if_no_peer_cert = false
management.tcp.ip = 127.0.0.1
management.tcp.port = {http}
management.ssl.ip = 127.0.0.1
management.ssl.port = {https}
management.ssl.cacertfile = {ca}
management.ssl.certfile = {server}
management.ssl.keyfile = {key}
"
    )
}

fn peers(names: &[String]) -> String {
    if names.len() == 1 {
        return String::new();
    }
    let line = |(number, name)| format!("cluster_formation.classic_config.nodes.{number} = {name}@localhost\n");
    let nodes: String = (1..).zip(names).map(line).collect();
    format!("cluster_formation.peer_discovery_backend = classic_config\n{nodes}")
}
