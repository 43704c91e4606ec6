use dlqw_tests::*;
use serde_json::json;

use super::queue_page;

/// Enough for the list to be scaled down to a height that browsers allow.
const MANY: u64 = 24_000;

async fn scroll(browser: &Browser, to: &str) {
    browser.script(&format!("const list = document.querySelector('.virtual'); list.scrollTop = {to}"), vec![]).await;
}

/// The position of the message at the list's top edge.
async fn top_row(browser: &Browser) -> u64 {
    let script = "const edge = document.querySelector('.virtual')?.getBoundingClientRect().top + 1;
        const row = [...document.querySelectorAll('.virtual li')].find(it => it.getBoundingClientRect().bottom > edge);
        return Number(row?.querySelector('a')?.id.replace('message-', '')) || null";
    eventually("the rows", async || browser.script(script, vec![]).await.as_u64()).await
}

#[tokio::test]
async fn a_long_list_holds_few_rows_and_keeps_its_place() {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.publish("", DLQ, numbered(1..=MANY)).await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    browser.sees(".extent", "Whole queue").await;
    browser.sees(".messages h2", "24,000 messages").await;

    browser.click("[aria-label='Pick message 2']").await;
    scroll(&browser, "300 * 56").await;
    browser.shift_click("[aria-label='Pick message 303']").await;
    browser.sees(".action-bar", "302 messages picked by hand").await;

    scroll(&browser, "list.scrollHeight").await;
    browser.sees(".virtual li:last-child", r#"{"n":24000}"#).await;
    scroll(&browser, "list.scrollHeight / 2").await;
    until("the middle", async || top_row(&browser).await.abs_diff(MANY / 2) < 20).await;
    assert!(browser.count(".virtual li").await < 40);

    // A small move is not scaled, or it would skip rows.
    let middle = top_row(&browser).await;
    scroll(&browser, "list.scrollTop + 9 * 56").await;
    until("nine rows further", async || top_row(&browser).await == middle + 9).await;

    let page_top = async || browser.script("return Math.round(scrollY)", vec![]).await;
    browser.script("scrollTo(0, 150)", vec![]).await;
    let is_saved = format!("return history.state.page == 150 && Math.ceil(history.state.list / 56) >= {}", middle + 8);
    until("the place to be saved", async || browser.script(&is_saved, vec![]).await == true).await;
    browser.reload().await;
    until("the place after a reload", async || top_row(&browser).await == middle + 9 && page_top().await == 150).await;
    browser.command("Vault").await;
    browser.sees("h1", "Vault").await;
    // The list is drawn before its rows come.
    let delay = "const send = window.fetch, pause = () => new Promise(done => setTimeout(done, 1500));
        window.fetch = async (url, init) => (url.endsWith('/messages') && await pause(), send(url, init))";
    browser.script(delay, vec![]).await;
    browser.back().await;
    until("the place after going back", async || top_row(&browser).await == middle + 9 && page_top().await == 150)
        .await;

    browser.type_keys("jjx").await;
    browser.sees(".panel .json", &format!("n: {}", middle + 10)).await;
    browser.sees(".action-bar", "1 message picked by hand").await;
}
