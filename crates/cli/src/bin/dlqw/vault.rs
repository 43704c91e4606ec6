use anyhow::Result;
use dlqw_cli::Client;
use dlqw_domain::text::thousands;

use crate::{
    output::{Output, or_dash},
    values::show_time,
};

pub async fn show(client: &Client, output: Output) -> Result<()> {
    output.show(&client.vault().await?, |page, vault| {
        if !vault.enabled {
            page.line("The vault is switched off: nothing can be parked, and a discard is final.");
        }
        let rows = vault.holdings.iter().map(|it| {
            let names = [&it.connection, &it.queue, it.shelf.as_str(), it.reason.as_str()].map(String::from);
            let times = [show_time(it.latest_at), or_dash(it.erase_at.map(show_time))];
            names.into_iter().chain([it.count, it.uncertain].map(thousands)).chain(times)
        });
        let headings = ["CONNECTION", "QUEUE", "SHELF", "REASON", ">COUNT", ">UNCERTAIN", "LATEST", "ERASED FROM"];
        page.table(&headings, rows, "The vault is empty.");
    })
}
