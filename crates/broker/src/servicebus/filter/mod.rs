//! Tells beforehand which subscriptions a message would reach, since a topic confirms a send whoever gets it.

mod sql;

use dlqw_domain::message::{
    Message, Value,
    envelope::{self, Envelope},
};
use roxmltree::Node;

use super::atom::{child, child_text};

/// In this order, `min` is AND and `max` is OR.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// The rule uses something that we do not evaluate.
    Perhaps,
    Yes,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    /// It is there, but its type is not one that we compare.
    Opaque,
}

pub enum Filter {
    /// Each property, as SQL would name it, must equal its value.
    Correlation(Vec<(String, Operand)>),
    Sql(sql::Expression),
    Unknown,
}

impl Filter {
    pub fn read(filter: Node) -> Self {
        if let Some(text) = child_text(filter, "SqlExpression") {
            return sql::Expression::parse(text, &pairs(child(filter, "Parameters"))).map_or(Self::Unknown, Self::Sql);
        }
        let system = filter.children().filter(|field| field.is_element() && field.tag_name().name() != "Properties");
        let system = system.filter_map(|field| {
            Some((format!("sys.{}", field.tag_name().name()), Operand::Text(field.text()?.into())))
        });
        let user = pairs(child(filter, "Properties")).into_iter().map(|(name, value)| (format!("user.{name}"), value));
        if type_of(filter) == Some("CorrelationFilter") {
            Self::Correlation(system.chain(user).collect())
        } else {
            Self::Unknown
        }
    }

    pub fn judge(&self, message: &Message) -> Match {
        match self {
            Self::Correlation(wanted) => {
                let each = wanted.iter().map(|(name, value)| sql::compare(&property(message, name), "=", value));
                each.map(sql::Truth::as_match).min().unwrap_or(Match::Yes)
            }
            Self::Sql(expression) => expression.truth(message).as_match(),
            Self::Unknown => Match::Perhaps,
        }
    }
}

fn type_of<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == "type")?.value().rsplit(':').next()
}

fn pairs(list: Option<Node>) -> Vec<(String, Operand)> {
    let read = |pair| {
        let value = child(pair, "Value")?;
        let text = value.text().unwrap_or_default();
        let operand = match type_of(value) {
            Some("string") => Some(Operand::Text(text.into())),
            Some("int" | "long") => text.parse().ok().map(Operand::Integer),
            Some("double") => text.parse().ok().map(Operand::Float),
            Some("boolean") => text.parse().ok().map(Operand::Bool),
            _ => None,
        };
        Some((child_text(pair, "Key")?.to_owned(), operand.unwrap_or(Operand::Opaque)))
    };
    list.iter().flat_map(Node::children).filter_map(read).collect()
}

/// `sys.Label`, `user.region` or `region`, in any letter case.
fn property(message: &Message, name: &str) -> Operand {
    let (envelope, properties, name) = (Envelope::or_empty(message), &message.properties, name.to_ascii_lowercase());
    let text =
        |bytes: Option<&[u8]>| bytes.map_or(Operand::Null, |it| Operand::Text(String::from_utf8_lossy(it).into()));
    let in_envelope = |name| text(envelope.text(name).map(str::as_bytes));
    match name.strip_prefix("sys.") {
        Some("label") => return text(super::message::subject(message).map(str::as_bytes)),
        Some("messageid") => return text(envelope.property("message_id", &properties.message_id)),
        Some("correlationid") => return text(envelope.property("correlation_id", &properties.correlation_id)),
        Some("contenttype") => return text(envelope.property("content_type", &properties.content_type)),
        Some("replyto") => return text(envelope.property("reply_to", &properties.reply_to)),
        Some("to") => return in_envelope(envelope::TO),
        Some("sessionid") => return in_envelope(envelope::SESSION),
        Some("replytosessionid") => return in_envelope(envelope::REPLY_TO_SESSION),
        Some(_) => return Operand::Opaque,
        None => {}
    }
    let name = name.strip_prefix("user.").unwrap_or(&name);
    let Some((key, value)) = properties.headers.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name.as_bytes()))
    else {
        return Operand::Null;
    };
    let kinds = envelope.get(envelope::HEADER_TYPES).and_then(Value::as_table);
    match value {
        _ if kinds.is_some_and(|kinds| kinds.0.iter().any(|(typed, _)| typed == key)) => Operand::Opaque,
        Value::Void => Operand::Null,
        Value::Bool(flag) => Operand::Bool(*flag),
        Value::F32(bits) => Operand::Float(f32::from_bits(*bits).into()),
        Value::F64(bits) => Operand::Float(f64::from_bits(*bits)),
        Value::Text(bytes) => text(Some(bytes)),
        other => other.as_integer().map_or(Operand::Opaque, Operand::Integer),
    }
}
