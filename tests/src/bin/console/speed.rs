//! Holds the console to its targets. Times are taken inside the browser, so the driver's own delays stay out.

use std::process::ExitCode;

use dlqw_tests::{App, Browser, console_assets};
use serde_json::json;

const ROUNDS: usize = 9;

/// Clicks `arguments[0]`, and gives the milliseconds until a frame has been drawn with `arguments[1]` in it.
const CLICK: &str = "
    const [target, result] = arguments, frame = () => new Promise(requestAnimationFrame), start = performance.now();
    if (document.querySelector(result)) throw new Error(`${result} is there already`);
    document.querySelector(target).click();
    return (async () => {
        do await frame(); while (!document.querySelector(result));
        await new Promise(done => setTimeout(done));
        return performance.now() - start;
    })();";

/// From the start of the navigation until the queues are listed. If they are there already, it errs on the slow side.
const FIRST_PAGE: &str = "return (async () => {
        while (!document.querySelector('.queues a')) await new Promise(requestAnimationFrame);
        return performance.now();
    })();";

/// A name, what is clicked, and what shows that the click has been answered in full. Each starts where the last ended.
const CLICKS: [(&str, &str, &str); 7] = [
    ("Open a queue that has been read", ".queues a[href*='orders.dlq']", ".virtual a"),
    ("Pick a cause", ".causes li:nth-child(2) input", ".virtual li[aria-setsize='87'] a"),
    ("Open a message", ".virtual a", ".panel .json"),
    ("Close it", ".panel > header > :last-child", ".console:not(:has(.panel))"),
    ("Filter by a facet", ".facets section:nth-child(3) button:last-of-type", ".causes li:only-child"),
    ("Go to the audit trail", "nav a[href$='/audit']", ".audit td"),
    ("Go to the overview", "nav a[href='/']", ".queues a"),
];

pub async fn measure(app: &App) -> ExitCode {
    let mut is_met = true;
    let mut report = |name: &str, mut figures: Vec<f64>, unit: &str, target: f64| {
        figures.sort_by(f64::total_cmp);
        let (median, worst) = (figures[figures.len() / 2], figures[figures.len() - 1]);
        let verdict = if median <= target { "" } else { "  MISSED" };
        println!("{name:<34}{median:>6.0} {unit}  (worst {worst:.0}, target {target:.0}){verdict}");
        is_met &= median <= target;
    };
    let bytes: usize = console_assets(&app.server).await.iter().map(|(_, size, _)| size).sum();
    report("Compressed bundle", vec![bytes as f64 / 1000.0], "kB", 700.0);

    app.inspect("orders.dlq").await;
    let browser = Browser::start(&app.server.url).await;
    // A page of the same site, so that Firefox has finished starting and has nothing of the console in its cache.
    browser.open("/health/live").await;
    let credentials = json!({ "user": "operator", "password": dlqw_tests::PASSWORD });
    let sign_in = "return fetch('/api/v1/session', { method: 'POST', body: JSON.stringify(arguments[0]), \
        headers: { 'content-type': 'application/json' } }).then(answer => answer.status)";
    assert_eq!(browser.script(sign_in, vec![credentials]).await, 200);
    tokio::time::sleep(std::time::Duration::from_secs(5)).await;

    let (mut loads, mut clicks) = (Vec::new(), CLICKS.map(|_| Vec::new()));
    for _ in 0..=ROUNDS {
        browser.open("/").await;
        loads.push(browser.script(FIRST_PAGE, vec![]).await.as_f64().unwrap());
    }
    for _ in 0..ROUNDS {
        for ((_, target, result), times) in CLICKS.iter().zip(&mut clicks) {
            browser.until_none(".skeleton").await;
            times.push(browser.script(CLICK, vec![json!(target), json!(result)]).await.as_f64().unwrap());
        }
    }
    let cached = loads.split_off(1);
    report("First page, empty cache", loads, "ms", 1000.0);
    report("First page, cached", cached, "ms", 1000.0);
    for ((name, ..), times) in CLICKS.iter().zip(clicks) {
        report(name, times, "ms", 100.0);
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
