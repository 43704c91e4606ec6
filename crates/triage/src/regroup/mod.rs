//! Grouping by any field instead of by cause.

mod categories;
mod frame;
mod merge;
mod partition;
mod split;

use dlqw_api::{Group, GroupQuery, Grouping, Problem};
use dlqw_domain::selection::GroupChoice;
use fixedbitset::FixedBitSet;

use crate::{
    Snapshot,
    census::{Census, Tally},
    recent::Recent,
    select::{MOST_GROUP_CHOICES, Selected},
    store::View,
};
pub use categories::{Categories, Categorized, Category};
use partition::Partition;
use split::Split;

/// Enough for the regrouping on screen and all that its selection picks from.
pub type Partitions = Recent<Split, Partition, { MOST_GROUP_CHOICES + 1 }>;

impl Snapshot {
    pub fn groups(&self, query: &GroupQuery) -> Result<Grouping, Problem> {
        let split = Split::parse(&query.by, query.merge_similar, "by")?;
        let selected = self.select(&query.selection)?;
        Ok(self.with_partition(&selected.view, &split, |partition| {
            let group_of = |index, _: &_| partition.group_of(partition.variant_of(index));
            let census = Census::take(&selected, partition.variant_count(), group_of);
            let variants = variants_by_group(&selected, partition);
            let mut labels = example_labels(&selected.view, &split, &census.largest);
            let describe = |tally: Tally| {
                let variants = variants[tally.group as usize];
                let template = partition.template_of(tally.group).filter(|_| variants > 1);
                Group {
                    key: partition.key_of(tally.group),
                    values: template.or_else(|| labels.remove(&tally.example.0)).unwrap_or_default(),
                    count: tally.count,
                    variants: variants.into(),
                    first_failed_at: tally.period.first(),
                    last_failed_at: tally.period.last(),
                    histogram: tally.histogram,
                }
            };
            Grouping {
                matched: selected.count(),
                groups: census.largest.into_iter().map(describe).collect(),
                group_count: census.group_count,
                timeline: census.timeline,
            }
        }))
    }

    pub(crate) fn keep_groups(&self, selected: &mut Selected, choice: &GroupChoice) -> Result<(), Problem> {
        const FIELD: &str = "selection.groups";
        let split = Split::parse(&choice.by, choice.merge_similar, FIELD)?;
        if choice.keys.is_empty() {
            return Err(Problem::invalid(FIELD, "Give the key of at least one group."));
        }
        let (rows, has_unknown_key) = self.with_partition(&selected.view, &split, |partition| {
            let groups: Vec<_> = choice.keys.iter().map(|key| partition.group_named(key)).collect();
            let wanted: FixedBitSet = groups.iter().flatten().map(|group| *group as usize).collect();
            let is_wanted = |index: &usize| wanted.contains(partition.group_of(partition.variant_of(*index)) as usize);
            (selected.view.set_of(selected.rows.ones().filter(is_wanted)), groups.contains(&None))
        });
        selected.rows = rows;
        if has_unknown_key {
            selected.note_unknown(FIELD, "group with one of these keys".into());
        }
        Ok(())
    }

    fn with_partition<T>(&self, view: &View, split: &Split, work: impl FnOnce(&Partition) -> T) -> T {
        self.partitions.with(split.clone(), |partition| {
            partition.catch_up(view, split);
            work(partition)
        })
    }
}

fn variants_by_group(selected: &Selected, partition: &Partition) -> Vec<u32> {
    let mut seen = FixedBitSet::with_capacity(partition.variant_count());
    selected.rows.ones().for_each(|index| seen.insert(partition.variant_of(index) as usize));
    let mut counts = vec![0; partition.variant_count()];
    seen.ones().for_each(|variant| counts[partition.group_of(variant as u32) as usize] += 1);
    counts
}

/// By row index. Reading the labels of the listed groups again is cheaper than keeping a million.
fn example_labels(view: &View, split: &Split, tallies: &[Tally]) -> foldhash::HashMap<usize, Vec<String>> {
    let examples = view.set_of(tallies.iter().map(|tally| tally.example.0));
    let labels = view.scan(&examples, split.depth(), |record, ()| (record.index, split.key_and_labels(record).1));
    labels.into_iter().collect()
}
