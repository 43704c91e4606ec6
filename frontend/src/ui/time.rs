use std::{sync::LazyLock, time::Duration};

use chrono::Utc;
use dlqw_domain::DateTime;
use leptos::prelude::*;

use crate::format;

static CLOCK: LazyLock<ArcTrigger> = LazyLock::new(|| {
    set_interval(|| CLOCK.notify(), Duration::from_secs(10));
    ArcTrigger::new()
});

/// `5 min ago`, kept up to date.
pub fn ago(time: DateTime) -> AnyView {
    time_element(time, |time| {
        CLOCK.track();
        format::relative(time, Utc::now())
    })
}

pub fn stamp(time: DateTime) -> AnyView {
    time_element(time, format::stamp)
}

fn time_element(time: DateTime, text: fn(DateTime) -> String) -> AnyView {
    view! {
        <time datetime=format::iso(time) title=format::both_zones(time)>
            {move || text(time)}
        </time>
    }
    .into_any()
}
