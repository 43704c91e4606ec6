use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use crate::{AppBuilder, die_with_test, node_modules};

/// The `oidc-provider` package. A login is `subject:name:group,group`, from the header `x-login` of the browser.
pub struct IdentityProvider {
    process: Child,
    issuer: String,
    public_url: String,
}

impl IdentityProvider {
    /// The script's variables are `LOGIN`, for a browser without that header, and `CLAIMS_IN`.
    pub fn start(public_url: &str, variables: &[(&str, &str)]) -> Self {
        let mut node = Command::new("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/identity_provider.js")).env("NODE_PATH", node_modules());
        node.env("REDIRECT_URL", format!("{public_url}/api/v1/sso/callback")).envs(variables.iter().copied());
        let mut process = die_with_test(&mut node).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let issuer = lines.find_map(|line| Some(line.unwrap().strip_prefix("issuer ")?.to_owned()));
        Self { process, issuer: issuer.unwrap(), public_url: public_url.into() }
    }

    /// The group `platform` is of admins, `payments` and `on-call` of operators, and `staff` of viewers.
    pub fn configure(&self, app: AppBuilder) -> AppBuilder {
        app.set("DLQW_PUBLIC_URL", &self.public_url)
            .set("DLQW_OIDC_ISSUER", &self.issuer)
            .set("DLQW_OIDC_CLIENT_ID", "workbench")
            .set("DLQW_OIDC_CLIENT_SECRET", "client-s3cret")
            .set("DLQW_OIDC_ADMIN_GROUPS", "platform")
            .set("DLQW_OIDC_OPERATOR_GROUPS", "payments; on-call")
            .set("DLQW_OIDC_VIEWER_GROUPS", "staff")
    }
}

impl Drop for IdentityProvider {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
