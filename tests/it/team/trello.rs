//! Cards, on a local server that follows Trello's documented API.

use dlqw_api::{CardSubject, Inspection, TrelloInput};
use dlqw_tests::*;
use serde_json::json;

use super::{CONTENT, SECRET, failure};

const FIRST: CardSubject = CardSubject::Message(1);

async fn start_at(url: &str) -> (App, Inspection) {
    let app = App::builder().workers(0).set("DLQW_TRELLO_URL", url).set("DLQW_LOG", "trace");
    let app = app.set("DLQW_PUBLIC_URL", "http://127.0.0.1:1").start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, (1..=60).map(|n| failure("No `[stock](x)`", &format!("order-{n}")))).await;
    app.admin.set_trello(&TrelloBoard::input()).await.unwrap();
    let inspection = app.inspect(DLQ).await;
    (app, inspection)
}

#[tokio::test]
async fn settings_are_checked_with_trello_and_their_secrets_are_never_seen_again() {
    let trello = TrelloBoard::start().await;
    let (app, _) = start_at(&trello.url()).await;
    let input = TrelloBoard::input;
    for (field, wrong) in [
        ("board_id", TrelloInput { board_id: "missing".into(), ..input() }),
        ("list_id", TrelloInput { list_id: "../cards".into(), ..input() }),
        ("label_ids", TrelloInput { label_ids: vec!["missing".into()], ..input() }),
    ] {
        assert_eq!(app.admin.set_trello(&wrong).await.refused(400).field.unwrap(), field);
    }
    app.admin.set_trello(&TrelloInput { token: Some("revoked".into()), ..input() }).await.refused(502);

    let saved = app.admin.set_trello(&TrelloInput { api_key: None, token: None, ..input() }).await.unwrap();

    assert_eq!((&*saved.board_name, &*saved.list_name), ("Incidents", "New"));
    let urls = Vec::from_iter(trello.mock.heard().iter().map(|request| request.uri.to_string())).concat();
    let seen = format!("{urls}{saved:?}{}{}", app.server.log(), app.database.dump().await);
    assert!([input().api_key, input().token].into_iter().flatten().all(|secret| !seen.contains(&secret)));
}

#[tokio::test]
async fn a_message_shows_the_cards_in_which_its_correlation_id_stands() {
    let trello = TrelloBoard::start().await;
    trello.add_card("Stuck refund", "It is order-1, again.");
    trello.add_card("Order 1 is not it", "Nor are order-12 and order-1-b");
    let (app, inspection) = start_at(&trello.url()).await;

    let found = app.viewer.find_cards(&inspection.id, &FIRST).await.unwrap();

    let [card] = &found.cards[..] else { panic!("{found:?}") };
    assert_eq!((&*card.name, &*card.url), ("Stuck refund", "https://trello.com/c/card1"));
    assert_eq!((card.list.as_deref(), &card.members[..]), (Some("Doing"), &["On Call".to_owned()][..]));
}

#[tokio::test]
async fn a_card_carries_no_payload_and_is_remembered_while_the_search_lags() {
    let trello = TrelloBoard::start().await;
    let (app, inspection) = start_at(&trello.url()).await;
    let cause = CardSubject::Cause(app.summary(&inspection).await.causes[0].fingerprint.clone());

    for about in [&FIRST, &cause] {
        assert_eq!(app.viewer.find_cards(&inspection.id, about).await.unwrap().cards, []);
        let create = async || app.operator.create_card(&inspection.id, about).await;
        let (one, other) = tokio::join!(create(), create());
        let card = one.or(other).unwrap();
        assert_eq!(create().await.unwrap(), card);
        assert_eq!(app.viewer.find_cards(&app.inspect(DLQ).await.id, about).await.unwrap().cards, [card]);
    }

    let cards = trello.board().cards.clone();
    assert_eq!((cards.len(), &cards[0]["name"]), (2, &json!("DLX orders.created")));
    assert_eq!(cards[0]["idLabels"], json!(TrelloBoard::input().label_ids));
    for card in cards.iter().map(|card| card["desc"].as_str().unwrap()) {
        for part in ["`order-1`", "No '[stock](x)'", "60 messages", "(http://127.0.0.1:1/queue?connection=shop&name="] {
            assert!(card.contains(part), "{part} is not in {card}");
        }
    }
    let sent = format!("{:?}", trello.mock.heard());
    assert!(!sent.contains(SECRET) && !sent.contains(CONTENT), "{sent}");
}

#[tokio::test]
async fn requests_stay_under_the_rate_limit_and_stop_when_trello_says_so() {
    let trello = TrelloBoard::start().await;
    let (app, inspection) = start_at(&trello.url()).await;
    let find = async |position| app.viewer.find_cards(&inspection.id, &CardSubject::Message(position)).await.unwrap();
    // The window that is in force never ends, however slow this machine is.
    let open_window = async || {
        let sql = "UPDATE trello_requests SET since = now() + interval '1 hour', count = 0";
        sqlx::query(sql).execute(&mut app.database.connect().await).await.unwrap();
        trello.mock.heard().len()
    };

    let before = open_window().await;
    let answers = futures_util::future::join_all((1..=55).map(find)).await;
    assert_eq!(trello.mock.heard().len() - before, 45);
    assert_eq!(answers.iter().filter(|it| it.fault.as_ref().is_some_and(|why| why.contains("limit"))).count(), 10);

    let before = open_window().await;
    trello.board().outage = Some(429);
    assert!(find(56).await.fault.is_some() && find(57).await.fault.is_some());
    assert_eq!(trello.mock.heard().len() - before, 1);
}

#[tokio::test]
async fn triage_goes_on_while_trello_hangs_and_a_failed_card_can_be_tried_again() {
    let trello = TrelloBoard::start().await;
    let proxy = Proxy::before(&trello.url()).await;
    let (app, inspection) = start_at(&proxy.url).await;
    trello.board().outage = Some(503);
    app.operator.create_card(&inspection.id, &FIRST).await.refused(502);
    trello.board().outage = None;
    let card = app.operator.create_card(&inspection.id, &FIRST).await.unwrap();

    proxy.stall_from("/search");
    let (found, ()) = tokio::join!(app.viewer.find_cards(&inspection.id, &FIRST), async {
        proxy.caught().await;
        let asked = trello.mock.heard().len();
        assert_eq!(app.messages(&app.inspect(DLQ).await).await.len(), 60);
        assert_eq!(trello.mock.heard().len(), asked);
        proxy.cut();
    });

    let found = found.unwrap();
    assert!(found.cards == [card] && found.fault.unwrap().contains("could not be reached"));
}
