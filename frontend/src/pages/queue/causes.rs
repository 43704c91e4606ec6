//! The matches by cause, or by any fields.

use dlqw_api::{CauseSummary, Contrast, Distinction, Group, GroupQuery, Grouping, Summary};
use dlqw_domain::{DateTime, cause::Fingerprint, selection::Selection};
use leptos::prelude::*;

use super::{
    Snapshot,
    filters::{self, BY, MERGE, PICK, SEARCH},
    record::{Digest, RecordButton},
    timeline::sparkline,
};
use crate::{
    format::{counted, percent, split_title, thousands},
    remote::Remote,
    route,
    ui::*,
};

const ROWS_AT_FIRST: usize = 8;
const MORE_ROWS: usize = 50;
/// Only this many rows, and the picked ones, ask what sets them apart: each question costs the server a pass.
const CONTRASTED_ROWS: usize = 5;
const DISTINCTIONS_SHOWN: usize = 2;

#[derive(Clone, Default, PartialEq)]
struct Rows {
    rows: Vec<Row>,
    matched: u64,
    /// The server lists only the largest.
    total: u64,
}

#[derive(Clone, PartialEq)]
struct Row {
    key: String,
    fingerprint: Option<Fingerprint>,
    title: String,
    detail: Option<String>,
    count: u64,
    replayed: u64,
    span: Option<(DateTime, DateTime)>,
    histogram: Vec<u64>,
}

impl From<Summary> for Rows {
    fn from(summary: Summary) -> Self {
        let row = |cause: CauseSummary| Row {
            key: cause.fingerprint.to_string(),
            fingerprint: Some(cause.fingerprint),
            title: split_title(&cause.title).0.into(),
            detail: split_title(&cause.title).1.map(Into::into),
            count: cause.count,
            replayed: cause.replayed,
            span: cause.first_failed_at.zip(cause.last_failed_at),
            histogram: cause.histogram,
        };
        Self {
            rows: summary.causes.into_iter().map(row).collect(),
            matched: summary.matched,
            total: summary.cause_count,
        }
    }
}

impl From<Grouping> for Rows {
    fn from(grouping: Grouping) -> Self {
        let row = |group: Group| Row {
            key: group.key,
            fingerprint: None,
            title: group.values.join(" · "),
            detail: (group.variants > 1).then(|| counted(group.variants, "variant")),
            count: group.count,
            replayed: 0,
            span: group.first_failed_at.zip(group.last_failed_at),
            histogram: group.histogram,
        };
        Self {
            rows: grouping.groups.into_iter().map(row).collect(),
            matched: grouping.matched,
            total: grouping.group_count,
        }
    }
}

#[component]
pub fn Causes(snapshot: Snapshot) -> impl IntoView {
    let regrouped = Memo::new(|_| filters::regrouping().is_some());
    let query = || {
        filters::regrouping().map(|it| GroupQuery {
            selection: filters::matching(),
            by: it.by,
            merge_similar: it.merge_similar,
        })
    };
    let grouping =
        Remote::<Grouping>::when(move || Some(snapshot.ask("groups").json(&query()?))).following(snapshot.revision);
    let rows = Memo::new(move |_| match regrouped.get() {
        true => grouping.get().map(Rows::from),
        false => snapshot.summary.get().map(Rows::from),
    });
    let title = move || {
        let noun = if regrouped.get() { "group" } else { "cause" };
        rows.read().as_ref().map_or("Groups".into(), |rows| counted(rows.total, noun))
    };
    let state = move || if regrouped.get() { grouping.show(|_| ()) } else { snapshot.summary.show(|_| ()) };

    let shown = RwSignal::new(ROWS_AT_FIRST);
    let keys = move || {
        let (rows, filters) = (rows.read(), route::filters());
        let all = rows.iter().flat_map(|rows| &rows.rows).enumerate();
        all.filter(|(rank, row)| *rank < shown.get() || filters.has(PICK, &row.key))
            .map(|(_, row)| row.key.clone())
            .collect::<Vec<_>>()
    };
    let more = move || {
        let (listed, total) = rows.read().as_ref().map(|rows| (rows.rows.len(), rows.total))?;
        let footer = if listed > shown.get() {
            view! { <Button label="Show more" icon=Icon::DOWN look="quiet small" on_press=move || *shown.write() += MORE_ROWS /> }.into_any()
        } else if total > listed as u64 {
            format!(
                "These are the largest {}. Search, or merge similar groups, to see the others.",
                thousands(listed as u64)
            )
            .into_any()
        } else {
            return None;
        };
        Some(view! { <footer>{footer}</footer> })
    };
    view! {
        <Card title class="causes" aside=move || view! { <Regroup snapshot regrouped /> }>
            {state}
            <ul>
                <For each=keys key=String::clone let:key>
                    <Line snapshot rows key />
                </For>
            </ul>
            {more}
        </Card>
    }
}

#[component]
fn Regroup(snapshot: Snapshot, regrouped: Memo<bool>) -> impl IntoView {
    let regroup = |name, value: &str| route::refilter(|filters| filters.with(name, value).without(PICK));
    let by = Memo::new(|_| route::filter::<String>(BY).unwrap_or_default());
    let fields =
        move || snapshot.hints.get().into_iter().flat_map(|hints| hints.fields).map(|hint| hint.field).collect();
    view! {
        <div class="regroup push">
            <label class="merge" hidden=move || !regrouped.get()>
                <input
                    type="checkbox"
                    name="merge"
                    prop:checked=|| route::filter(MERGE) == Some(true)
                    on:change=move |event| regroup(MERGE, if event_target_checked(&event) { "true" } else { "" })
                />
                "Merge similar"
            </label>
            <label>
                "Group by"
                <input
                    type="search"
                    name="by"
                    list="by-suggestions"
                    placeholder="cause"
                    title="Up to four fields, between commas: error, #header, $body.path"
                    autocomplete="off"
                    spellcheck="false"
                    prop:value=move || by.get()
                    on:change=move |event| regroup(BY, event_target_value(&event).trim())
                />
            </label>
            {suggestion_list(BY, Signal::derive(fields))}
        </div>
    }
}

#[component]
fn Line(snapshot: Snapshot, rows: Memo<Option<Rows>>, key: String) -> impl IntoView {
    let key = StoredValue::new(key);
    let ranked = Memo::new(move |_| {
        let rows = rows.read();
        let rows = rows.as_ref()?;
        let rank = rows.rows.iter().position(|row| row.key == *key.read_value())?;
        Some((rank, rows.rows[rank].clone(), rows.matched))
    });
    let is_picked = Memo::new(move |_| route::filters().has(PICK, &key.read_value()));
    let contrast = Remote::<Contrast>::when(move || {
        let (rank, row, _) = ranked.get().filter(|_| snapshot.is_over())?;
        let cause = Selection { causes: vec![row.fingerprint?], ..Selection::default() };
        (rank < CONTRASTED_ROWS || is_picked.get()).then(|| snapshot.ask("contrast").json(&cause))
    });
    let distinctions = move || {
        let Contrast { mut distinctions, sampled } = contrast.get()?;
        distinctions.truncate(DISTINCTIONS_SHOWN);
        Some(distinctions.into_iter().map(|each| distinction(each, sampled)).collect_view())
    };
    let cause = ranked.get_untracked().and_then(|(_, row, _)| row.fingerprint);
    let title = Signal::derive(move || ranked.get().map(|(_, row, _)| row.title).unwrap_or_default());
    let heading = move || {
        let (_, row, _) = ranked.get()?;
        Some(view! {
            <label for=format!("pick-{}", row.key) title=row.title.clone()>
                {row.title.clone()}
            </label>
            <small class="dotted">
                {row.detail.map(|detail| view! { <span class="detail">{detail}</span> })}
                {row.span.map(when)}
            </small>
            <div class="apart">
                {(row.replayed > 0)
                    .then(|| badge(Tone::Warning, format!("{} replayed before", thousands(row.replayed))))}
                {distinctions}
            </div>
        })
    };
    let figures = move || {
        let (_, row, matched) = ranked.get()?;
        Some(view! {
            {(!row.histogram.is_empty()).then(|| sparkline(&row.histogram))}
            <div class="size">
                <strong>{thousands(row.count)}</strong>
                <small>{percent(row.count, matched)}</small>
                {bar(&[("share", row.count)], matched)}
            </div>
        })
    };
    view! {
        <li class:picked=is_picked>
            <input
                type="checkbox"
                id=format!("pick-{}", key.get_value())
                prop:checked=is_picked
                on:change=move |_| route::refilter(|filters| filters.toggled(PICK, &key.get_value()))
            />
            <div class="what">{heading}{cause.clone().map(|cause| view! { <Digest snapshot cause /> })}</div>
            {figures}
            {cause.map(|cause| view! { <RecordButton snapshot cause title /> })}
        </li>
    }
}

fn when((first, last): (DateTime, DateTime)) -> AnyView {
    let began = ((last - first).num_minutes() > 0).then(|| view! { <span class="wide">"began "{ago(first)}</span> });
    view! {
        <span>"latest "{ago(last)}</span>
        {began}
    }
    .into_any()
}

fn distinction(distinction: Distinction, sampled: bool) -> AnyView {
    let hint = format!("{distinction}{}. Click to search for it.", if sampled { ", in a sample" } else { "" });
    let Distinction { field, value, percent_here, percent_elsewhere, search } = distinction;
    view! {
        <button
            type="button"
            class="distinction"
            title=hint
            on:click=move |_| route::refilter(|filters| filters.with(SEARCH, &search))
        >
            <code>{format!("{field} = {value}")}</code>
            <span>{format!("{percent_here}% here, {percent_elsewhere}% elsewhere")}</span>
        </button>
    }
    .into_any()
}
