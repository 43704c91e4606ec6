use std::borrow::Cow;

use dlqw_domain::DateTime;

use crate::{explain::Exception, json::Json};

type Text<'a> = Option<Cow<'a, str>>;

/// A message's masked JSON.
pub(crate) struct Shown<'a> {
    pub headers: Json<'a>,
    pub body: Json<'a>,
}

/// What a framework says about a message and its failure, masked. Properties fill the gaps.
#[derive(Default)]
pub(crate) struct Failure<'a> {
    pub message_type: Text<'a>,
    pub message_id: Text<'a>,
    pub correlation_id: Text<'a>,
    pub exception_type: Text<'a>,
    pub exception_message: Text<'a>,
    pub trace: Option<Trace<'a>>,
    /// How often the consumer has had it, the first time included.
    pub attempts: Option<u32>,
    /// Where it would be slow to find in the raw message.
    pub failed_at: Option<DateTime>,
}

pub(crate) struct Trace<'a> {
    pub text: Cow<'a, str>,
    /// The string in the masked message that holds it, unless it was packed.
    pub source: Option<Json<'a>>,
}

impl<'a> Trace<'a> {
    pub fn at(source: Option<Json<'a>>) -> Option<Self> {
        Some(Self { text: source?.text()?, source })
    }

    pub fn unpacked(text: Option<String>) -> Option<Self> {
        Some(Self { text: text?.into(), source: None })
    }
}

impl<'a> Failure<'a> {
    /// For frameworks that keep the exception's type and message only inside its trace.
    pub fn from_trace(source: Option<Json<'a>>, parse: fn(&str) -> Exception) -> Self {
        let trace = Trace::at(source);
        let exception = trace.as_ref().map(|trace| parse(&trace.text)).unwrap_or_default();
        let owned = |text: Option<&str>| text.map(|text| text.to_owned().into());
        Self {
            exception_type: owned(exception.type_name),
            exception_message: owned(exception.message),
            trace,
            ..Self::default()
        }
    }
}

pub(super) fn text(value: Option<Json<'_>>) -> Text<'_> {
    value?.text()
}

/// For a value from packed JSON, which does not outlive its reader.
pub(super) fn owned_text(value: Option<Json>) -> Text<'static> {
    Some(value?.text()?.into_owned().into())
}

pub(super) fn count(value: Option<Json>) -> Option<u32> {
    value?.number()
}

/// Attempts, from a counter that leaves out the first.
pub(super) fn after_retries(retries: Option<Json>) -> Option<u32> {
    count(retries).map(|retries| retries.saturating_add(1))
}

/// `Shop.OrderPlaced, Shop.Contracts, Version=1.0.0.0` without its assembly, whose version changes with each release.
pub(super) fn dotnet_type(value: Option<Json>) -> Text<'static> {
    let name = value?.text()?;
    Some(name.split([',', ';', '[']).next()?.trim().to_owned().into())
}
