use std::env;

use anyhow::{Context, Result};
use url::Url;

use crate::services::for_tests::{AMQP_URL, MANAGEMENT_URL};
use crate::shop::{Shop, VHOST};

pub async fn run() -> Result<()> {
    let shop = Shop::open(&url_from_env(AMQP_URL)?, &url_from_env(MANAGEMENT_URL)?).await?;
    println!("\nThe shop is trading in the vhost `{VHOST}`. Ctrl-C stops it.");
    shop.trade().await
}

fn url_from_env(name: &str) -> Result<Url> {
    let hint = || format!("{name} is not set; start ./dev services, then `source .dev/services.env`");
    env::var(name).with_context(hint)?.parse().with_context(|| format!("{name} is not a URL"))
}
