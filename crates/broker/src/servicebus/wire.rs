//! One AMQP 1.0 connection to a namespace: its tokens, its links, and requests to its management nodes.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use dlqw_api::Stage;
use fe2o3_amqp::{
    Connection, Receiver, Sender, Session,
    connection::ConnectionHandle,
    link::{RecvError, SendError, receiver::CreditMode},
    sasl_profile::SaslProfile,
    session::SessionHandle,
    types::{
        definitions::{ReceiverSettleMode, SenderSettleMode},
        messaging::{self, AmqpValue, ApplicationProperties, Body, Message, MessageId, Properties},
        primitives::{SimpleValue, Value},
    },
};
use tokio::{sync::Mutex, time::timeout};

use super::{
    ServiceBus,
    credential::Token,
    fault::{Fault, Outcome, in_time, patiently},
};
use crate::amqp::open_stream;

/// The broker closes a link after 10 idle minutes, and a connection without links after 5.
pub const LONGEST_IDLE: Duration = Duration::from_secs(240);
const HANDSHAKE: Duration = Duration::from_secs(10);
const FAREWELL: Duration = Duration::from_secs(5);

pub struct Wire {
    bus: ServiceBus,
    nodes: Mutex<HashMap<String, Node>>,
    /// The token that was last put for each path.
    grants: Mutex<HashMap<String, Token>>,
    session: Mutex<SessionHandle<()>>,
    connection: Mutex<ConnectionHandle<()>>,
    serial: AtomicU64,
}

/// The pair of links that requests and their answers travel on.
struct Node {
    requests: Sender,
    answers: Receiver,
    used_at: Instant,
}

pub struct Request {
    pub operation: &'static str,
    pub properties: Vec<(&'static str, String)>,
    pub body: Value,
}

impl Request {
    pub fn new<const N: usize>(operation: &'static str, body: [(&str, Value); N]) -> Self {
        let body = Value::Map(body.into_iter().map(|(name, value)| (Value::String(name.into()), value)).collect());
        Self { operation, properties: Vec::new(), body }
    }
}

/// Takes an entry out of a map in an answer.
pub fn take(map: &mut Value, name: &str) -> Option<Value> {
    let Value::Map(map) = map else { return None };
    map.swap_remove(&Value::String(name.into()))
}

impl Wire {
    pub async fn open(bus: &ServiceBus) -> Outcome<Self> {
        let address = &bus.0.address;
        let stream = open_stream(&address.host, address.port, (!address.is_plain).then_some(&address.tls)).await?;
        let handshake = async {
            let builder = Connection::builder().container_id(format!("dlq-workbench-{}", super::random_id()));
            let builder =
                builder.hostname(&*address.host).sasl_profile(SaslProfile::Anonymous).idle_time_out(120_000_u32);
            let opened = builder.open_with_stream(stream).await;
            let mut connection = opened.map_err(|error| error.to_string())?;
            // Credit already limits what arrives, and one page of large messages is thousands of frames.
            let session = Session::builder().incoming_window(1 << 30).begin(&mut connection).await;
            Ok((session.map_err(|error| error.to_string())?, connection))
        };
        let opened = timeout(HANDSHAKE, handshake).await.unwrap_or_else(|_| Err("it did not answer".to_owned()));
        let (session, connection) = opened.map_err(|why| Fault::Connect {
            stage: Stage::Protocol,
            message: format!("{}:{} does not speak AMQP 1.0 as Service Bus does: {why}.", address.host, address.port),
        })?;
        Ok(Self {
            bus: bus.clone(),
            nodes: Mutex::default(),
            grants: Mutex::default(),
            session: session.into(),
            connection: connection.into(),
            serial: AtomicU64::new(0),
        })
    }

    fn new_name(&self) -> String {
        format!("dlq-workbench-{}", self.serial.fetch_add(1, Relaxed))
    }

    /// Puts a token for the path, unless the last one is still fresh. The broker drops a link whose token expires.
    pub async fn authorize(&self, path: &str) -> Outcome<()> {
        let mut grants = self.grants.lock().await;
        if grants.get(path).is_some_and(Token::is_fresh) {
            return Ok(());
        }
        let audience = format!("sb://{}/{path}", self.bus.0.address.namespace);
        let token = self.bus.0.credential.token(&audience).await?;
        let kind = if token.is_signature() { "servicebus.windows.net:sastoken" } else { "jwt" };
        let properties = vec![("type", kind.into()), ("name", audience)];
        let request = Request { operation: "put-token", properties, body: Value::String(token.text.clone()) };
        patiently(|| self.exchange("$cbs", &request)).await?;
        grants.insert(path.into(), token);
        Ok(())
    }

    /// Asks the entity's management node, and gives the body of its answer.
    pub async fn ask(&self, path: &str, request: Request) -> Outcome<Value> {
        self.authorize(path).await?;
        let node = format!("{path}/$management");
        patiently(|| self.exchange(&node, &request)).await
    }

    async fn exchange(&self, address: &str, request: &Request) -> Outcome<Value> {
        let mut nodes = self.nodes.lock().await;
        // It is put back only after an answer, so that a request that was given up leaves none behind.
        let mut node = match nodes.remove(address) {
            Some(node) if node.used_at.elapsed() < LONGEST_IDLE => node,
            stale => {
                if let Some(Node { requests, answers, .. }) = stale {
                    _ = timeout(FAREWELL, async { tokio::join!(requests.close(), answers.close()) }).await;
                }
                self.attach_node(address).await?
            }
        };
        let id = MessageId::String(self.new_name());
        let named = request.properties.iter().cloned().chain([("operation", request.operation.to_owned())]);
        let message = Message::builder()
            .properties(Properties::builder().message_id(id.clone()).reply_to(node.answers.name()).build())
            .application_properties(ApplicationProperties(
                named.map(|(name, text)| (name.to_owned(), SimpleValue::String(text))).collect(),
            ))
            .value(request.body.clone())
            .build();
        if let messaging::Outcome::Rejected(rejected) = node.requests.send(message).await.map_err(sending_fault)? {
            nodes.insert(address.into(), node);
            return Err(rejected.error.map_or_else(|| Fault::lost("a request was rejected"), Fault::from));
        }
        let answer = loop {
            let answer = node.answers.recv::<Body<Value>>().await.map_err(receiving_fault)?.into_message();
            if answer.properties.as_ref().is_some_and(|properties| properties.correlation_id.as_ref() == Some(&id)) {
                break answer;
            }
        };
        nodes.insert(address.into(), Node { used_at: Instant::now(), ..node });
        read_answer(answer)
    }

    async fn attach_node(&self, address: &str) -> Outcome<Node> {
        let (mut session, name) = (self.session.lock().await, self.new_name());
        let requests = Sender::attach(&mut session, self.new_name(), address).await?;
        let answers = Receiver::builder().name(&name).source(address).target(name).auto_accept(true);
        Ok(Node { requests, answers: answers.attach(&mut session).await?, used_at: Instant::now() })
    }

    /// Every send on it is answered.
    pub async fn sender(&self, path: &str) -> Outcome<Sender> {
        self.authorize(path).await?;
        patiently(|| async {
            let link =
                Sender::builder().name(self.new_name()).target(path).sender_settle_mode(SenderSettleMode::Unsettled);
            Ok(link.attach(&mut *self.session.lock().await).await?)
        })
        .await
    }

    /// It has no credit yet. Each unit of credit locks one message.
    pub async fn receiver(&self, path: &str) -> Outcome<Receiver> {
        self.authorize(path).await?;
        patiently(|| async {
            // With any other mode of the sender's, the broker may delete a message as it hands it over.
            let link = Receiver::builder().sender_settle_mode(SenderSettleMode::Unsettled);
            let link = link.receiver_settle_mode(ReceiverSettleMode::Second).credit_mode(CreditMode::Manual);
            let link = link.auto_accept(false).name(self.new_name()).source(path);
            Ok(link.attach(&mut *self.session.lock().await).await?)
        })
        .await
    }

    pub async fn close(&self) {
        let closing = in_time(async { self.connection.lock().await.close().await.map_err(Fault::lost) });
        _ = timeout(FAREWELL, closing).await;
    }
}

/// `$cbs` and the entities spell the same properties differently.
fn read_answer(answer: Message<Body<Value>>) -> Outcome<Value> {
    let properties = answer.application_properties.unwrap_or_default().0;
    let get = |names: [&str; 2]| names.into_iter().find_map(|name| properties.get(name));
    let text = |names| match get(names) {
        Some(SimpleValue::String(text)) => Some(text.clone()),
        Some(SimpleValue::Symbol(symbol)) => Some(symbol.0.clone()),
        _ => None,
    };
    let status = match get(["statusCode", "status-code"]) {
        Some(SimpleValue::Int(status)) => i64::from(*status),
        _ => return Err(Fault::lost("an answer had no status")),
    };
    if (200..300).contains(&status) {
        return Ok(if let Body::Value(AmqpValue(value)) = answer.body { value } else { Value::Null });
    }
    let description = text(["statusDescription", "status-description"]).unwrap_or_default();
    Err(match text(["errorCondition", "error-condition"]) {
        Some(condition) => Fault::Answered { condition, description },
        None => Fault::of_status(status, description),
    })
}

pub fn sending_fault(error: SendError) -> Fault {
    match error {
        SendError::LinkStateError(error) => error.into(),
        other => Fault::lost(other),
    }
}

pub fn receiving_fault(error: RecvError) -> Fault {
    match error {
        RecvError::LinkStateError(error) => error.into(),
        other => Fault::lost(other),
    }
}
