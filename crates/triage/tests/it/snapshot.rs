//! Summaries, pages, plans and departures.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use dlqw_api::{FacetValue, MessageQuery};
use dlqw_domain::{
    DateTime,
    id::PlanId,
    message::MessageHash,
    replay::{self, ReplayId},
    selection::Selection,
};
use dlqw_triage::Snapshot;

use crate::fixture::*;

fn at(seconds_past_ten: u64) -> Option<DateTime> {
    DateTime::from_timestamp((TEN_O_CLOCK + seconds_past_ten) as i64, 0)
}

fn counts(facet: &[FacetValue]) -> Vec<(&str, u64)> {
    facet.iter().map(|value| (value.value.as_str(), value.count)).collect()
}

/// Three from `billing`, two from `email`, a minute apart, then one from nowhere.
fn mixed() -> Snapshot {
    let queues = (0..).zip(["email", "billing", "billing", "email", "billing"]);
    snapshot(queues.map(|(minute, queue)| dead("{}").died(queue, TEN_O_CLOCK + 60 * minute)).chain([stray("{}")]))
}

#[test]
fn field_case_21_the_same_exception_in_two_queues_is_viewed_and_planned_apart() {
    let failure = |(order, queue): (u32, &str)| {
        dead("{}").died(queue, TEN_O_CLOCK).exception("com.shop.Missing", &format!("Order {order} not found"))
    };
    let snapshot = snapshot((17..).zip(["billing", "email", "billing", "email", "billing"]).map(failure));
    let summary = snapshot.all();
    assert_eq!(counts(&summary.exception_types), [("com.shop.Missing", 5)]);
    assert_eq!(summary.cause_count, 2);
    for (cause, (origin, positions)) in summary.causes.iter().zip([("billing", &[1, 3, 5][..]), ("email", &[2, 4])]) {
        let selection = Selection { causes: vec![cause.fingerprint.clone()], ..everything() };
        assert_eq!(snapshot.positions(&selection), positions);
        let (manifest, items) = snapshot.freeze(&selection, false).unwrap();
        assert_eq!(items.iter().map(|item| item.position).collect::<Vec<_>>(), positions);
        assert!(items.iter().all(|item| manifest.target_of(item.cause, None) == Some(origin)));
    }
}

#[test]
fn a_summary_counts_causes_facets_and_time() {
    let summary = mixed().all();
    assert_eq!((summary.matched, summary.cause_count), (6, 3));
    assert_eq!(counts(&summary.origins), [("billing", 3), ("email", 2), ("(none)", 1)]);
    assert_eq!(counts(&summary.routing_keys), [("order.placed", 6)]);
    let timeline = summary.timeline.unwrap();
    assert_eq!((Some(timeline.start), timeline.step_seconds, timeline.undated), (at(0), 10, 1));
    assert_eq!(timeline.counts.iter().sum::<u64>(), 5);

    let [billing, _, stray] = &summary.causes[..] else { panic!() };
    assert_eq!((billing.count, billing.first_failed_at, billing.last_failed_at), (3, at(60), at(240)));
    let filled: Vec<_> = (0..timeline.counts.len()).filter(|bucket| billing.histogram[*bucket] == 1).collect();
    assert_eq!(filled, [6, 12, 24]);
    assert_eq!((stray.first_failed_at, stray.last_failed_at), (None, None));
}

#[test]
fn a_timeline_fits_any_span_and_needs_a_date() {
    assert_eq!(snapshot([stray("{}")]).all().timeline, None);
    assert_eq!(Snapshot::default().all().timeline, None);
    let timeline = snapshot([1, 1 << 33].map(|time| dead("{}").died("q", time))).all().timeline.unwrap();
    assert!(timeline.counts.len() <= 48);
    assert_eq!((timeline.counts.first(), timeline.counts.last()), (Some(&1), Some(&1)));
}

#[test]
fn the_parts_of_a_selection_narrow_each_other() {
    let snapshot = mixed();
    let billing = || Selection { origins: names(&["billing"]), ..everything() };
    let cases: [(Selection, &[u32]); 8] = [
        (Selection { origins: names(&["email", "(none)"]), ..everything() }, &[1, 4, 6]),
        (Selection { origins: names(&["nowhere"]), ..everything() }, &[]),
        (Selection { reasons: names(&["(none)"]), routing_keys: names(&["order.placed"]), ..everything() }, &[6]),
        (Selection { since: at(60), until: at(180), ..everything() }, &[2, 3]),
        (Selection { positions: vec![5, 1, 2, 2], ..billing() }, &[2, 5]),
        (Selection { first: Some(2), ..billing() }, &[2, 3]),
        (Selection { first: Some(0), ..billing() }, &[]),
        (Selection { first: Some(1), search: Some("position > 2".into()), ..billing() }, &[3]),
    ];
    for (selection, expected) in cases {
        assert_eq!(snapshot.positions(&selection), expected, "{selection:?}");
        assert_eq!(snapshot.matching(&selection).unwrap(), expected);
        assert_eq!(snapshot.summary(&selection).unwrap().matched, expected.len() as u64);
        let (_, items) = snapshot.freeze(&selection, true).unwrap();
        assert_eq!(items.iter().map(|item| item.position).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn messages_without_an_origin_are_planned_only_with_a_target() {
    let snapshot = mixed();
    let (manifest, items) = snapshot.freeze(&everything(), false).unwrap();
    assert_eq!((items.len(), manifest.without_origin), (5, 1));
    let origins: Vec<_> = manifest.causes.iter().map(|cause| (cause.origin.as_deref(), cause.count)).collect();
    assert_eq!(origins, [(Some("email"), 2), (Some("billing"), 3)]);
    assert_eq!(items.iter().map(|item| item.cause).collect::<Vec<_>>(), [0, 1, 1, 0, 1]);

    let (manifest, items) = snapshot.freeze(&everything(), true).unwrap();
    assert_eq!((items.len(), manifest.without_origin), (6, 0));
    assert_eq!(items[5].hash, MessageHash::of(&stray("{}"), &KEY));
}

#[test]
fn a_plan_refuses_what_the_snapshot_never_held() {
    let snapshot = mixed();
    let known = snapshot.all().causes[0].fingerprint.clone();
    let cases = [
        (Selection { causes: vec![known, "00000000000000ff".parse().unwrap()], ..everything() }, "00000000000000ff"),
        (Selection { positions: vec![1, 7], ..everything() }, "position 7"),
        (Selection { positions: vec![0], ..everything() }, "position 0"),
    ];
    for (selection, named) in cases {
        assert!(snapshot.freeze(&selection, true).unwrap_err().message.contains(named));
    }
}

#[test]
fn identical_messages_depart_one_for_each_mention() {
    let snapshot = bodies(["[1]", "[2]", "[1]", "[1]"]);
    assert_eq!(snapshot.find("[1]"), [1, 3, 4]);
    let twin = snapshot.hash_at(1).unwrap();
    snapshot.depart(&[twin, MessageHash([0; 16])]);
    assert_eq!(snapshot.find("[1]"), [3, 4]);
    snapshot.depart(&[twin]);
    assert_eq!((snapshot.len(), snapshot.departed(), snapshot.all().matched), (4, 2, 2));
    assert_eq!(snapshot.regroup(&["$[0]"], false).matched, 2);
    assert_eq!(snapshot.freeze(&everything(), false).unwrap().1.len(), 2);
    snapshot.depart(&[twin; 5]);
    assert_eq!(snapshot.positions(&everything()), [2]);
    assert!(snapshot.message(1).is_some());
}

#[test]
fn a_page_keeps_digits_and_gives_content_only_when_asked() {
    let body = r#"{"id":9007199254740993}"#;
    let snapshot = snapshot([dead("{}"), dead(body).exception("com.shop.Missing", "Order 17 not found"), dead("{}")]);
    let page = snapshot.page(&MessageQuery { offset: 1, limit: Some(1), ..Default::default() }).unwrap();
    let [listed] = &page.messages[..] else { panic!() };
    assert_eq!((page.matched, listed.position, listed.preview.as_str()), (3, 2, body));
    assert_eq!(listed.exception_message.as_deref(), Some("Order 17 not found"));
    assert!(listed.body.is_none() && listed.stack_trace.is_none());

    let opened = snapshot.message(2).unwrap();
    assert_eq!(opened.body.unwrap().get(), body);
    assert!(opened.stack_trace.unwrap().contains("\n\tat com.shop.Handler"));
    assert!([0, 4, u32::MAX].iter().all(|at| snapshot.message(*at).is_none() && snapshot.hash_at(*at).is_none()));
    assert!(snapshot.page(&MessageQuery { offset: u32::MAX, ..Default::default() }).unwrap().messages.is_empty());
}

#[test]
fn intake_reports_the_replays_that_came_back() {
    let (snapshot, plan) = (Snapshot::default(), PlanId::from_random([1; 12]));
    let mut again = dead("{}");
    replay::mark(&mut again, &plan, 3);
    assert_eq!(intake().add(&snapshot, &[dead("{}"), again]), [ReplayId { plan: plan.clone(), item: 3 }]);
    assert_eq!(snapshot.message(2).unwrap().replayed_by, Some(plan));
    assert_eq!(snapshot.all().causes[0].replayed, 1);
}

#[test]
fn queries_see_a_whole_prefix_of_the_queue_while_it_is_read() {
    let message = |number: u64| dead(format!(r#"{{"n":{number},"odd":{},"pad":"{:600}"}}"#, number % 2 == 1, ""));
    let (snapshot, is_done) = (Snapshot::default(), AtomicBool::new(false));
    let check = || {
        let least = snapshot.len();
        let odd = snapshot.summary(&search("$odd = true")).unwrap().matched;
        assert!((least.div_ceil(2)..=snapshot.len().div_ceil(2)).contains(&odd));
        let grouping = snapshot.regroup(&["$odd"], true);
        assert_eq!(grouping.groups.iter().map(|group| group.count).sum::<u64>(), grouping.matched);
        assert!(least == 0 || snapshot.message(least as u32).unwrap().preview.contains(&format!(":{least},")));
    };
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| std::iter::repeat_with(check).find(|()| is_done.load(SeqCst)));
        }
        let (mut intake, mut numbers) = (intake(), 1..);
        for size in 0..100 {
            intake.add(&snapshot, &numbers.by_ref().take(size).map(message).collect::<Vec<_>>());
        }
        intake.finish(&snapshot);
        is_done.store(true, SeqCst);
    });
    assert_eq!(snapshot.find("$odd = true"), (1..=4950).step_by(2).collect::<Vec<_>>());
    assert_eq!(rows(&snapshot.regroup(&["$odd"], true)), ["2475 true", "2475 false"]);
    assert!((1..=4950).all(|at| snapshot.hash_at(at) == Some(MessageHash::of(&message(at.into()), &KEY))));
}

#[test]
fn a_read_on_several_threads_keeps_the_order_whatever_the_sizes() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut message = |number: usize| {
        let filler = "a ".repeat(if random.u8(..100) == 0 { random.usize(..200_000) } else { random.usize(..300) });
        dead(format!(r#"{{"n":{number},"password":"hunter2","filler":"{filler}"}}"#))
    };
    let mut numbers = 1..;
    let batches = [3, 0, 900, 1, 1500, 40].map(|size| Vec::from_iter(numbers.by_ref().take(size).map(&mut message)));
    let snapshot = Snapshot::default();

    snapshot.fill(intake, batches.iter().cloned());

    let expected = Vec::from_iter(batches.iter().flatten().map(|message| MessageHash::of(message, &KEY)));
    assert_eq!(Vec::from_iter((1..=snapshot.len() as u32).flat_map(|at| snapshot.hash_at(at))), expected);
    assert_eq!((snapshot.find("$n = 2444"), snapshot.find("hunter2")), (vec![2444], vec![]));
}

#[test]
fn each_batch_of_a_read_shows_before_the_next_has_come() {
    let snapshot = Snapshot::default();
    let batches = (0..3).map(|before| {
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(20);
        while snapshot.len() < before * 700 {
            assert!(std::time::Instant::now() < deadline, "only {} are shown", snapshot.len());
            std::thread::yield_now();
        }
        vec![dead("{}"); 700]
    });
    snapshot.fill(intake, batches);
    assert_eq!(snapshot.len(), 2100);
}
