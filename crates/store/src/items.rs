//! A plan's items, encrypted in chunks. An item's number is its place in the plan, from 1.

use std::collections::{BTreeSet, HashMap};

use dlqw_domain::{id::PlanId, plan::Item};

use crate::{Change, Error, Frozen, Result, Store, error::Timed};

const CHUNK: usize = 1000;
/// Keeps each statement short, however large the plan.
const CHUNKS_AT_ONCE: usize = 50;

fn encode(items: &[Item]) -> Vec<u8> {
    postcard::to_stdvec(items).expect("items hold only numbers and strings")
}

pub fn digest_items(items: &[Item]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    items.chunks(CHUNK).for_each(|chunk| _ = hasher.update(&encode(chunk)));
    hasher.finalize().into()
}

fn row_name(plan: &PlanId, chunk: i32) -> String {
    format!("items {plan} {chunk}")
}

impl Store {
    async fn chunks(&self, plan: &PlanId, numbers: &[i32]) -> Result<Vec<Vec<Item>>> {
        let mut chunks = Vec::with_capacity(numbers.len());
        for some in numbers.chunks(CHUNKS_AT_ONCE) {
            let sql = "SELECT chunk, sealed FROM plan_chunks WHERE plan_id = $1 AND chunk = ANY($2) ORDER BY chunk";
            let query = sqlx::query_as::<_, (i32, Vec<u8>)>(sql).bind(plan.as_str()).bind(some);
            for (chunk, sealed) in query.fetch_all(&self.pool).timed().await? {
                let plain = self.keys.data.open(&row_name(plan, chunk), &sealed)?;
                chunks.push(postcard::from_bytes(&plain).map_err(|_| Error::Damaged("plan"))?);
            }
        }
        if chunks.len() == numbers.len() { Ok(chunks) } else { Err(Error::Damaged("plan")) }
    }

    /// None for a plan that is frozen by count.
    pub async fn all_items(&self, plan: &Frozen) -> Result<Vec<Item>> {
        let count = if plan.manifest.whole_queue { 0 } else { plan.count };
        let numbers: Vec<_> = (0..count.div_ceil(CHUNK as u64) as i32).collect();
        Ok(self.chunks(&plan.id, &numbers).await?.into_iter().flatten().collect())
    }

    pub async fn items(&self, plan: &PlanId, numbers: &[u32]) -> Result<Vec<Item>> {
        let place = |number: &u32| (((*number as usize - 1) / CHUNK) as i32, (*number as usize - 1) % CHUNK);
        let needed = Vec::from_iter(numbers.iter().map(|number| place(number).0).collect::<BTreeSet<_>>());
        let chunks: HashMap<_, _> = needed.iter().zip(self.chunks(plan, &needed).await?).collect();
        let item = |(chunk, index): (i32, usize)| chunks[&chunk].get(index).cloned().ok_or(Error::Damaged("plan"));
        numbers.iter().map(place).map(item).collect()
    }
}

impl Change {
    pub async fn add_items(&mut self, plan: &PlanId, items: &[Item]) -> Result<()> {
        for (first, some) in (0..).step_by(CHUNKS_AT_ONCE).zip(items.chunks(CHUNK * CHUNKS_AT_ONCE)) {
            let seal = |(chunk, items)| (chunk, self.keys.data.seal(&row_name(plan, chunk), &encode(items)));
            let (numbers, sealed): (Vec<i32>, Vec<_>) = (first..).zip(some.chunks(CHUNK)).map(seal).unzip();
            let query = sqlx::query("INSERT INTO plan_chunks SELECT $1, * FROM unnest($2::integer[], $3::bytea[])");
            query.bind(plan.as_str()).bind(numbers).bind(sealed).execute(&mut *self.tx).timed().await?;
        }
        Ok(())
    }
}
