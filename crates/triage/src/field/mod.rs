//! The fields that searches compare and regroupings split by.

pub mod json;
mod path;

use std::borrow::Cow;

use dlqw_domain::{
    DateTime,
    mask::{JsonPath, Step},
};
use strum::VariantArray;

use crate::{
    store::{Depth, Facet, Millis, Record},
    text::same_name,
};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Text(&'a str),
    /// With the digits that the message has.
    Number(&'a str),
    Time(Millis),
}

pub type Visit<'a> = &'a mut dyn FnMut(Value);

impl<'a> Value<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) | Self::Number(text) => text.into(),
            Self::Time(time) => {
                let time = DateTime::from_timestamp_millis(time).unwrap_or_default();
                time.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true).into()
            }
        }
    }
}

/// What we know of every message, whatever its format. These are written without `$` or `#`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Known {
    Origin,
    Reason,
    RoutingKey,
    Type,
    Exception,
    Error,
    Framework,
    Cause,
    Title,
    MessageId,
    CorrelationId,
    BodyKind,
    Failed,
    Size,
    Attempts,
    Position,
}

impl Known {
    /// The names that the API's JSON uses.
    const ALIASES: [(&str, Self); 5] = [
        ("message_type", Self::Type),
        ("exception_type", Self::Exception),
        ("exception_message", Self::Error),
        ("fingerprint", Self::Cause),
        ("failed_at", Self::Failed),
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Option<Self> {
        let mut names = Self::VARIANTS.iter().map(|known| (known.name(), *known)).chain(Self::ALIASES);
        names.find(|(spelling, _)| same_name(spelling, name)).map(|(_, known)| known)
    }

    fn depth(self) -> Depth {
        match self {
            Self::Error | Self::Framework | Self::MessageId | Self::CorrelationId | Self::BodyKind => Depth::Text,
            _ => Depth::Row,
        }
    }

    fn visit(self, record: &Record, visit: Visit) {
        let Record { row, catalog, .. } = record;
        let text = match self {
            Self::Origin => catalog.value(Facet::Origin, row),
            Self::Reason => catalog.value(Facet::Reason, row),
            Self::RoutingKey => catalog.value(Facet::RoutingKey, row),
            Self::Type => catalog.value(Facet::MessageType, row),
            Self::Exception => catalog.value(Facet::ExceptionType, row),
            Self::Cause => Some(catalog.fingerprint_text(row.cause)),
            Self::Title => Some(catalog.title(row.cause)),
            Self::Error => record.message().exception_message(),
            Self::Framework => record.message().framework.map(|framework| framework.name()),
            Self::MessageId => record.message().message_id(),
            Self::CorrelationId => record.message().correlation_id(),
            Self::BodyKind => Some(record.message().body_kind.as_str()),
            Self::Failed => return row.failed_at().map(Value::Time).into_iter().for_each(visit),
            Self::Size => return visit(Value::Number(&row.size.to_string())),
            Self::Attempts => return visit(Value::Number(&row.attempts.to_string())),
            Self::Position => return visit(Value::Number(&record.position().to_string())),
        };
        text.map(Value::Text).into_iter().for_each(visit);
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Field {
    Known(Known),
    /// `#name`: the property of that name, or else the header.
    Envelope(JsonPath),
    /// `$path`
    Body(JsonPath),
}

impl Field {
    /// On failure, says what is wrong in a sentence.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let path = |rest: &str| format!("${rest}").parse::<JsonPath>().map_err(|error| format!("{error}."));
        match text.split_at_checked(1) {
            Some(("$", rest)) => path(rest).map(Self::Body),
            Some(("#", rest)) if Known::named(rest) == Some(Known::RoutingKey) => Ok(Self::Known(Known::RoutingKey)),
            Some(("#", rest)) => path(rest).map(Self::Envelope),
            _ => Known::named(text).map(Self::Known).ok_or_else(|| {
                let names: Vec<_> = Known::VARIANTS.iter().map(|known| known.name()).collect();
                format!("expected $body.path, #header, #property or one of {}.", names.join(", "))
            }),
        }
    }

    pub fn depth(&self) -> Depth {
        if let Self::Known(known) = self { known.depth() } else { Depth::Text }
    }

    pub fn is_in_body(&self) -> bool {
        matches!(self, Self::Body(_))
    }

    /// Visits each value that the message has for this field: none if it is missing, several in an array.
    pub fn visit(&self, record: &Record, visit: Visit) {
        match self {
            Self::Known(known) => known.visit(record, visit),
            Self::Body(path) => visit_part(record.message().body_json(), "body", path, visit),
            Self::Envelope(path) => match path.steps() {
                [Step::Key(name)] if let Some(json) = property(record, name) => path::visit_value(json, visit),
                _ => visit_part(record.message().headers_json(), "headers", path, visit),
            },
        }
    }
}

pub fn property<'a>(record: &'a Record, name: &str) -> Option<&'a str> {
    json::entries(record.message().properties_json()?).find(|(key, _)| same_name(key, name)).map(|(_, json)| json)
}

/// A path may begin with the name of the part, as in `$body.total`, unless the part has such a key itself.
pub fn visit_part(json: Option<&str>, part: &str, path: &JsonPath, visit: Visit) {
    let Some(json) = json else { return };
    if !path::visit_path(json, path.steps(), visit)
        && let [Step::Key(first), rest @ ..] = path.steps()
        && first.eq_ignore_ascii_case(part)
    {
        path::visit_path(json, rest, visit);
    }
}
