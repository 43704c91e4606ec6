//! The main job, with binaries that are far from their checkout and its toolchain.

use anyhow::{Context, Result, ensure};
use dlqw_lab::events::Event;
use dlqw_lab::product::{Place, Rig};
use serde_json::json;
use tokio::process::Command;
use xtask::release::PRODUCT;
use xtask::supervisor::{Supervisor, output_of};

const MESSAGES: usize = 50;

pub async fn run(supervisor: &mut Supervisor, place: &Place) -> Result<()> {
    for binary in PRODUCT {
        let mut ldd = Command::new("ldd");
        let libraries = output_of("ldd", ldd.arg(place.binaries.join(binary)).env_remove("LD_LIBRARY_PATH")).await?;
        let is_foreign = libraries.contains("not found") || libraries.contains(".dev/toolchain");
        ensure!(!is_foreign, "{binary} needs more than the system's libraries:\n{libraries}");
    }
    let rig = Rig::start(supervisor, place, Default::default()).await?;
    rig.workbench.start_worker(supervisor, "dlqw-worker", &[]).await?;
    check_console(&rig.workbench.url).await?;

    let route = rig.broker.declare("orders", json!({ "x-queue-type": "quorum" })).await?;
    rig.broker.dead_letter(&route, (0..MESSAGES).map(|_| Event::order_created().into_letter())).await?;
    let dlqw = rig.command_line().await?;
    dlqw.carry_out(&format!("replay {} {}", rig.console.connection, route.dlq), MESSAGES).await?;
    let depths = (rig.broker.depth(&route.dlq).await?, rig.broker.depth(&route.origin).await?);
    ensure!(depths == (0, MESSAGES), "after a replay of {MESSAGES}, the source and the target hold {depths:?}");
    rig.broker.close().await
}

async fn check_console(url: &str) -> Result<()> {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let get = async |path: &str| http.get(format!("{url}/{path}")).send().await?.error_for_status();
    let link = |text: String, name: &str| {
        let link = text.split('"').find(|word| word.contains(name)).context("the server has no console")?;
        anyhow::Ok(format!("assets/{}", link.rsplit('/').next().unwrap_or_default()))
    };
    let script = link(get("").await?.text().await?, "start-")?;
    let wasm = link(get(&script).await?.text().await?, ".wasm")?;
    ensure!(get(&wasm).await?.bytes().await?.starts_with(b"\0asm"), "{wasm} is not WebAssembly");
    Ok(())
}
