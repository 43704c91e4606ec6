//! Replays with a patch.

use dlqw_api::{NewEdit, Plan};
use dlqw_domain::{
    patch::{Edit, Patch},
    plan::FindingCode,
    selection::Selection,
    vault::Shelf,
};
use dlqw_tests::*;
use lapin::types::AMQPValue;
use serde_json::json;

fn set(place: &str, value: &str) -> Edit {
    Edit::Set { place: place.into(), value: value.into() }
}

async fn with_letters(letters: impl IntoIterator<Item = Letter>) -> App {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, letters).await;
    app
}

async fn try_edit(app: &App, selection: Selection, edits: &[Edit]) -> dlqw_cli::Result<Plan> {
    let inspection = app.inspect(DLQ).await.id;
    app.operator
        .create_edit(&NewEdit { inspection, selection, settings: full_speed(), patch: Patch(edits.into()) })
        .await
}

async fn bodies(app: &App, queue: &str, count: u64) -> Vec<String> {
    let taken = app.broker.take(queue, count).await;
    taken.into_iter().map(|message| String::from_utf8(message.body).unwrap()).collect()
}

#[tokio::test]
async fn case_11_digits_and_secrets_survive_an_edit_of_another_field() {
    let body = r#"{ "total": 9007199254740993, "rate": 1.10, "password": "hunter2", "currency": "XXX" }"#;
    let app = with_letters([Letter::new(body).headers(json!({"tenant": "a", "token": "hunter2"}))]).await;
    let shown = app.messages(&app.inspect(DLQ).await).await.remove(0).body.unwrap();
    assert!(shown.get().contains(r#""total":9007199254740993,"rate":1.10"#));

    let plan =
        try_edit(&app, Selection::default(), &[set("$currency", r#""EUR""#), set("#tenant", "7")]).await.unwrap();
    let previews = app.dry_run(&plan).await.edit_previews;
    let expected = json!([
        {"place": "$currency", "before": "\"XXX\"", "after": "\"EUR\""},
        {"place": "#tenant", "before": "\"a\"", "after": "\"7\""},
    ]);
    assert_eq!(json!(previews[0].differences), expected);

    app.completed(&app.launch(&plan).await).await;
    let sent = app.broker.take(ORDERS, 1).await.remove(0);
    assert_eq!(sent.body, body.replace("XXX", "EUR").into_bytes());
    assert_eq!(sent.header("tenant"), Some(&AMQPValue::LongString("7".into())));
    assert_eq!(sent.text_header("token").as_deref(), Some("hunter2"));
}

#[tokio::test]
async fn case_22_only_the_edited_body_arrives_when_its_cause_is_replayed_too() {
    let app = with_letters(numbered(0..3)).await;
    let second = Selection { positions: vec![2], ..Selection::default() };
    let plan = try_edit(&app, second, &[set("$n", "91")]).await.unwrap();
    app.completed(&app.launch(&plan).await).await;
    assert_eq!(app.replay(DLQ).await.count, 2);
    assert_eq!(bodies(&app, ORDERS, 3).await, [r#"{"n":91}"#, r#"{"n":0}"#, r#"{"n":2}"#]);
    assert_eq!((app.broker.depth(ORDERS).await, app.broker.depth(DLQ).await), (0, 0));
    assert_eq!(app.shelved(Shelf::Discarded).await, [1]);
}

#[tokio::test]
async fn a_message_that_the_patch_does_not_fit_is_reported_and_left() {
    let misfits = [r#"{"other":1}"#, "not JSON"];
    let app = with_letters([misfits[0], r#"{"qty":1}"#, misfits[1]].map(Letter::new)).await;
    let rename = Edit::Rename { place: "$qty".into(), to: "quantity".into() };
    let plan = try_edit(&app, Selection::default(), &[rename]).await.unwrap();
    let findings = app.dry_run(&plan).await.dry_run.unwrap().findings;
    let reported = findings.iter().filter(|finding| finding.code == FindingCode::Misfit);
    assert_eq!(reported.map(|finding| finding.count).sum::<u64>(), 2);

    assert_eq!(app.execute(&plan).await.tally.done, 1);
    assert_eq!(bodies(&app, ORDERS, 1).await, [r#"{"quantity":1}"#]);
    assert_eq!(bodies(&app, DLQ, 2).await, misfits);
}

#[tokio::test]
async fn a_patch_neither_sends_a_placeholder_nor_uncovers_a_secret() {
    let app = with_letters([Letter::json(json!({"password": "hunter2"}))]).await;
    let refusal = try_edit(&app, Selection::default(), &[set("$password", r#""[masked]""#)]).await.refused(400);
    assert!(json!(refusal).to_string().contains("placeholder"));

    let rename = Edit::Rename { place: "$password".into(), to: "note".into() };
    let checked = app.dry_run(&try_edit(&app, Selection::default(), &[rename]).await.unwrap()).await;
    assert!(finding(&checked, FindingCode::Misfit).message.contains("masked value"));
    assert!(!json!(checked).to_string().contains("hunter2"));
}
