//! The default grouping, by cause, with facets. It opens no message text.

use dlqw_api::{CauseSummary, FacetValue, Problem, Summary};
use dlqw_domain::{cause::NONE, selection::Selection};

use crate::{
    Snapshot,
    census::{Census, Tally, commonest},
    select::Selected,
    store::{Catalog, Facet},
};

const MOST_FACET_VALUES: usize = 50;
const FACETS: [Facet; 5] = [Facet::Origin, Facet::Reason, Facet::RoutingKey, Facet::MessageType, Facet::ExceptionType];

impl Snapshot {
    pub fn summary(&self, selection: &Selection) -> Result<Summary, Problem> {
        let selected = self.select(selection)?;
        let causes = selected.view.catalog().cause_count();
        let census = Census::take(&selected, causes, |_, row| row.cause);
        let [origins, reasons, routing_keys, message_types, exception_types] = facets(&selected);
        let catalog = selected.view.catalog();
        Ok(Summary {
            matched: selected.count(),
            causes: census.largest.into_iter().map(|tally| describe(tally, &catalog)).collect(),
            cause_count: census.group_count,
            origins,
            reasons,
            routing_keys,
            message_types,
            exception_types,
            unsearched: selected.unsearched,
            search_read_as: selected.search_read_as,
            timeline: census.timeline,
        })
    }
}

fn describe(tally: Tally, catalog: &Catalog) -> CauseSummary {
    let (_, row) = &tally.example;
    CauseSummary {
        fingerprint: catalog.fingerprint(row.cause),
        title: catalog.title(row.cause).into(),
        count: tally.count,
        origin: catalog.owned_value(Facet::Origin, row),
        reason: catalog.owned_value(Facet::Reason, row),
        first_failed_at: tally.period.first(),
        last_failed_at: tally.period.last(),
        replayed: tally.replayed,
        message_type: catalog.owned_value(Facet::MessageType, row),
        exception_type: catalog.owned_value(Facet::ExceptionType, row),
        histogram: tally.histogram,
    }
}

fn facets(selected: &Selected) -> [Vec<FacetValue>; FACETS.len()] {
    let catalog = selected.view.catalog();
    let mut counts = FACETS.map(|facet| vec![0_u32; catalog.names(facet).number_count()]);
    selected.view.rows_in(&selected.rows).for_each(|(_, row)| {
        for (facet, counts) in FACETS.into_iter().zip(&mut counts) {
            counts[catalog.number(facet, row) as usize] += 1;
        }
    });
    std::array::from_fn(|place| {
        let (names, counts) = (catalog.names(FACETS[place]), &counts[place]);
        let value = |number| FacetValue {
            value: names.get(number).unwrap_or(NONE).into(),
            count: counts[number as usize].into(),
        };
        commonest(counts, MOST_FACET_VALUES).into_iter().map(value).collect()
    })
}
