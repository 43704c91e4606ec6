use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::{harmless, note};

/// A bar on standard error, drawn only on a terminal, and cleared when dropped.
pub struct Progress {
    bar: ProgressBar,
    waiting_for: Option<String>,
}

impl Progress {
    pub fn new(activity: &'static str) -> Self {
        let bar = ProgressBar::no_length().with_style(style("{spinner} {prefix} {elapsed} {wide_msg}"));
        let bar = bar.with_prefix(activity).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self { bar, waiting_for: None }
    }

    pub fn update(&mut self, done: u64, total: Option<u64>, waiting_for: Option<&str>) {
        if let Some(total) = total {
            if self.bar.length().is_none() {
                self.bar.set_style(style("{spinner} {prefix} {bar:24} {human_pos}/{human_len} {elapsed} {wide_msg}"));
            }
            self.bar.set_length(total);
        }
        self.bar.set_position(done);
        if self.waiting_for.as_deref() != waiting_for {
            self.waiting_for = waiting_for.map(String::from);
            let message = waiting_for.map(|what| format!("Waiting: {what}")).unwrap_or_default();
            self.bar.set_message(harmless(&message));
            // A script's log should also say why nothing moves.
            if self.bar.is_hidden() && waiting_for.is_some() {
                note(&message);
            }
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("our templates are valid")
}
