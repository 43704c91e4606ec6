//! Leases plans through PostgreSQL and runs them. Any number of workers may share a database.

use dlqw_app::process::{self, Listen};

fn main() -> std::process::ExitCode {
    let listen = Listen { variable: "DLQW_WORKER_LISTEN", default: "127.0.0.1:8081" };
    process::main("dlqw-worker", listen, |app, probes| {
        Box::pin(async {
            app.start_worker().await.map_err(|problem| problem.message)?;
            Ok(probes)
        })
    })
}
