//! A message's path of deaths and replays, oldest first.

use dlqw_api::{Inspection, MessageView};
use dlqw_domain::DateTime;
use leptos::prelude::*;
use serde_json::Value;

use crate::{
    format::{counted, thousands},
    route::Route,
    ui::*,
};

fn stop(tone: Tone, what: AnyView, time: Option<DateTime>) -> AnyView {
    view! {
        <li class=tone.class("stop")>
            <span>{what}</span>
            <small>{time.map(stamp)}</small>
        </li>
    }
    .into_any()
}

fn in_queue(how: &str, queue: &str, rest: String) -> AnyView {
    view! {
        {format!("{how} ")}
        <code>{queue.to_owned()}</code>
        {rest}
    }
    .into_any()
}

/// One entry of the `x-death` header.
fn death(death: &Value) -> AnyView {
    let text = |name: &str| death[name].as_str().unwrap_or("?");
    let how = match text("reason") {
        "rejected" => "Rejected in".into(),
        "expired" => "Expired in".into(),
        "maxlen" => "Pushed out of".into(),
        "delivery_limit" => "Reached the delivery limit of".into(),
        other => format!("{other} in"),
    };
    let time = text("time").parse().ok().or_else(|| DateTime::from_timestamp(death["time"].as_i64()?, 0));
    let repeats = death["count"].as_u64().filter(|count| *count > 1);
    let repeats = repeats.map(|count| format!(", {} times", thousands(count))).unwrap_or_default();
    stop(Tone::Bad, in_queue(&how, text("queue"), repeats), time)
}

pub fn journey(message: &MessageView, inspection: &Inspection) -> Option<AnyView> {
    let headers: Value = serde_json::from_str(message.headers.as_deref()?.get()).ok()?;
    let mut stops: Vec<_> = headers["x-death"].as_array().into_iter().flatten().rev().map(death).collect();
    let failure = |how: &str| {
        let tries = message.framework_attempts.map(|tries| format!(", after {}", counted(tries.into(), "attempt")));
        let origin = message.origin.as_deref()?;
        Some(stop(Tone::Bad, in_queue(how, origin, tries.unwrap_or_default()), message.failed_at))
    };
    if message.attempts > 0 {
        let times = format!("Replayed {}", counted(message.attempts.into(), "time"));
        let plan = message.replayed_by.clone().map(|plan| (", last by ", link(&Route::Plan(plan), "this plan")));
        stops.push(stop(Tone::Info, (times, plan).into_any(), None));
        stops.extend(failure("Failed again in"));
    } else if stops.is_empty() {
        stops.extend(failure("Failed in"));
    }
    if stops.is_empty() {
        return None;
    }
    let rests = inspection.shelf.map_or("Found in".into(), |shelf| format!("In the vault, {shelf} from"));
    stops.push(stop(Tone::Neutral, in_queue(&rests, &inspection.queue, String::new()), None));
    let section = view! {
        <section class="part">
            <header>
                <h3>"Path"</h3>
            </header>
            <ol class="journey">{stops}</ol>
        </section>
    };
    Some(section.into_any())
}
