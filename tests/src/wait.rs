use std::time::Duration;

use tokio::time::{sleep, timeout};

/// Only a failing test waits this long, so it can be generous to a busy machine.
const PATIENCE: Duration = Duration::from_secs(90);
const PAUSE: Duration = Duration::from_millis(25);

/// Fails the test, instead of hanging it, if `work` never ends.
pub async fn in_time<T>(what: &str, work: impl Future<Output = T>) -> T {
    timeout(PATIENCE, work).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Asks until the answer is `Some`.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    settle(what, async || ask().await.ok_or("nothing")).await
}

pub async fn until(what: &str, mut ask: impl AsyncFnMut() -> bool) {
    eventually(what, async || ask().await.then_some(())).await
}

/// Asks until the answer is `Ok`, and reports the last `Err` if it never is.
pub(crate) async fn settle<T, Seen: std::fmt::Debug>(what: &str, mut ask: impl AsyncFnMut() -> Result<T, Seen>) -> T {
    let mut last = None;
    let asking = async {
        loop {
            match ask().await {
                Ok(answer) => return answer,
                Err(seen) => last = Some(seen),
            }
            sleep(PAUSE).await;
        }
    };
    let outcome = timeout(PATIENCE, asking).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}; last saw {last:#?}"))
}
