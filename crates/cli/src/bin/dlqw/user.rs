use anyhow::{Context, Result};
use clap::Subcommand;
use dlqw_api::{Access, NewUser, User};
use dlqw_cli::Client;
use dlqw_domain::role::Role;
use serde_json::json;

use crate::{
    output::{Output, Page},
    password::PasswordSource,
    values::{show_time, word},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the users
    List,
    /// Add a user
    #[command(after_help = "Example:\n  dlqw user add on-call --role operator --connection shop")]
    Add {
        name: String,
        /// viewer, operator or admin
        #[arg(long, value_parser = word(Role::ALL))]
        role: Role,
        /// Let them see only this connection. Repeatable
        #[arg(long = "connection", value_name = "NAME", value_delimiter = ',')]
        connections: Option<Vec<String>>,
        #[command(flatten)]
        password: PasswordSource,
    },
    /// Change a user's role or connections, at once
    #[command(after_help = "Example:\n  dlqw user edit on-call --role viewer --all-connections")]
    Edit {
        name: String,
        /// viewer, operator or admin
        #[arg(long, value_parser = word(Role::ALL), required_unless_present_any = ["connections", "all_connections"])]
        role: Option<Role>,
        /// Let them see only this connection. Repeatable
        #[arg(long = "connection", value_name = "NAME", value_delimiter = ',')]
        connections: Option<Vec<String>>,
        /// Let them see every connection
        #[arg(long, conflicts_with = "connections")]
        all_connections: bool,
    },
    /// End a user's sign-ins, revoke their tokens, and keep them out
    Disable { name: String },
    /// Let a disabled user sign in again
    Enable { name: String },
    /// Give a user a new password, end their sign-ins and revoke their tokens
    ResetPassword {
        name: String,
        #[command(flatten)]
        password: PasswordSource,
    },
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let user = match self {
            Self::List => return output.show(&client.users().await?, |page, users| describe(page, users)),
            Self::Add { name, role, connections, password } => {
                client.create_user(&NewUser { name, password: password.read_new()?, role, connections }).await?
            }
            Self::Edit { name, role, connections, all_connections } => {
                let edited = |old: Access| Access {
                    role: role.unwrap_or(old.role),
                    connections: connections.or(old.connections.filter(|_| !all_connections)),
                    ..old
                };
                change(client, &name, edited).await?
            }
            Self::Disable { name } => change(client, &name, |old| Access { disabled: true, ..old }).await?,
            Self::Enable { name } => change(client, &name, |old| Access { disabled: false, ..old }).await?,
            Self::ResetPassword { name, password } => {
                client.reset_password(&name, &password.read_new()?).await?;
                return output
                    .show(&json!({"reset": name}), |page, _| page.line(format!("{name} has the new password.")));
            }
        };
        output.show(&user, |page, user| describe(page, std::slice::from_ref(user)))
    }
}

async fn change(client: &Client, name: &str, edit: impl FnOnce(Access) -> Access) -> Result<User> {
    let found = client.users().await?.into_iter().find(|user| user.name == name.trim().to_lowercase());
    let User { name, role, connections, disabled, .. } = found.with_context(|| format!("there is no user {name}"))?;
    Ok(client.set_access(&name, &edit(Access { role, connections, disabled })).await?)
}

fn describe(page: &mut Page, users: &[User]) {
    let row = |user: &User| {
        let connections = match user.connections.as_deref() {
            None => "(all)".into(),
            Some([]) => "(none)".into(),
            Some(names) => names.join(", "),
        };
        let sign_in = match user {
            User { disabled: true, .. } => "disabled",
            User { sso: true, .. } => "single sign-on",
            _ => "password",
        };
        [user.name.clone(), user.role.to_string(), connections, sign_in.into(), show_time(user.created_at)]
    };
    page.table(&["NAME", "ROLE", "CONNECTIONS", "SIGN-IN", "ADDED"], users.iter().map(row), "There are no users.");
}
