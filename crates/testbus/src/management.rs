//! Requests to `$cbs` and to an entity's `$management` node. Each field must have the type that Microsoft documents.

use fe2o3_amqp::types::{
    messaging::{AmqpValue, Body, Message, Properties},
    primitives::{Array, SimpleValue, Value},
};

use crate::{
    Letter, Operation, Rights,
    auth::{covers, path_of, verify},
    namespace::{LARGEST_MESSAGE, Namespace, Refusal, Settlement},
    queue::Token,
};

const LARGEST_PAGE: usize = 250;
const BAD_REQUEST: Refusal = Refusal(400, "com.microsoft:argument-error", "A field is missing or has the wrong type.");
const NO_MESSAGE: Refusal = Refusal(404, "com.microsoft:message-not-found", "There is no such deferred message.");

pub fn is_node(path: &str) -> bool {
    path == "$cbs" || path.ends_with("/$management")
}

/// A client's connection.
pub struct Peer {
    id: u64,
    /// The paths that it has put tokens for.
    grants: Vec<(String, Rights)>,
    peeks: u64,
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().map(|(name, value)| (Value::String(name.into()), value)).collect())
}

impl Peer {
    pub fn new(id: u64) -> Self {
        Self { id, grants: Vec::new(), peeks: 0 }
    }

    pub fn may(&self, needed: Rights, path: &str) -> Result<(), Refusal> {
        let is_allowed = self.grants.iter().any(|(scope, rights)| covers(scope, path) && rights.include(needed));
        if is_allowed { Ok(()) } else { Err(Refusal::UNAUTHORIZED) }
    }

    pub fn answer(&mut self, node: &str, request: &Letter, namespace: &mut Namespace) -> Letter {
        let body = if let Body::Value(AmqpValue(value)) = &request.0.body { value } else { &Value::Null };
        let (outcome, [status, description, condition]) = match node.strip_suffix("/$management") {
            Some(path) => (
                self.manage(path, request.text("operation").unwrap_or_default(), body, namespace),
                ["statusCode", "statusDescription", "errorCondition"],
            ),
            None => (self.put_token(request, body), ["status-code", "status-description", "error-condition"]),
        };
        let correlation_id = request.0.properties.as_ref().and_then(|properties| properties.message_id.clone());
        let reply = |code: u16, words: &str, value| {
            let message = Message::builder().properties(Properties { correlation_id, ..Default::default() });
            Letter(message.body(Body::Value(AmqpValue(value))).build())
                .with(status, i32::from(code))
                .with(description, words)
        };
        match outcome {
            Ok((code, value)) => reply(code, "OK", value),
            Err(Refusal(code, name, words)) => {
                reply(code, words, Value::Null).with(condition, SimpleValue::Symbol(name.into()))
            }
        }
    }

    fn put_token(&mut self, request: &Letter, body: &Value) -> Result<(u16, Value), Refusal> {
        let (Some("put-token"), Some(audience), Value::String(token)) =
            (request.text("operation"), request.text("name"), body)
        else {
            return Err(BAD_REQUEST);
        };
        let path = path_of(audience);
        let rights =
            verify(token, &path).ok_or(Refusal(401, Refusal::UNAUTHORIZED.1, "The token has an invalid signature."))?;
        self.grants.push((path, rights));
        Ok((202, Value::Null))
    }

    fn manage(
        &mut self,
        path: &str,
        operation: &str,
        body: &Value,
        namespace: &mut Namespace,
    ) -> Result<(u16, Value), Refusal> {
        let Value::Map(fields) = body else { return Err(BAD_REQUEST) };
        let field = |name: &str| fields.get(&Value::String(name.into()));
        let binary = |bytes: Vec<u8>| Value::Binary(bytes.into());
        let value = match operation.strip_prefix("com.microsoft:").unwrap_or_default() {
            "peek-message" => {
                let (Some(Value::Long(from)), Some(Value::Int(count))) =
                    (field("from-sequence-number"), field("message-count"))
                else {
                    return Err(BAD_REQUEST);
                };
                namespace.admit(Operation::Peek)?;
                self.peeks += 1;
                // A page may be short although more follow.
                let count = (*count as usize).min(LARGEST_PAGE).div_ceil(if self.peeks % 3 == 1 { 2 } else { 1 });
                let mut bytes = 0;
                let page =
                    namespace.queue(path).ok_or(Refusal::NOT_FOUND)?.from(*from).take(count).take_while(|stored| {
                        bytes += stored.encoded.len();
                        bytes - stored.encoded.len() < LARGEST_MESSAGE
                    });
                let page = Vec::from_iter(page.map(|stored| map([("message", binary(stored.encoded.clone()))])));
                if page.is_empty() {
                    return Ok((204, Value::Null));
                }
                map([("messages", Value::List(page))])
            }
            "receive-by-sequence-number" => {
                let Some(Value::Array(Array(numbers))) = field("sequence-numbers") else { return Err(BAD_REQUEST) };
                let queue = namespace.queue(path).ok_or(Refusal::NOT_FOUND)?;
                let lock = |number: &Value| {
                    let Value::Long(number) = number else { return Err(BAD_REQUEST) };
                    let (token, letter) = queue.lock_deferred(*number, self.id).ok_or(NO_MESSAGE)?;
                    Ok(map([("lock-token", Value::Uuid(token.into())), ("message", binary(letter.encode()))]))
                };
                map([("messages", Value::List(numbers.iter().map(lock).collect::<Result<_, _>>()?))])
            }
            "renew-lock" => {
                let tokens = held_tokens(field("lock-tokens"), path, namespace)?;
                let queue = namespace.queue(path).ok_or(Refusal::NOT_FOUND)?;
                let expirations = tokens.iter().map(|token| Value::Timestamp(queue.renew(token).into()));
                map([("expirations", Value::Array(Array(expirations.collect())))])
            }
            "update-disposition" => {
                let settlement = match field("disposition-status") {
                    Some(Value::String(status)) if status == "completed" => Settlement::Complete,
                    Some(Value::String(status)) if status == "abandoned" => Settlement::Unlock,
                    _ => return Err(BAD_REQUEST),
                };
                namespace.admit(Operation::Settle)?;
                let tokens = held_tokens(field("lock-tokens"), path, namespace)?;
                tokens.iter().try_for_each(|token| namespace.settle(path, token, &settlement))?;
                Value::Null
            }
            _ => return Err(Refusal(501, "amqp:not-implemented", "The test bus lacks this operation.")),
        };
        Ok((200, value))
    }
}

/// One lost lock fails the whole request.
fn held_tokens(field: Option<&Value>, path: &str, namespace: &mut Namespace) -> Result<Vec<Token>, Refusal> {
    let Some(Value::Array(Array(tokens))) = field else { return Err(BAD_REQUEST) };
    let queue = namespace.queue(path).ok_or(Refusal::NOT_FOUND)?;
    let held = |token: &Value| match token {
        Value::Uuid(token) if queue.holds(token.as_inner()) => Ok(*token.as_inner()),
        Value::Uuid(_) => Err(Refusal::LOCK_LOST),
        _ => Err(BAD_REQUEST),
    };
    tokens.iter().map(held).collect()
}
