//! What the binaries can do instead of serving, for whoever has their settings.

use std::{
    io::IsTerminal,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    text::thousands,
};
use dlqw_store::Link;

use super::{Config, Listen, config::master_key, open};
use crate::{App, actor::SYSTEM, outbound};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Exit with 0 if the process that runs with these settings is ready
    Health,
    /// Set a user's password, read from standard input, and end their sign-ins and tokens
    ResetPassword {
        name: String,
        /// Also make the user an enabled admin, creating them if need be
        #[arg(long)]
        admin: bool,
    },
    /// Check the audit trail's hash chain, and print its head
    VerifyAudit {
        /// A head that was printed earlier, which the chain must still pass through
        #[arg(long, value_name = "POSITION:HASH", value_parser = link)]
        expect: Option<Link>,
    },
    /// Wrap the data keys with DLQW_NEW_MASTER_KEY in place of DLQW_MASTER_KEY
    RotateKey,
}

fn link(text: &str) -> Result<Link, &'static str> {
    let parts = text.trim().split_once(':').filter(|(_, hash)| hash.len() == 64);
    let link = parts.and_then(|(at, hash)| Some(Link { position: at.parse().ok()?, hash: hash.to_lowercase() }));
    link.ok_or("expected a head as verify-audit prints it: a number, a colon and 64 hex digits")
}

impl Command {
    /// Gives what to print.
    pub(super) async fn run(self, listen: Listen) -> Result<String, String> {
        let app = async || {
            let (config, database, master_key) = Config::from_env(listen)?;
            Ok::<_, String>((App::new(open(database, &master_key).await?, config), master_key))
        };
        match self {
            Self::Health => health(listen.address()?).await,
            Self::ResetPassword { name, admin } => {
                let (app, _) = app().await?;
                app.recover_user(&name, password()?, admin).await.map_err(|problem| problem.message)?;
                Ok(format!("{name} has the new password."))
            }
            Self::VerifyAudit { expect } => verify_audit(&app().await?.0, expect).await,
            Self::RotateKey => {
                let (new, (app, old)) = (master_key("DLQW_NEW_MASTER_KEY")?, app().await?);
                let rotation = async {
                    let mut change = app.store.begin().await?;
                    change.rewrap_keys(&old, &new).await?;
                    change.commit(AuditEvent::new(SYSTEM, AuditAction::MasterKeyRotated)).await
                };
                rotation.await.map_err(|error| error.to_string())?;
                Ok("Done. Set DLQW_MASTER_KEY to the new key before any server or worker next starts.".into())
            }
        }
    }
}

fn password() -> Result<String, String> {
    let read = match std::io::stdin().is_terminal() {
        true => rpassword::prompt_password("New password: "),
        false => std::io::read_to_string(std::io::stdin()),
    };
    Ok(read.map_err(|error| format!("Cannot read the password: {error}."))?.trim_end_matches(['\r', '\n']).into())
}

async fn health(mut address: SocketAddr) -> Result<String, String> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let url = format!("http://{address}/health/ready");
    let asked = async { Ok::<_, outbound::Fault>(outbound::client(&url)?.get(&url).send().await?.status()) };
    match asked.await.map_err(|fault| format!("{url} could not be reached: {fault}."))? {
        status if status.is_success() => Ok("ok".into()),
        status => Err(format!("{url} answered {status}.")),
    }
}

async fn verify_audit(app: &App, expect: Option<Link>) -> Result<String, String> {
    let verdict = app.store.verify_audit().await.map_err(|error| error.to_string())?;
    let (start, head) = verdict.map_err(|fault| fault.to_string())?;
    if let Some(expected) = expect.filter(|expected| *expected != start) {
        let position = expected.position;
        if position < start.position {
            return Err(format!("The trail was pruned through position {}, past {position}.", start.position));
        }
        if app.store.audit_link(position).await.map_err(|error| error.to_string())? != Some(expected) {
            return Err(format!(
                "The chain no longer passes through that head: it was rewritten or cut, by {position}."
            ));
        }
    }
    let count = thousands((head.position - start.position) as u64);
    Ok(format!("The chain is whole. Entries: {count}. Head: {}:{}", head.position, head.hash))
}
