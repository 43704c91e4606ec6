//! Files out of a queue or the vault, and back in.

use dlqw_api::{Export, ExportFormat, Inspection, MessageView};
use dlqw_cli::Client;
use dlqw_domain::{
    audit::AuditAction,
    plan::Action,
    selection::Selection,
    vault::{Reason, Shelf},
};
use dlqw_tests::*;
use lapin::types::{AMQPValue, DecimalValue, FieldTable};
use serde_json::json;

async fn export(client: &Client, of: &Inspection, format: ExportFormat, search: &str) -> dlqw_cli::Result<String> {
    let selection = Selection { search: Some(search.into()), ..Selection::default() };
    let file = client.export(&of.id, &Export { format, selection }).await?.whole().await?;
    Ok(String::from_utf8(file).unwrap())
}

fn with_every_field_type() -> Letter {
    let values = [
        AMQPValue::Void,
        AMQPValue::Boolean(true),
        AMQPValue::ShortShortInt(i8::MIN),
        AMQPValue::ShortShortUInt(u8::MAX),
        AMQPValue::ShortInt(i16::MIN),
        AMQPValue::ShortUInt(u16::MAX),
        AMQPValue::LongInt(i32::MIN),
        AMQPValue::LongUInt(u32::MAX),
        AMQPValue::LongLongInt(9_007_199_254_740_993),
        AMQPValue::Float(0.1),
        AMQPValue::Double(0.1 + 0.2),
        AMQPValue::DecimalValue(DecimalValue { scale: 2, value: 1999 }),
        AMQPValue::Timestamp(1_799_056_800),
        AMQPValue::LongString(b"\xff not text".to_vec().into()),
        AMQPValue::ByteArray(b"text".to_vec().into()),
    ];
    let mut headers = FieldTable::default();
    for (number, value) in values.iter().enumerate() {
        headers.insert(format!("h{number}").into(), value.clone());
    }
    headers.insert("table".into(), AMQPValue::FieldTable(headers.clone()));
    headers.insert("array".into(), AMQPValue::FieldArray(values.to_vec().into()));
    Letter::new(Vec::from_iter(0..=u8::MAX)).with(|properties| {
        let properties = properties.with_headers(headers).with_priority(3).with_timestamp(7).with_delivery_mode(2);
        properties.with_type("Größe".into()).with_correlation_id("".into()).with_app_id("shop".into())
    })
}

#[tokio::test]
async fn every_field_type_survives_the_vault_an_export_and_an_import() {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, [with_every_field_type()]).await;
    let original = app.broker.peek(DLQ).await;

    let queue = app.inspect(DLQ).await;
    let from_queue = export(&app.admin, &queue, ExportFormat::Raw, "").await.unwrap();
    app.carry_out(Action::Park, &queue, Selection::default()).await;
    let from_vault = export(&app.admin, &app.inspect_shelf(Shelf::Parked).await, ExportFormat::Raw, "").await.unwrap();
    assert_eq!(from_vault, from_queue);

    let edited = format!("\u{feff}{}", from_vault.replace('\n', "\r\n\r\n"));
    assert_eq!(app.admin.import(CONNECTION, DLQ, edited).await.unwrap().count, 1);
    assert_eq!(app.holdings().await, [(Shelf::Parked, Reason::Parked, 1), (Shelf::Parked, Reason::Imported, 1)]);
    app.carry_out(Action::Restore, &app.inspect_shelf(Shelf::Parked).await, Selection::default()).await;
    for restored in app.broker.take(DLQ, 2).await {
        assert_eq!((&restored.properties, &restored.body), (&original.properties, &original.body));
    }
}

#[tokio::test]
async fn operators_get_masked_files_of_a_selection_and_nothing_leaves_the_queue() {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    let letter = |n: u64| {
        Letter::json(json!({"n": n, "password": "hunter2"})).with(|it| it.with_message_id(format!("={n}+1").into()))
    };
    app.broker.fail(ORDERS, (0..3).map(letter)).await;
    let inspection = app.inspect(DLQ).await;

    let lines = export(&app.operator, &inspection, ExportFormat::Json, "$n > 0").await.unwrap();
    let position = |line| serde_json::from_str::<MessageView>(line).unwrap().position;
    assert_eq!(lines.lines().map(position).collect::<Vec<_>>(), [2, 3]);
    let sheet = export(&app.operator, &inspection, ExportFormat::Csv, "$n = 2").await.unwrap();
    assert!(sheet.lines().count() == 2 && sheet.contains(r#","'=2+1","#), "{sheet}");
    assert!(!lines.contains("hunter2") && !sheet.contains("hunter2"));

    export(&app.operator, &inspection, ExportFormat::Raw, "").await.refused(403);
    let problem = export(&app.operator, &inspection, ExportFormat::Csv, "$n >").await.refused(400);
    assert_eq!(problem.search_fault_at(), Some(5));
    let raw = export(&app.admin, &inspection, ExportFormat::Raw, "$n = 1").await.unwrap();
    assert!(raw.lines().count() == 2 && raw.contains("hunter2") && raw.contains("=1+1"));
    assert_eq!(app.audited(AuditAction::MessagesExported).await.len(), 3);
    app.broker.expect(DLQ, 0..3).await;
}

#[tokio::test]
async fn a_bad_file_names_its_line_and_imports_nothing() {
    let app = App::builder().workers(0).start().await.with_dead_letters(3000).await;
    let inspection = app.inspect(DLQ).await;
    let raw = export(&app.admin, &inspection, ExportFormat::Raw, "").await.unwrap();
    let (all_but_last, _) = raw.trim_end().rsplit_once('\n').unwrap();
    let cases = [
        (format!("{all_but_last}\nhunter2\n"), "Line 3,001: it is not valid JSON"),
        (all_but_last.into(), "ends after 2,999 of its 3,000 messages"),
        (export(&app.admin, &inspection, ExportFormat::Json, "$n = 1").await.unwrap(), "masked export"),
        (String::new(), "empty"),
    ];
    for (file, explanation) in cases {
        let problem = app.admin.import(CONNECTION, DLQ, file).await.refused(400);
        assert!(problem.message.contains(explanation) && !problem.message.contains("hunter2"), "{problem}");
        assert_eq!(app.holdings().await, []);
    }
    app.admin.import(CONNECTION, DLQ, raw).await.unwrap();
    assert_eq!(app.shelved(Shelf::Parked).await, Vec::from_iter(0..3000));
}

#[tokio::test]
async fn a_raw_export_of_messages_that_have_gone_never_looks_whole_and_says_why() {
    let app = App::builder().workers(0).start().await.with_dead_letters(5).await;
    let inspection = app.inspect(DLQ).await;
    let raw = async || export(&app.admin, &inspection, ExportFormat::Raw, "").await;

    app.broker.take(DLQ, 5).await;
    assert!(raw().await.refused(409).message.starts_with("5 messages of the selection could not be found"));

    // At its old depth, the queue gives no sign until it is read.
    app.broker.publish("", DLQ, numbered(5..10)).await;
    app.broker.wait_for_depth(DLQ, 5).await;
    assert!(raw().await.is_err());
    assert!(raw().await.refused(409).message.starts_with("5 messages of the selection could not be found"));
    app.broker.expect(DLQ, 5..10).await;
}
