//! Turns a selection into the items of a plan.

use dlqw_api::Problem;
use dlqw_domain::{
    plan::{Item, ItemIds, Manifest, PlanCause},
    selection::Selection,
};

use crate::{
    Snapshot,
    store::{Facet, Record, Row},
    text::clip,
};

/// AMQP's own limit. An id taken from a body could be any length, and a plan stores one for each message.
const LONGEST_ID: usize = 255;

impl Snapshot {
    /// Enough to find the selected messages again, and quick, since it opens no text.
    pub fn bare_items(&self, selection: &Selection) -> Result<Vec<Item>, Problem> {
        let selected = self.select_known(selection)?;
        let mut items = Vec::with_capacity(selected.count() as usize);
        items.extend(selected.view.rows_in(&selected.rows).map(|(index, row)| bare_item(index as u32 + 1, row)));
        Ok(items)
    }

    /// The items are in queue order. Without a target, messages that have no origin are only counted.
    pub fn freeze(&self, selection: &Selection, has_target: bool) -> Result<(Manifest, Vec<Item>), Problem> {
        let selected = self.select_known(selection)?;
        let view = &selected.view;
        let movable = {
            let catalog = view.catalog();
            view.filter(&selected.rows, |row| has_target || catalog.value(Facet::Origin, row).is_some())
        };
        let mut items = view.read(&movable, item);

        let (mut causes, mut places) = (Vec::new(), foldhash::HashMap::default());
        let catalog = view.catalog();
        for (item, (_, row)) in items.iter_mut().zip(view.rows_in(&movable)) {
            item.cause = *places.entry(row.cause).or_insert_with(|| {
                causes.push(PlanCause {
                    fingerprint: catalog.fingerprint(row.cause),
                    title: catalog.title(row.cause).into(),
                    origin: catalog.owned_value(Facet::Origin, row),
                    count: 0,
                });
                causes.len() as u32 - 1
            });
            causes[item.cause as usize].count += 1;
        }
        let without_origin = selected.count() - items.len() as u64;
        Ok((Manifest { causes, without_origin, ..Manifest::default() }, items))
    }
}

/// Its cause is still the snapshot's number, not the manifest's.
fn bare_item(position: u32, row: &Row) -> Item {
    Item { hash: row.hash, cause: row.cause, position, size: row.size, attempts: row.attempts, ids: None }
}

fn item(record: &Record) -> Item {
    let (message, id) = (record.message(), |id: Option<&str>| id.map(|id| clip(id, LONGEST_ID).into_owned()));
    let ids = ItemIds { message: id(message.message_id()), correlation: id(message.correlation_id()) };
    Item { ids: Some(ids.into()), ..bare_item(record.position(), record.row) }
}
