//! From a raw message to its masked form and its cause.

use std::borrow::Cow;

use bytes::Bytes;
use dlqw_domain::{
    cause::{Cause, QueueOptions, routing_pattern},
    mask::{self, JsonPath, MaskRules, Masker, Seen, syntax::quoted},
    message::{BodyKind, Message},
};

use crate::{
    LARGEST_SHOWN_BODY, MaskedMessage, body, envelope,
    explain::{LONGEST_PART, body_shape, cut, error_pattern, top_application_frame},
    framework::{Failure, NoFramework, Opened, Provenance, Shown},
    json::Json,
    masked::{PARTS, Part},
};

const LONGEST_ID: usize = 255;
/// The rest is still in the header or body that it came from.
const LONGEST_EXCEPTION_MESSAGE: usize = 4096;
const LARGEST_KEPT_BUFFER: usize = 1 << 20;

/// Holds the masker and what it has learned. Keep one for a whole read.
pub struct Reader {
    masker: Masker,
    correlation_id_path: Option<JsonPath>,
    routing_key_header: Option<String>,
    buffer: String,
}

impl Reader {
    pub fn new(rules: &MaskRules, options: &QueueOptions) -> Self {
        Self {
            masker: masker_for(rules),
            correlation_id_path: options.correlation_id_path.as_ref().and_then(|path| path.parse().ok()),
            routing_key_header: options.routing_key_header.as_ref().map(|name| name.trim().to_owned()),
            buffer: String::new(),
        }
    }
}

pub(crate) fn masker_for(rules: &MaskRules) -> Masker {
    let mut rules = rules.clone();
    if !rules.mask_paths.is_empty() {
        // Celery repeats the body in these headers, in a form that no path can address.
        rules.mask_keys.extend(["argsrepr", "kwargsrepr"].map(String::from));
    }
    Masker::new(&rules)
}

impl MaskedMessage {
    pub fn new(raw: &Message, reader: &mut Reader) -> (Self, Cause) {
        let Reader { masker, correlation_id_path, routing_key_header, buffer: content } = reader;
        let opened = Opened::new(raw);
        let (message, mut provenance) = (&*opened.message, opened.provenance());

        content.clear();
        content.shrink_to(LARGEST_KEPT_BUFFER);
        let mut ends = [0; PARTS];
        let mut end_line = |part: Part, content: &mut String| {
            ends[part as usize] = content.len() as u32;
            content.push('\n');
            content.len()
        };
        masker.properties(&message.properties, content);
        let headers_start = end_line(Part::Properties, content);
        masker.headers(&message.properties.headers, content);
        let body_start = end_line(Part::Headers, content);
        let body = body::mask(message, opened.conventions, masker, content);
        end_line(Part::Body, content);

        let shown =
            Shown { headers: Json::new(&content[headers_start..body_start]), body: Json::new(&content[body_start..]) };
        let mut failure = opened.conventions.failure(&shown);
        if provenance.has_stale_marks {
            failure = Failure { exception_type: None, exception_message: None, trace: None, attempts: None, ..failure };
        }
        let stated_reason = envelope::explain(message, shown.headers, &mut failure);
        fill_from_properties(&mut failure, message, masker);
        let correlation_id = correlation_id_path.as_ref().and_then(|path| shown.body.text_at(path.steps()));
        let routing_key = routing_key_header.as_ref().and_then(|name| shown.headers.get(name)?.text());
        let raw_key = std::mem::take(&mut provenance.routing_key);
        let routing_key = routing_key.unwrap_or_else(|| masker.bytes(&raw_key));
        let (attempts, replay_id) = opened.marks();
        let replay_id = replay_id.map(|id| format!("{}.{}", id.plan, id.item));
        let unpacked_trace =
            failure.trace.as_ref().filter(|trace| trace.source.is_none()).map(|trace| quoted(&trace.text));

        let lines = [
            (Part::RoutingKey, Some(&*routing_key), LONGEST_ID),
            (Part::MessageId, failure.message_id.as_deref(), LONGEST_ID),
            (Part::CorrelationId, correlation_id.as_deref().or(failure.correlation_id.as_deref()), LONGEST_ID),
            (Part::MessageType, failure.message_type.as_deref(), LONGEST_PART),
            (Part::ExceptionType, failure.exception_type.as_deref(), LONGEST_PART),
            (Part::ExceptionMessage, failure.exception_message.as_deref(), LONGEST_EXCEPTION_MESSAGE),
            (Part::Trace, unpacked_trace.as_deref(), usize::MAX),
            (Part::ReplayId, replay_id.as_deref(), LONGEST_ID),
        ]
        .map(|(part, line, longest)| (part, cut(line.unwrap_or_default(), longest)));
        let mut text =
            String::with_capacity(content.len() + lines.iter().map(|(_, line)| line.len() + 1).sum::<usize>());
        text.push_str(content);
        for (part, line) in lines {
            text.push_str(line);
            end_line(part, &mut text);
        }
        let trace = failure.trace.as_ref().map_or([0; 2], |trace| match trace.source {
            Some(source) => {
                let range = source.range_in(content.as_bytes());
                [range.start as u32, range.end as u32]
            }
            None => [ends[Part::Trace as usize - 1] + 1, ends[Part::Trace as usize]],
        });

        let masked = Self {
            text: text.into(),
            ends,
            trace,
            body_kind: body.kind,
            has_hidden_body: body.seen == Seen::Part,
            size: raw.body.len() as u32,
            failed_at: failure.failed_at.or(provenance.failed_at),
            attempts,
            framework: opened.framework,
            framework_attempts: failure.attempts,
        };
        let reason = provenance.reason.as_deref().map(|reason| masker.text(reason));
        let reason = part(reason.as_deref().or(stated_reason.as_deref()));
        (masked, cause(Provenance { reason, ..provenance }, &failure, &routing_key, body.kind, shown.body))
    }
}

fn fill_from_properties<'a>(failure: &mut Failure<'a>, message: &'a Message, masker: &mut Masker) {
    let properties = &message.properties;
    let mut masked = |name, property: &'a Option<Bytes>| Some(masker.field(name, property.as_ref()?));
    failure.message_id = masked("message_id", &properties.message_id).or(failure.message_id.take());
    failure.correlation_id = masked("correlation_id", &properties.correlation_id).or(failure.correlation_id.take());
    if failure.message_type.is_none() {
        // .NET clients add the assembly, after a comma.
        failure.message_type = masked("type", &properties.message_type).map(|name| match name.split_once(", ") {
            Some((without_assembly, _)) => Cow::Owned(without_assembly.to_owned()),
            None => name,
        });
    }
}

fn part(text: Option<&str>) -> Option<String> {
    text.filter(|text| !text.is_empty()).map(|text| cut(text, LONGEST_PART).to_owned())
}

fn cause(provenance: Provenance, failure: &Failure, routing_key: &str, kind: BodyKind, body: Json) -> Cause {
    let mut cause = Cause {
        origin: provenance.origin,
        reason: provenance.reason,
        message_type: part(failure.message_type.as_deref()),
        exception_type: part(failure.exception_type.as_deref()),
        frame: failure.trace.as_ref().and_then(|trace| top_application_frame(&trace.text)),
        error: failure.exception_message.as_deref().map(error_pattern).filter(|error| !error.is_empty()),
        ..Cause::default()
    };
    if cause.error.is_none() {
        cause.routing_pattern = routing_pattern(cut(routing_key, LONGEST_ID));
        cause.body_shape = body_shape(kind, body);
    }
    cause
}

/// A pasted body, masked, as JSON text.
pub fn preview(rules: &MaskRules, sample: &[u8]) -> String {
    let message = Message { body: sample.to_vec().into(), ..Message::default() };
    let mut json = String::new();
    let outcome = body::mask(&message, &NoFramework, &mut Masker::new(rules), &mut json);
    match outcome.kind {
        BodyKind::Empty => quoted(""),
        kind if json.is_empty() => quoted(&format!("[{} bytes of {}]", sample.len(), kind.label())),
        _ => json,
    }
}

/// JSON texts with nothing masked.
pub struct Revealed {
    pub properties: String,
    pub headers: String,
    /// A body that cannot be decoded in full is a string: its text, or its bytes in hex.
    pub body: Option<String>,
}

pub fn reveal(raw: &Message) -> Revealed {
    let Opened { message, conventions, .. } = Opened::new(raw);
    let mut masker = Masker::revealing();
    let [mut properties, mut headers, mut json] = [const { String::new() }; 3];
    masker.properties(&message.properties, &mut properties);
    masker.headers(&message.properties.headers, &mut headers);
    let outcome = body::mask(&message, conventions, &mut masker, &mut json);
    let body = match str::from_utf8(&message.body) {
        _ if message.body.is_empty() || message.body.len() > LARGEST_SHOWN_BODY => None,
        Ok(text) if outcome.seen == Seen::Part => Some(quoted(text)),
        Err(_) if json.is_empty() || outcome.kind == BodyKind::BrokenJson => Some(quoted(&mask::hex(&message.body))),
        _ => Some(json),
    };
    Revealed { properties, headers, body }
}
