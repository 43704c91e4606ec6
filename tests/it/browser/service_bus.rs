use dlqw_testbus::{Filter, Letter, Rights, Settings, TestBus};
use dlqw_tests::{App, Browser, CONNECTION};

const BILLING: &str = "events/Subscriptions/billing";

#[tokio::test]
async fn a_namespace_is_connected_and_a_subscription_s_dead_letters_are_replayed() {
    let bus = TestBus::start();
    bus.declare_topic("events", Settings::default());
    for name in ["billing", "shipping"] {
        bus.subscribe("events", name, Filter::All, Settings::default());
    }
    bus.dead_letter(BILLING, (0..4).map(|number| Letter::number(number).because("NoInvoice", "It is not issued yet")));
    let app = App::start().await;
    app.admin.remove_connection(CONNECTION).await.unwrap();

    let browser = Browser::signed_in(&app, "admin", "/connections/new").await;
    let login = bus.connection_string(Rights::Manage);
    browser.fill("name", "azure").await;
    browser.click("option[value=service_bus]").await;
    browser.enter("password", "not a connection string").await;
    browser.sees(".field .error", "Endpoint").await;
    browser.fill("password", &login.replace(&Rights::Manage.key(), &Rights::Listen.key())).await;
    browser.press("Test").await;
    browser.sees(".notice.bad", "failed at login").await;
    browser.fill("password", &login).await;
    browser.press("Save").await;

    browser.sees(".queues", "billing").await;
    browser.press(&format!("{BILLING}/$DeadLetterQueue")).await;
    browser.sees(".causes", "NoInvoice").await;
    browser.click("#message-1").await;
    browser.sees(".panel", "It is not issued yet").await;
    browser.press("Plan replay").await;
    browser.sees(".finding.bad", "shipping").await;
    browser.press("Override this blocker").await;
    browser.approve_and_run("4").await;
    browser.sees(".headline", "4 of 4 sent").await;
    assert_eq!([BILLING, "events/Subscriptions/shipping"].map(|path| bus.depth(path)), [4, 4]);

    browser.press("Vault").await;
    browser.click(".shelf strong a").await;
    browser.sees(".extent", "Whole shelf 4 messages").await;
    browser.press("More actions").await;
    browser.sees(".ways", "Service Bus lets nobody write to a dead-letter queue").await;
    browser.press("Close").await;

    // The secret is kept through an edit that leaves it empty.
    browser.press("Connections").await;
    browser.press("Edit").await;
    browser.click("[name=read_only]").await;
    browser.press("Test").await;
    browser.sees(".notice.good", "works").await;
    browser.press("Save").await;
    browser.sees("tbody", "Service Bus · Connection string Read-only").await;
}
