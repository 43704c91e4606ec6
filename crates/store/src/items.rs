//! A plan's items, encrypted in chunks. An item's number is its place in the plan, from 1.

use std::collections::{BTreeSet, HashMap};

use dlqw_domain::{id::PlanId, plan::Item};

use crate::{Change, Error, Frozen, Result, Store, error::Timed};

const CHUNK: usize = 1000;
/// Keeps each statement short, however large the plan.
const CHUNKS_AT_ONCE: usize = 50;

fn encode(items: &[Item]) -> Vec<u8> {
    postcard::to_vec(items).expect("items hold only numbers and strings")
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
    /// Hands each chunk to `visit`, as it was stored and as items.
    async fn visit_chunks(
        &self,
        plan: &PlanId,
        numbers: &[i32],
        mut visit: impl FnMut(&[u8], Vec<Item>),
    ) -> Result<()> {
        for some in numbers.chunks(CHUNKS_AT_ONCE) {
            let sql = "SELECT chunk, sealed FROM plan_chunks WHERE plan_id = $1 AND chunk = ANY($2) ORDER BY chunk";
            let query = sqlx::query_as::<_, (i32, Vec<u8>)>(sql).bind(plan.as_str()).bind(some);
            let rows = query.fetch_all(&self.pool).timed().await?;
            if rows.len() < some.len() {
                return Err(Error::Damaged("plan"));
            }
            for (chunk, sealed) in rows {
                let plain = self.keys.data.open(&row_name(plan, chunk), &sealed)?;
                visit(&plain, postcard::from_bytes(&plain).map_err(|_| Error::Damaged("plan"))?);
            }
        }
        Ok(())
    }

    /// With the digest of what is stored. A plan that is frozen by count has no items.
    async fn load_items(&self, plan: &Frozen, shape: fn(Item) -> Item) -> Result<(Vec<Item>, [u8; 32])> {
        let count = if plan.manifest.whole_queue { 0 } else { plan.count as usize };
        let (mut items, mut hasher) = (Vec::with_capacity(count), blake3::Hasher::new());
        let keep = |stored: &[u8], chunk: Vec<Item>| {
            hasher.update(stored);
            items.extend(chunk.into_iter().map(shape));
        };
        self.visit_chunks(&plan.id, &Vec::from_iter(0..count.div_ceil(CHUNK) as i32), keep).await?;
        Ok((items, hasher.finalize().into()))
    }

    pub async fn all_items(&self, plan: &Frozen) -> Result<Vec<Item>> {
        Ok(self.load_items(plan, |item| item).await?.0)
    }

    /// Without their ids, and with the digest that they had with them.
    pub async fn bare_items(&self, plan: &Frozen) -> Result<(Vec<Item>, [u8; 32])> {
        self.load_items(plan, |item| Item { ids: None, ..item }).await
    }

    pub async fn items(&self, plan: &PlanId, numbers: &[u32]) -> Result<Vec<Item>> {
        let place = |number: &u32| (((*number as usize - 1) / CHUNK) as i32, (*number as usize - 1) % CHUNK);
        let needed = Vec::from_iter(numbers.iter().map(|number| place(number).0).collect::<BTreeSet<_>>());
        let mut chunks = Vec::new();
        self.visit_chunks(plan, &needed, |_, chunk| chunks.push(chunk)).await?;
        let chunks: HashMap<_, _> = needed.iter().zip(chunks).collect();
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
