//! A queue's depth over the last day, or for as long as it has been watched.

use chrono::TimeDelta;
use dlqw_api::DepthSample;
use leptos::prelude::*;

use crate::format::{span, thousands};

const POINTS: i32 = 48;

#[derive(Clone, PartialEq)]
pub struct Trend {
    depths: Vec<u64>,
    minutes: i64,
}

impl Trend {
    pub fn of(samples: &[DepthSample]) -> Option<Self> {
        let (first, now) = (samples.first()?, samples.last()?.at);
        let watched = (now - first.at).min(TimeDelta::days(1));
        let depth = |point: i32| {
            let time = now - watched * (POINTS - point) / POINTS;
            samples.iter().rfind(|sample| sample.at <= time).unwrap_or(first).depth
        };
        let minutes = watched.num_minutes();
        (minutes > 0).then(|| Self { depths: (0..=POINTS).map(depth).collect(), minutes })
    }

    pub fn view(&self) -> AnyView {
        let deepest = self.depths.iter().copied().max().unwrap_or(0).max(1);
        let points = self.depths.iter().enumerate().map(|(x, depth)| format!("{x} {} ", 100 - depth * 100 / deepest));
        let line = format!("M{}", String::from_iter(points));
        let (then, now) = (self.depths[0], self.depths[POINTS as usize]);
        let (class, change) = match now.cmp(&then) {
            std::cmp::Ordering::Greater => ("rising", format!("+{} in", thousands(now - then))),
            std::cmp::Ordering::Less => ("falling", format!("−{} in", thousands(then - now))),
            std::cmp::Ordering::Equal => ("level", "±0 in".into()),
        };
        view! {
            <svg viewBox=format!("0 0 {POINTS} 100") preserveAspectRatio="none" aria-hidden="true">
                <path class="area" d=format!("{line}V100H0z") />
                <path class="line" d=line />
            </svg>
            <small class=class>{format!("{change} {}", span(self.minutes * 60))}</small>
        }
        .into_any()
    }
}
