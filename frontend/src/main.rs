//! The web console. It knows the server only through `dlqw-api`.

mod api;
mod format;
mod pages;
mod preferences;
mod remote;
mod route;
mod scroll;
mod session;
mod shell;
mod ui;

fn main() {
    // After a panic nothing on the page updates, and a frozen replay must not pass for a live one.
    std::panic::set_hook(Box::new(|panic| {
        if let Some(body) = leptos::prelude::document().body() {
            body.set_class_name("crashed");
            body.set_text_content(Some(&format!(
                "The console has stopped. Reload the page; running plans are not affected. ({panic})"
            )));
        }
    }));
    leptos::mount::mount_to_body(shell::App);
}
