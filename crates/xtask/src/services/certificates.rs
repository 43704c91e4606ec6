use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::process::Command;

use crate::supervisor::output_of;

/// A private CA, and a server certificate for `localhost` alone: by 127.0.0.1 a test meets a name mismatch.
pub struct Certificates {
    pub ca: PathBuf,
    pub server: PathBuf,
    pub server_key: PathBuf,
}

impl Certificates {
    pub async fn generate(prefix: &Path, folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let issue = async |name: &str, subject: &str, options: &str| {
            let mut openssl = Command::new(prefix.join("bin/openssl"));
            openssl
                .current_dir(folder)
                .args("req -x509 -config /dev/null -newkey rsa:2048 -noenc -days 365".split(' '))
                .args(["-subj", subject, "-out", &format!("{name}.pem"), "-keyout", &format!("{name}.key")])
                .args(options.split(' '));
            output_of("openssl", &mut openssl).await
        };
        let as_ca = "-addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign";
        let as_server =
            "-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost -addext extendedKeyUsage=serverAuth";
        issue("ca", "/CN=DLQ Workbench development CA", as_ca).await?;
        issue("server", "/CN=localhost", as_server).await?;
        Ok(Self { ca: folder.join("ca.pem"), server: folder.join("server.pem"), server_key: folder.join("server.key") })
    }
}
