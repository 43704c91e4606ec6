use chrono::TimeDelta;
use dlqw_api::Timeline;
use dlqw_domain::DateTime;
use leptos::{ev, prelude::*};

use super::{
    Snapshot,
    filters::{SINCE, UNTIL},
};
use crate::{
    format::{self, duration, messages, thousands},
    route,
    ui::*,
};

/// A sparkline is at least this many buckets wide, so that its bars stay slim.
const NARROWEST: usize = 12;

fn start_of(timeline: &Timeline, bucket: usize) -> DateTime {
    timeline.start + TimeDelta::seconds(timeline.step_seconds as i64 * bucket as i64)
}

/// Bar heights in percent. A bucket with anything in it stays visible.
fn heights(counts: &[u64]) -> impl Iterator<Item = u64> {
    let tallest = counts.iter().copied().max().unwrap_or(0).max(1);
    counts.iter().map(move |&count| if count == 0 { 0 } else { (count * 100 / tallest).max(4) })
}

pub fn sparkline(counts: &[u64]) -> AnyView {
    let bars: String =
        heights(counts).enumerate().map(|(x, height)| format!("M{x} 100v-{height}h.7v{height}z")).collect();
    let view_box = format!("0 0 {} 100", counts.len().max(NARROWEST));
    view! {
        <svg class="sparkline" viewBox=view_box preserveAspectRatio="none" aria-hidden="true">
            <path d=bars />
        </svg>
    }
    .into_any()
}

/// Dragging over it sets the time range, which the toolbar also offers to the keyboard.
#[component]
pub fn TimelineCard(snapshot: Snapshot) -> impl IntoView {
    let timeline = Memo::new(move |_| snapshot.summary.map(|summary| summary.timeline.clone()).flatten());
    let drag = RwSignal::new(None::<(usize, usize)>);
    let dragged = move || drag.get().map(|(from, to)| from.min(to)..=from.max(to));
    let release = window_event_listener(ev::pointerup, move |_| {
        if let (Some(buckets), Some(timeline)) = (dragged(), timeline.get()) {
            let edge = |bucket| format::iso(start_of(&timeline, bucket));
            drag.set(None);
            route::refilter(|filters| {
                filters.with(SINCE, &edge(*buckets.start())).with(UNTIL, &edge(buckets.end() + 1))
            });
        }
    });
    on_cleanup(|| release.remove());

    move || {
        let timeline = timeline.get()?;
        let column = |(bucket, height): (usize, u64)| {
            view! {
                <span
                    title=format!(
                        "{} from {}",
                        messages(timeline.counts[bucket]),
                        format::stamp(start_of(&timeline, bucket)),
                    )
                    class:dragged=move || dragged().is_some_and(|buckets| buckets.contains(&bucket))
                    on:pointerdown=move |press| drag.set((press.button() == 0).then_some((bucket, bucket)))
                    on:pointerenter=move |_| drag.update(|drag| *drag = drag.map(|(from, _)| (from, bucket)))
                    on:pointercancel=move |_| drag.set(None)
                >
                    <i style:height=format!("{height}%") />
                </span>
            }
        };
        let peak = thousands(timeline.counts.iter().copied().max().unwrap_or(0));
        let undated = (timeline.undated > 0).then(|| format!(" · {} undated", thousands(timeline.undated)));
        Some(view! {
            <section class="card timeline" aria-label="Failures over time">
                <div class="columns">{heights(&timeline.counts).enumerate().map(column).collect_view()}</div>
                <div class="axis">
                    {stamp(timeline.start)}
                    <span class="wide">
                        {format!("Up to {peak} in {}", duration(timeline.step_seconds))}{undated}" · drag to zoom"
                    </span> {stamp(start_of(&timeline, timeline.counts.len()))}
                </div>
            </section>
        })
    }
}
