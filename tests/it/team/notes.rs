use dlqw_api::NewNote;
use dlqw_domain::plan::PlanState;
use dlqw_tests::*;

#[tokio::test]
async fn a_cause_keeps_its_note_and_its_approved_plans() {
    let app = App::start().await.with_dead_letters(3).await;
    let fingerprint = app.summary(&app.inspect(DLQ).await).await.causes[0].fingerprint.clone();
    let note = |text: &str| NewNote { queue: DLQ.into(), fingerprint: fingerprint.clone(), text: text.into() };
    app.operator.set_note(CONNECTION, &note(&"x".repeat(2001))).await.refused(400);
    app.operator.set_note(CONNECTION, &note(" Mended by Tuesday's release\n")).await.unwrap();
    let (_draft, replayed) = (app.plan(DLQ, full_speed()).await, app.replay(DLQ).await);

    let records = app.viewer.cause_records(CONNECTION, DLQ).await.unwrap();

    let ([record], text) = (&records[..], "Mended by Tuesday's release") else { panic!("{records:?}") };
    assert_eq!(record.note.as_ref().map(|it| (&*it.text, &*it.by)), Some((text, "operator")));
    let plans = Vec::from_iter(record.plans.iter().map(|it| (&it.id, it.state, it.of_cause, it.tally.done)));
    assert_eq!(plans, [(&replayed.id, PlanState::Completed, 3, 3)]);
    assert!(!app.database.dump().await.contains("Tuesday"));
    app.operator.set_note(CONNECTION, &note("")).await.unwrap();
    assert_eq!(app.viewer.cause_records(CONNECTION, DLQ).await.unwrap()[0].note, None);
}
