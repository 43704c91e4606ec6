//! What people use instead. Each returns messages a second.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use dlqw_lab::broker::{self, Broker, Letter, PREFETCH, Route, VHOST};
use dlqw_lab::until;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde_json::json;
use serde_json::value::RawValue;

use crate::report::rate;

const SHOVEL_LIMIT: Duration = Duration::from_secs(600);

/// "Get messages" of the management UI, in one request. The clock stops before the answer is parsed.
pub async fn management_get(broker: &Broker, route: &Route, count: usize) -> Result<f64> {
    let request = broker.management.request(Method::POST, &format!("queues/{VHOST}/{}/get", route.dlq));
    let request = request.json(&json!({ "count": count, "ackmode": "ack_requeue_true", "encoding": "auto" }));
    let started = Instant::now();
    let answer = request.send().await?.error_for_status()?.bytes().await?;
    let rate = rate(count, started);
    let got = serde_json::from_slice::<Vec<&RawValue>>(&answer)?.len();
    ensure!(got == count, "the management API gave {got} of {count} messages");
    Ok(rate)
}

/// Holds every message and does no work. The clock stops before they are given back.
pub async fn bare_consumer(broker: &Broker, route: &Route, count: usize) -> Result<f64> {
    let started = Instant::now();
    let (mut channels, mut consumers) = (Vec::new(), Vec::new());
    for _ in 0..count.div_ceil(PREFETCH.into()) {
        let (channel, consumer) = broker.consume(&route.dlq).await?;
        channels.push((channel, consumer.tag()));
        consumers.push(consumer);
    }
    let mut deliveries = stream::select_all(consumers);
    deliveries.by_ref().take(count).try_for_each(async |_| Ok(())).await?;
    let rate = rate(count, started);
    // All are cancelled first, or what one channel gives back would go to the next.
    for (channel, tag) in &channels {
        channel.basic_cancel(tag.clone(), Default::default()).await?;
    }
    for (channel, _) in channels {
        broker::close(channel).await?;
    }
    Ok(rate)
}

/// Get, publish, await the confirm, acknowledge: the usual replay script.
pub async fn one_by_one(broker: &Broker, route: &Route, count: usize) -> Result<f64> {
    let started = Instant::now();
    for _ in 0..count {
        let message = broker.channel.basic_get(route.dlq.as_str().into(), Default::default()).await?;
        let delivery = message.context("the queue ran dry")?.delivery;
        let copy = Letter { routing_key: route.origin.clone(), properties: delivery.properties, body: delivery.data };
        broker.publish("", [copy]).await?;
        delivery.acker.ack(Default::default()).await?;
    }
    Ok(rate(count, started))
}

/// A dynamic shovel with its defaults, which include acknowledging on confirm.
pub async fn shovel(broker: &Broker, route: &Route, count: usize, uri: &str) -> Result<f64> {
    let path = format!("parameters/shovel/{VHOST}/{}", route.origin);
    let shovel = json!({ "src-uri": uri, "src-queue": route.dlq, "dest-uri": uri, "dest-queue": route.origin });
    let started = Instant::now();
    broker.management.put(&path, &json!({ "value": shovel })).await?;
    until("the shovel", SHOVEL_LIMIT, async || Ok(broker.depth(&route.origin).await? >= count)).await?;
    let rate = rate(count, started);
    broker.management.delete_if_present(&path).await?;
    Ok(rate)
}
