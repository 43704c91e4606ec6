//! Fifty people browse one snapshot while four plans run.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dlqw_api::{GroupQuery, Inspection, MessageQuery, NewUser, Plan};
use dlqw_cli::Client;
use dlqw_domain::plan::{Rate, Settings};
use dlqw_domain::role::Role;
use dlqw_domain::selection::Selection;
use dlqw_domain::text::thousands;
use futures_util::future::{join_all, try_join_all};
use tokio::time::sleep;
use xtask::{progress, secret};

use crate::bench::Bench;
use crate::letters::Load;
use crate::report::{Figures, median, seconds};
use crate::workbench::{full_speed, search};

const USERS: usize = 50;
const PLANS: usize = 4;
const PLAN_RATE: u32 = 1000;
const DURATION: Duration = Duration::from_secs(20);

/// One request: its kind, its seconds, and its error.
type Sample = (&'static str, f64, Option<dlqw_cli::Error>);

pub async fn run(bench: &Bench, count: usize) -> Result<()> {
    progress("Preparing the users, the snapshot and the plans");
    let (workbench, admin) = (bench.workbench(), &bench.rig.console.client);
    let mut users = Vec::new();
    for number in 0..USERS {
        let user = NewUser {
            name: format!("user{number}"),
            password: secret::password(),
            role: Role::Operator,
            connections: None,
        };
        admin.create_user(&user).await?;
        users.push(admin.signed_in(&user.name, &user.password).await?);
    }
    let route = Load::classic(count).put_on(workbench.broker, "browsed").await?;
    let snapshot = workbench.inspect(&route, count).await?.inspection;
    let mut plans = Vec::new();
    for number in 0..PLANS {
        let load = Load::classic(PLAN_RATE as usize * DURATION.as_secs() as usize);
        let route = load.put_on(workbench.broker, &format!("replayed{number}")).await?;
        let read = workbench.inspect(&route, load.count).await?.inspection;
        let settings = Settings { rate: Rate(NonZeroU32::new(PLAN_RATE)), ..full_speed() };
        plans.push(workbench.approved(&read, Selection::default(), settings).await?);
    }

    let running = try_join_all(plans.iter().map(|plan| workbench.console.run_to_completion(plan)));
    let browsing = join_all(users.iter().map(|user| browse(user, &snapshot, &plans)));
    let (ran, samples) = tokio::join!(running, browsing);
    ran?;
    report(count, samples.into_iter().flatten().collect())
}

async fn browse(user: &Client, snapshot: &Inspection, plans: &[Plan]) -> Vec<Sample> {
    let (mut samples, started) = (Vec::new(), Instant::now());
    while started.elapsed() < DURATION {
        sleep(Duration::from_millis(fastrand::u64(..1000))).await;
        let clicked = Instant::now();
        let (kind, outcome) = click(user, snapshot, plans).await;
        samples.push((kind, clicked.elapsed().as_secs_f64(), outcome.err()));
    }
    samples
}

/// One request in fifty is a search that nobody has made before.
async fn click(user: &Client, snapshot: &Inspection, plans: &[Plan]) -> (&'static str, dlqw_cli::Result<()>) {
    let (id, position) = (&snapshot.id, fastrand::u32(1..=snapshot.read as u32));
    let page = MessageQuery { offset: position - 1, ..Default::default() };
    let regrouping = GroupQuery { by: vec!["routing_key".into()], ..Default::default() };
    match fastrand::u8(..50) {
        0 => ("search", user.summary(id, &search(&format!("ORD-{position}"))).await.map(drop)),
        1..3 => ("regroup", user.groups(id, &regrouping).await.map(drop)),
        3..7 => ("queues", user.queues(&snapshot.connection).await.map(drop)),
        7..15 => ("causes", user.summary(id, &Selection::default()).await.map(drop)),
        15..25 => ("page", user.messages(id, &page).await.map(drop)),
        25..35 => ("message", user.message(id, position).await.map(drop)),
        35..43 => ("plan", user.plan(&plans[fastrand::usize(..plans.len())].id).await.map(drop)),
        43..47 => ("plans", user.plans(&Default::default()).await.map(drop)),
        _ => ("audit", user.audit(&Default::default()).await.map(drop)),
    }
}

fn report(count: usize, mut samples: Vec<Sample>) -> Result<()> {
    samples.sort_by(|one, other| one.1.total_cmp(&other.1));
    let errors: Vec<_> = samples.iter().filter_map(|(_, _, error)| error.as_ref()).collect();
    let figures = Figures::begin(&format!("{USERS} users on {} messages, and {PLANS} plans", thousands(count as u64)));
    figures.add("Requests", thousands(samples.len() as u64), "");
    figures.add("Errors", errors.len().to_string(), "0");
    figures.add("Median", seconds(median(samples.iter().map(|sample| sample.1))), "");
    figures.add("99th percentile", seconds(samples[samples.len() * 99 / 100].1), "200 ms");
    let others = Vec::from_iter(samples.iter().filter(|sample| sample.0 != "search").map(|sample| sample.1));
    figures.add("The same without the new searches", seconds(others[others.len() * 99 / 100]), "");
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    samples.iter().for_each(|(kind, time, _)| by_kind.entry(kind).or_default().push(*time));
    for (kind, times) in by_kind {
        let [middle, slowest] = [times.len() / 2, times.len() - 1].map(|place| seconds(times[place]));
        figures.add(&format!("Median and slowest: {kind}"), format!("{middle}, {slowest}"), "");
    }
    ensure!(errors.is_empty(), "a request failed: {}", errors[0]);
    Ok(())
}
