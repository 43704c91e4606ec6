//! A replay that fails again lands behind the backlog. A private queue, bound beside the dead-letter queue, sees it
//! at once.

use std::sync::Arc;

use async_trait::async_trait;
use dlqw_domain::{
    message::{Table, Value},
    replay::ReplayId,
};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::{
    OWN_PREFIX, RabbitMq,
    management::{Arguments, Binding},
    outlet::on_own_channel,
    routing::Topology,
};
use crate::{
    Result, Watch,
    amqp::{self, Connection, Event},
};

pub struct ReturnWatch {
    connection: Connection,
    covered: Vec<bool>,
    returns: Arc<Mutex<Vec<ReplayId>>>,
    listener: Option<JoinHandle<()>>,
}

impl ReturnWatch {
    pub async fn open(broker: &RabbitMq, source: &str, targets: &[String]) -> Result<Self> {
        let purpose = format!("watching beside {source}");
        let (topology, connection) = tokio::try_join!(broker.management().topology(), broker.connect(&purpose))?;
        let mut watch =
            Self { connection, covered: vec![false; targets.len()], returns: Arc::default(), listener: None };
        match watch.listen(&topology, source, targets).await {
            // Without the permission the caller falls back on the source's depth.
            Err(error) if !error.has_code(amqp::ACCESS_REFUSED) => Err(error.into()),
            _ => Ok(watch),
        }
    }

    async fn listen(&mut self, topology: &Topology, source: &str, targets: &[String]) -> amqp::Result<()> {
        let queue = format!("{OWN_PREFIX}watch.{}", super::random_name());
        let mut channel = self.connection.channel()?;
        let bounds = [
            ("x-queue-type", Value::text("classic")),
            ("x-max-length", Value::I32(50_000)),
            ("x-max-length-bytes", Value::I32(64 << 20)),
            ("x-overflow", Value::text("drop-head")),
            // What it drops must go nowhere, whatever dead-letter exchange a catch-all policy names.
            ("x-dead-letter-exchange", Value::text(queue.clone())),
        ];
        channel.declare_exclusive_queue(&queue, &bounds.into()).await?;

        // A framework that moves failures itself publishes them to an exchange of the source.
        let beside_source = self.copy_bindings(topology, &queue, topology.bindings_into(source)).await?;
        for (index, target) in targets.iter().enumerate() {
            let rule = topology.queues.get(target).and_then(|(_, settings)| settings.dead_lettering.as_ref());
            self.covered[index] = match rule {
                Some(rule) => self.copy_bindings(topology, &queue, topology.bindings_from(&rule.exchange)).await?,
                None => beside_source,
            };
        }

        channel.consume(&queue, None);
        channel.queue_state(&queue).await?;
        let returns = self.returns.clone();
        self.listener = Some(tokio::spawn(async move {
            while let Ok(event) = channel.event().await {
                if let Event::Delivered(delivery) = event {
                    returns.lock().extend(dlqw_payload::replay::marks(&delivery.message).1);
                }
            }
        }));
        Ok(())
    }

    /// Only copies of bindings: a wider one would keep messages from an alternate exchange, and on a plugin's
    /// exchange any binding may take a share. Says whether there were some, and all were copied.
    async fn copy_bindings(&self, topology: &Topology, queue: &str, bindings: &[Binding]) -> amqp::Result<bool> {
        let is_plain =
            |binding: &Binding| matches!(topology.kind_of(&binding.source), "direct" | "topic" | "fanout" | "headers");
        let copied = on_own_channel(&self.connection, async |channel| {
            for binding in bindings.iter().filter(|binding| is_plain(binding)) {
                channel.bind(queue, &binding.source, &binding.routing_key, &table(&binding.arguments)).await?;
            }
            Ok(())
        });
        match copied.await {
            Ok(()) => Ok(!bindings.is_empty() && bindings.iter().all(is_plain)),
            Err(amqp::Error::Closed { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

fn table(arguments: &Arguments) -> Table {
    let value = |json: &serde_json::Value| match json {
        serde_json::Value::Bool(flag) => Value::Bool(*flag),
        serde_json::Value::Number(number) => match number.as_i64() {
            Some(integer) => Value::I64(integer),
            None => Value::F64(number.as_f64().unwrap_or_default().to_bits()),
        },
        serde_json::Value::String(text) => Value::text(text.clone()),
        other => Value::text(other.to_string()),
    };
    Table(arguments.0.iter().map(|(name, json)| (name.clone().into(), value(json))).collect())
}

#[async_trait]
impl Watch for ReturnWatch {
    fn covers(&self, target: usize) -> bool {
        self.covered[target] && self.listener.as_ref().is_some_and(|listener| !listener.is_finished())
    }

    fn take_returns(&self) -> Vec<ReplayId> {
        std::mem::take(&mut self.returns.lock())
    }

    async fn close(&self) {
        self.connection.close().await;
    }
}
