//! Queues whose failed messages are dropped.

use leptos::prelude::*;

use super::{
    row::{arrow, exchange_node, node},
    survey::Survey,
};
use crate::{format::counted, ui::*};

const SHOWN: usize = 50;
const UNFOLDED: usize = 3;

#[component]
pub fn DeadEnds(survey: Memo<Survey>) -> impl IntoView {
    let found = Memo::new(move |_| {
        let survey = survey.read();
        let ends = survey
            .dead_ends
            .iter()
            .map(|entry| (entry.key(), entry.queue.dead_letter_exchange.clone(), entry.queue.dead_end.clone()));
        (ends.collect::<Vec<_>>(), survey.unguarded.clone())
    });
    let line = |((connection, queue), exchange, why): ((String, String), Option<String>, Option<String>)| {
        view! {
            <li>
                <div class="feed">
                    {node("source", &queue, &queue)} {exchange.as_deref().map(exchange_node)} {arrow("into")}
                    {node("nowhere", "nowhere", "These messages are dropped.")}
                </div>
                <p>{why}<small>" On "{connection}"."</small></p>
            </li>
        }
    };
    move || {
        let (ends, unguarded) = found.get();
        let (count, more) = (ends.len() as u64, ends.len().saturating_sub(SHOWN) as u64);
        let aside = move || (count > 0).then(|| badge(Tone::Bad, counted(count, "queue")));
        let is_needed = count > 0 || !unguarded.is_empty();
        let unguarded = (!unguarded.is_empty()).then(|| {
            view! {
                <details class="unguarded" open={unguarded.len() <= UNFOLDED}>
                    <summary>
                        {counted(unguarded.len() as u64, "working queue")}" without a dead-letter exchange"
                    </summary>
                    <p class="muted">"The broker drops what is rejected or expires there."</p>
                    <pre>{long_text(&unguarded.join("\n"))}</pre>
                </details>
            }
        });
        is_needed.then(|| {
            view! {
                <Card title="Dead-lettering to nowhere" class="dead-ends" aside>
                    <ul>{ends.into_iter().take(SHOWN).map(line).collect_view()}</ul>
                    {(more > 0).then(|| view! { <footer>"And "{counted(more, "other queue")}"."</footer> })}
                    {unguarded}
                </Card>
            }
        })
    }
}
