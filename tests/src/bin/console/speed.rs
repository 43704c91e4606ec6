//! Holds the console to its targets. Times are taken inside the browser, so the driver's own delays stay out.

use std::{process::ExitCode, time::Duration};

use dlqw_tests::{App, Browser, console_assets};
use serde_json::json;

const ROUNDS: usize = 9;
/// Between clicks, so that none is charged for the panels that the one before is still loading.
const READING_TIME: Duration = Duration::from_millis(400);

/// Clicks `arguments[0]`. Gives the milliseconds until a frame is drawn with any change, and with `arguments[1]` in it.
const CLICK: &str = "
    const [target, result] = arguments, frame = () => new Promise(requestAnimationFrame), start = performance.now();
    if (document.querySelector(result)) throw new Error(`${result} is there already`);
    let hasChanged = false;
    const observer = new MutationObserver(() => { hasChanged = true; observer.disconnect(); });
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    const drawn = async isThere => {
        do await frame(); while (!isThere());
        await new Promise(done => setTimeout(done));
        return performance.now() - start;
    };
    document.querySelector(target).click();
    return Promise.all([drawn(() => hasChanged), drawn(() => document.querySelector(result))]);";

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

fn median_and_worst(mut figures: Vec<f64>) -> (f64, f64) {
    figures.sort_by(f64::total_cmp);
    (figures[figures.len() / 2], figures[figures.len() - 1])
}

pub async fn measure(app: &App) -> ExitCode {
    let mut is_met = true;
    let mut report = |name: &str, figures: Vec<f64>, unit: &str, target: f64| {
        let (median, worst) = median_and_worst(figures);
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
    tokio::time::sleep(Duration::from_secs(5)).await;

    let (mut loads, mut clicks) = (Vec::new(), CLICKS.map(|_| Vec::new()));
    for _ in 0..=ROUNDS {
        browser.open("/").await;
        loads.push(browser.script(FIRST_PAGE, vec![]).await.as_f64().unwrap());
    }
    for _ in 0..ROUNDS {
        for ((_, target, result), times) in CLICKS.iter().zip(&mut clicks) {
            browser.until_none(".skeleton").await;
            let taken = browser.script(CLICK, vec![json!(target), json!(result)]).await;
            times.push(serde_json::from_value::<(f64, f64)>(taken).unwrap());
            tokio::time::sleep(READING_TIME).await;
        }
    }
    let cached = loads.split_off(1);
    report("First page, empty cache", loads, "ms", 1000.0);
    report("First page, cached", cached, "ms", 1000.0);
    for ((name, ..), times) in CLICKS.iter().zip(clicks) {
        let (answered, loaded) = times.into_iter().unzip();
        report(name, answered, "ms", 100.0);
        let (median, worst) = median_and_worst(loaded);
        println!("{:<34}{median:>6.0} ms  (worst {worst:.0})", "  with all its data");
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
