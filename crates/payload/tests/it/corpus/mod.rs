//! Generated dead letters whose causes are known. `errors.txt` has an exception's name and its text on each line.

mod values;

use dlqw_domain::message::{Message, Table, Value};
use fastrand::Rng;
use serde_json::json;

use values::{fill, order};

pub fn death(queue: &str, reason: &'static str, key: &str) -> Value {
    Value::Table(Table::from([
        ("count", Value::I64(1)),
        ("exchange", Value::text("orders")),
        ("queue", Value::text(queue.to_owned())),
        ("reason", Value::text(reason)),
        ("routing-keys", Value::Array(vec![Value::text(key.to_owned())])),
        ("time", Value::Timestamp(1_800_000_000)),
    ]))
}

pub fn with_text_headers(body: &str, headers: &[(&str, &str)]) -> Message {
    let mut message = Message { body: body.to_owned().into(), ..Message::default() };
    let headers = headers.iter().map(|(name, value)| ((*name).to_owned().into(), Value::text((*value).to_owned())));
    message.properties.headers = Table(headers.collect());
    message
}

/// Gives each message with the number of its cause, without end. Bodies are about 1 kB, and headers come on top.
pub struct Corpus {
    random: Rng,
    errors: Vec<(&'static str, &'static str)>,
}

const BODY_SIZE: usize = 1000;
const QUEUES: [&str; 2] = ["billing", "email"];
const METHODS: [&str; 2] = ["Charge", "Refund"];

impl Corpus {
    pub fn new(seed: u64) -> Self {
        let errors = include_str!("errors.txt").lines().filter_map(|line| line.split_once('\t')).collect();
        Self { random: Rng::with_seed(seed), errors }
    }

    /// No framework: the broker's headers are all there is.
    fn dead_lettered(&mut self, queue: &str, variant: usize) -> Message {
        let (reason, event) =
            (["rejected", "expired", "delivery_limit"][variant % 3], ["paid", "placed"][variant / 3 % 2]);
        let mut order = order(BODY_SIZE, &mut self.random);
        let body = match variant / 6 % 4 {
            0 => order.to_string(),
            1 => order.to_string().trim_end_matches('}').into(),
            2 => json!({"kind": "order", "payload": order.to_string()}).to_string(),
            _ => {
                order["coupon"] = fill("{sku}", &mut self.random).into();
                format!("{order:#}")
            }
        };
        let summary =
            [("x-first-death-queue", queue), ("x-first-death-reason", reason), ("x-first-death-exchange", "orders")];
        let mut message = with_text_headers(&body, &summary);
        let key = format!("order.{}.{event}", self.random.u32(..));
        message.properties.headers.set("x-death", Value::Array(vec![death(queue, reason, &key)]));
        message
    }

    fn failed(&mut self, queue: &str, method: &str, error: usize) -> Message {
        let (name, template) = self.errors[error];
        let (text, line) = (fill(template, &mut self.random), self.random.u16(1..400));
        let order = order(BODY_SIZE, &mut self.random);
        let (body, exception) = (order.to_string(), format!("Shop.{name}Exception"));
        let frames = format!(
            "   at System.Net.Http.HttpClient.SendAsync(HttpRequestMessage request)\n   \
             at Shop.Gateway.<{method}>d__{line}.MoveNext() in /src/Shop/Gateway.cs:line {line}\n   \
             at Shop.OrderConsumer.Consume(ConsumeContext`1 context) in /src/Shop/OrderConsumer.cs:line 31"
        );
        let dotnet = format!("{exception}: {text}\n{frames}");
        match error % 7 {
            0 => with_text_headers(
                &body,
                &[
                    ("MT-Reason", "fault"),
                    ("MT-Fault-InputAddress", &format!("rabbitmq://broker/{queue}")),
                    ("MT-Fault-MessageType", "Shop.OrderPlaced"),
                    ("MT-Fault-ExceptionType", &exception),
                    ("MT-Fault-Message", &text),
                    ("MT-Fault-StackTrace", &frames),
                    ("MT-Fault-Timestamp", &fill("{time}", &mut self.random)),
                ],
            ),
            1 => with_text_headers(
                &body,
                &[
                    ("NServiceBus.FailedQ", queue),
                    ("NServiceBus.EnclosedMessageTypes", &format!("Shop.OrderPlaced, Shop, Version=1.{line}.0.0")),
                    ("NServiceBus.ExceptionInfo.ExceptionType", &exception),
                    ("NServiceBus.ExceptionInfo.Message", &text),
                    ("NServiceBus.ExceptionInfo.StackTrace", &dotnet),
                ],
            ),
            2 => with_text_headers(
                &body,
                &[
                    ("rbs2-source-queue", queue),
                    ("rbs2-error-details", &format!("1 unhandled exceptions: 01/31/2026 09:05:07 +00:00: {dotnet}")),
                ],
            ),
            3 => {
                let trace = format!(
                    "org.springframework.amqp.ListenerExecutionFailedException: Listener threw exception\n\
                     \tat org.springframework.amqp.rabbit.listener.Adapter.invoke(Adapter.java:286)\n\
                     Caused by: com.shop.{name}Exception: {text}\n\tat java.base/java.util.Optional.orElseThrow(Optional.java:403)\n\
                     \tat com.shop.Gateway.lambda${method}${line}(Gateway.java:{line})\n\t... 14 more"
                );
                let route = [("x-original-exchange", ""), ("x-original-routingKey", queue)];
                with_text_headers(
                    &body,
                    &[route[0], route[1], ("x-exception-message", &text), ("x-exception-stacktrace", &trace)],
                )
            }
            4 => {
                let traceback = format!(
                    "Traceback (most recent call last):\n  File \"/venv/site-packages/dramatiq/worker.py\", line 487, in \
                     process_message\n    res = actor(*args)\n  File \"/releases/{line}/tasks.py\", line {line}, in {method}\n    \
                     gateway.send(order)\nshop.{name}Error: {text}\n"
                );
                let options = json!({"retries": line % 20, "traceback": traceback});
                let task = json!({"queue_name": queue, "actor_name": "charge", "args": [order], "options": options});
                with_text_headers(&task.to_string(), &[])
            }
            5 => {
                let saved =
                    json!({"Type": "Shop.OrderPlaced, Shop", "Headers": {"attempt": {"Type": 6, "Value": line}}});
                let wrapper = json!({"Queue": queue, "Exception": dotnet, "Message": body, "BasicProperties": saved});
                let mut message = with_text_headers(&wrapper.to_string(), &[]);
                message.properties.message_type = Some("EasyNetQ.SystemMessages.Error, EasyNetQ".into());
                message
            }
            _ => {
                let backtrace =
                    ["/gems/net-http/http.rb:9:in 'connect'", &format!("/app/gateway.rb:{line}:in '{method}'")];
                let info = json!({"num_attempts": 6, "error_class": name, "error_message": text, "backtrace": backtrace, "properties": {}});
                Message {
                    exchange: format!("{queue}-error").into(),
                    ..with_text_headers(&body, &[("retry_info", &info.to_string())])
                }
            }
        }
    }
}

impl Iterator for Corpus {
    type Item = ([usize; 3], Message);

    /// Half of the messages come from a framework.
    fn next(&mut self) -> Option<Self::Item> {
        let (queue, method) = (self.random.usize(..QUEUES.len()), self.random.usize(..METHODS.len()));
        let (cause, mut message) = if self.random.bool() {
            let error = self.random.usize(..self.errors.len());
            ([queue, method, error], self.failed(QUEUES[queue], METHODS[method], error))
        } else {
            let variant = self.random.usize(..24);
            ([queue, METHODS.len(), variant], self.dead_lettered(QUEUES[queue], variant))
        };
        let properties = &mut message.properties;
        (properties.content_type, properties.delivery_mode) = (Some("application/json".into()), Some(2));
        properties.message_id = Some(fill("{uuid}", &mut self.random).into());
        Some((cause, message))
    }
}
