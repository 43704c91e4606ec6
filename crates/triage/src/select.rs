//! Turns a selection into rows. Every query starts here, so a plan holds what the page showed.

use dlqw_api::Problem;
use dlqw_domain::{DateTime, cause::NONE, selection::Selection};
use fixedbitset::FixedBitSet;

use crate::{
    Snapshot,
    search::Search,
    store::{Facet, Names, RowSet, View},
};

/// How many regroupings one selection can pick from.
pub const MOST_GROUP_CHOICES: usize = 3;

pub struct Selected<'a> {
    pub view: View<'a>,
    pub rows: RowSet,
    /// Messages that the search might have matched, had it seen all of their bodies.
    pub unsearched: u64,
    pub search_read_as: Option<String>,
    /// Something that the selection names and the snapshot does not hold. It may still be on its way.
    unknown: Option<Problem>,
}

impl Snapshot {
    /// The positions of the selected messages, in order.
    pub fn matching(&self, selection: &Selection) -> Result<Vec<u32>, Problem> {
        Ok(self.select(selection)?.rows.ones().map(|index| index as u32 + 1).collect())
    }

    /// For acting on a selection, where a mistyped fingerprint must not pass for an empty cause.
    pub(crate) fn select_known(&self, selection: &Selection) -> Result<Selected<'_>, Problem> {
        let mut selected = self.select(selection)?;
        selected.unknown.take().map_or(Ok(selected), Err)
    }

    pub(crate) fn select(&self, selection: &Selection) -> Result<Selected<'_>, Problem> {
        let search = Search::parse(selection.search.as_deref().unwrap_or_default(), chrono::Utc::now())?;
        if selection.groups.len() > MOST_GROUP_CHOICES {
            let message = format!("A selection can pick from at most {MOST_GROUP_CHOICES} regroupings.");
            return Err(Problem::invalid("selection.groups", message));
        }
        let view = self.store.view();
        let rows = self.store.present(&view);
        let mut selected = Selected { view, rows, unsearched: 0, search_read_as: None, unknown: None };
        selected.keep_positions(&selection.positions);
        selected.keep_causes(selection);
        selected.keep_facet(Facet::Origin, &selection.origins);
        selected.keep_facet(Facet::Reason, &selection.reasons);
        selected.keep_facet(Facet::RoutingKey, &selection.routing_keys);
        selected.keep_facet(Facet::MessageType, &selection.message_types);
        selected.keep_facet(Facet::ExceptionType, &selection.exception_types);
        selected.keep_period(selection.since, selection.until);
        for choice in &selection.groups {
            self.keep_groups(&mut selected, choice)?;
        }
        if let Some(search) = search {
            let verdict = search.run(&selected.view, &self.searches);
            selected.unsearched = verdict.undecided().intersection_count(&selected.rows) as u64;
            selected.rows.intersect_with(&verdict.certain);
            selected.search_read_as = Some(search.to_string());
        }
        if let Some(past_last) = selection.first.and_then(|count| selected.rows.ones().nth(count as usize)) {
            selected.rows.remove_range(past_last..);
        }
        Ok(selected)
    }
}

impl Selected<'_> {
    pub fn count(&self) -> u64 {
        self.rows.count_ones(..) as u64
    }

    pub fn note_unknown(&mut self, field: &str, what: String) {
        self.unknown.get_or_insert_with(|| Problem::invalid(field, format!("This inspection holds no {what}.")));
    }

    fn keep_positions(&mut self, positions: &[u32]) {
        if positions.is_empty() {
            return;
        }
        if let Some(position) = positions.iter().find(|position| !(1..=self.view.len()).contains(&(**position as _))) {
            self.note_unknown("selection.positions", format!("message at position {position}"));
        }
        let indexes = positions.iter().filter_map(|position| (*position as usize).checked_sub(1));
        self.rows.intersect_with(&self.view.set_of(indexes));
    }

    fn keep_causes(&mut self, selection: &Selection) {
        if selection.causes.is_empty() {
            return;
        }
        let mut wanted = FixedBitSet::new();
        for fingerprint in &selection.causes {
            let cause = self.view.catalog().find_cause(fingerprint);
            match cause {
                Some(cause) => wanted.grow_and_insert(cause as usize),
                None => self.note_unknown("selection.causes", format!("cause {fingerprint}")),
            }
        }
        self.rows = self.view.filter(&self.rows, |row| wanted.contains(row.cause as usize));
    }

    fn keep_facet(&mut self, facet: Facet, values: &[String]) {
        if values.is_empty() {
            return;
        }
        let catalog = self.view.catalog();
        let named = values.iter().filter_map(|value| catalog.names(facet).find(value));
        let missing = values.iter().any(|value| value == NONE || value.is_empty()).then_some(Names::MISSING);
        let wanted: FixedBitSet = named.chain(missing).map(|number| number as usize).collect();
        self.rows = self.view.filter(&self.rows, |row| wanted.contains(catalog.number(facet, row) as usize));
    }

    fn keep_period(&mut self, since: Option<DateTime>, until: Option<DateTime>) {
        if since.is_none() && until.is_none() {
            return;
        }
        let start = since.map_or(i64::MIN, |time| time.timestamp_millis());
        let period = start..until.map_or(i64::MAX, |time| time.timestamp_millis());
        self.rows = self.view.filter(&self.rows, |row| row.failed_at().is_some_and(|time| period.contains(&time)));
    }
}
