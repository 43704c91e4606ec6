use dlqw_api::{FacetValue, Summary};
use dlqw_domain::cause::NONE;
use leptos::prelude::*;

use super::{
    Snapshot,
    filters::{FACETS, Facet},
};
use crate::{
    format::{thousands, unqualified},
    route,
    ui::*,
};

const VALUES_SHOWN: usize = 6;

#[component]
pub fn Facets(snapshot: Snapshot) -> impl IntoView {
    let all = |summary: &Summary| FACETS.iter().map(|each| facet(each, summary)).collect_view();
    view! {
        <aside class="facets" aria-label="Facets">
            {move || snapshot.summary.map(all)}
        </aside>
    }
}

fn facet(facet: &'static Facet, summary: &Summary) -> Option<AnyView> {
    let values = (facet.counted)(summary);
    if values.iter().all(|entry| entry.value == NONE) {
        return None;
    }
    let entry = |entry: &FacetValue| {
        let shown = if facet.is_type { unqualified(&entry.value) } else { &entry.value };
        let (value, toggled) = (entry.value.clone(), entry.value.clone());
        view! {
            <button
                type="button"
                title=entry.value.clone()
                aria-pressed=move || route::filters().has(facet.name, &value).to_string()
                on:click=move |_| route::refilter(|filters| filters.toggled(facet.name, &toggled))
            >
                <span class="value">{shown.to_owned()}</span>
                <span class="count">{thousands(entry.count)}</span>
                {bar(&[("share", entry.count)], summary.matched)}
            </button>
        }
    };
    let (first, rest) = values.split_at(values.len().min(VALUES_SHOWN));
    let section = view! {
        <section>
            <h2 class="overline">{facet.label}</h2>
            {first.iter().map(entry).collect_view()}
            {(!rest.is_empty())
                .then(|| {
                    view! {
                        <details>
                            <summary>{format!("{} more", rest.len())}</summary>
                            {rest.iter().map(entry).collect_view()}
                        </details>
                    }
                })}
        </section>
    };
    Some(section.into_any())
}
