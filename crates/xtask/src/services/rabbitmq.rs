use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::sys::signal::Signal;
use tokio::net::TcpStream;
use tokio::process::Command;
use url::Url;

use super::certificates::Certificates;
use super::ports;
use crate::management::Management;
use crate::secret;
use crate::state_dir::StateDir;
use crate::supervisor::{Stop, Supervisor};

const ADMIN: &str = "admin";

/// These reach every Erlang VM, including the helpers that RabbitMQ starts as it boots.
const ERLANG_FLAGS: &str = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}";
/// The broker shares a few cores with its clients, so its schedulers are not pinned and do not spin.
const SCHEDULER_FLAGS: &str = "+stbt u +sbwt none +sbwtdcpu none +sbwtdio none";

pub struct Node<'a> {
    /// Names the Erlang node, its data folder and its log.
    pub name: &'a str,
    /// A conda prefix with `rabbitmq-server` installed.
    pub prefix: &'a Path,
    /// More lines for `rabbitmq.conf`.
    pub extra_config: &'a [&'a str],
}

pub struct RabbitMq {
    /// With the administrator's credentials, and no vhost.
    pub amqp_url: Url,
    pub management_url: Url,
    pub amqps_url: Url,
    pub management_tls_url: Url,
    pub ca_file: PathBuf,
}

struct Listeners {
    amqp: u16,
    amqps: u16,
    http: u16,
    https: u16,
}

pub async fn start(supervisor: &mut Supervisor, state: &StateDir, node: Node<'_>) -> Result<RabbitMq> {
    let home = state.data.join(node.name);
    let certificates = Certificates::generate(node.prefix, &home.join("tls")).await?;
    let listeners =
        Listeners { amqp: ports::free()?, amqps: ports::free()?, http: ports::free()?, https: ports::free()? };
    let password = secret::password();
    let config = config(&listeners, &certificates, &password) + &node.extra_config.join("\n") + "\n";
    secret::write_private(&home.join("rabbitmq.conf"), &config)?;
    secret::write_private(&home.join(".erlang.cookie"), &secret::password())?;
    fs::write(home.join("enabled_plugins"), "[rabbitmq_management].\n")?;

    let broker = RabbitMq {
        amqp_url: format!("amqp://{ADMIN}:{password}@127.0.0.1:{}", listeners.amqp).parse()?,
        management_url: format!("http://127.0.0.1:{}", listeners.http).parse()?,
        amqps_url: format!("amqps://localhost:{}", listeners.amqps).parse()?,
        management_tls_url: format!("https://localhost:{}", listeners.https).parse()?,
        ca_file: certificates.ca,
    };
    let epmd_port = start_epmd(supervisor, state, &node).await?;
    let management = Management::new(&broker.management_url, &broker.amqp_url)?;
    // The AMQP listeners are the last thing that a node starts.
    let is_ready = async || is_listening(listeners.amqps).await && management.get("overview").await.is_ok();
    let mut server = server_command(&node, &home, epmd_port)?;
    supervisor.start("RabbitMQ", &mut server, Stop::Leader(Signal::SIGTERM), state.log(node.name), is_ready).await?;
    Ok(broker)
}

/// Left to itself, Erlang would share the machine's port mapper, or start one as a daemon that outlives us.
async fn start_epmd(supervisor: &mut Supervisor, state: &StateDir, node: &Node<'_>) -> Result<u16> {
    let port = ports::free()?;
    let mut epmd = Command::new(node.prefix.join("bin/epmd"));
    epmd.args(["-address", "127.0.0.1", "-port", &port.to_string()]);
    let log = state.log(&format!("{}-epmd", node.name));
    supervisor.start("epmd", &mut epmd, Stop::Leader(Signal::SIGTERM), log, async || is_listening(port).await).await?;
    Ok(port)
}

fn server_command(node: &Node<'_>, home: &Path, epmd_port: u16) -> Result<Command> {
    let mut server = Command::new(node.prefix.join("lib/rabbitmq/sbin/rabbitmq-server"));
    // A cleared environment keeps out the settings of a developer's own RabbitMQ.
    server
        .current_dir(home)
        .env_clear()
        .env("PATH", format!("{}:{}", node.prefix.join("bin").display(), std::env::var("PATH")?))
        .env("LANG", "C.UTF-8")
        .env("HOME", home)
        .env("ERL_AFLAGS", ERLANG_FLAGS)
        .env("ERL_EPMD_ADDRESS", "127.0.0.1")
        .env("ERL_EPMD_PORT", epmd_port.to_string())
        .env("RABBITMQ_NODENAME", format!("{}@localhost", node.name))
        .env("RABBITMQ_DIST_PORT", ports::free()?.to_string())
        .env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", SCHEDULER_FLAGS)
        .env("RABBITMQ_CONFIG_FILE", home.join("rabbitmq.conf"))
        .env("RABBITMQ_ENABLED_PLUGINS_FILE", home.join("enabled_plugins"))
        .env("RABBITMQ_MNESIA_BASE", home.join("store"))
        .env("RABBITMQ_LOG_BASE", home)
        .env("RABBITMQ_PID_FILE", home.join("pid"));
    Ok(server)
}

fn config(listeners: &Listeners, certificates: &Certificates, password: &str) -> String {
    let Listeners { amqp, amqps, http, https } = listeners;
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

async fn is_listening(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok()
}
