//! Rebus moves a message to a shared `error` queue, with every attempt's exception in one header:
//! `2 unhandled exceptions: <time>: <Type>: <message>`, a trace, a blank line, and the next.

use dlqw_domain::{DateTime, message::Message};

use super::{
    Changes, Conventions, Failure, Route, Shown,
    failure::{dotnet_type, text},
    raw::{self, drop_headers, has_header, header},
};
use crate::explain::Exception;

const DETAILS: &str = "rbs2-error-details";
const SOURCE: &str = "rbs2-source-queue";

/// The time is in the host's locale.
const TIME_FORMATS: [&str; 5] = [
    "%m/%d/%Y %H:%M:%S %:z",
    "%d/%m/%Y %H:%M:%S %:z",
    "%m/%d/%Y %I:%M:%S %p %:z",
    "%d.%m.%Y %H:%M:%S %:z",
    "%Y-%m-%d %H:%M:%S %:z",
];

pub(super) struct Rebus;

impl Conventions for Rebus {
    fn recognises(&self, message: &Message) -> bool {
        has_header(message, DETAILS)
    }

    fn route(&self, message: &Message) -> Route {
        Route { failed_at: failed_at(message), ..Route::moved_from(header(message, SOURCE)).keyed_by_origin() }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let [details, message_type, message_id, correlation_id] =
            shown.headers.pick([DETAILS, "rbs2-msg-type", "rbs2-msg-id", "rbs2-corr-id"]);
        let mut failure = Failure::from_trace(details, |details| Exception::in_dotnet(last_attempt(details).1));
        if let Some(trace) = &mut failure.trace {
            failure.attempts = trace.text.split_once(" unhandled exceptions").and_then(|(count, _)| count.parse().ok());
            // An earlier attempt may have failed elsewhere.
            trace.text = last_attempt(&trace.text).1.to_owned().into();
        }
        Failure {
            message_type: dotnet_type(message_type),
            message_id: text(message_id),
            correlation_id: text(correlation_id),
            ..failure
        }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        if drop_headers(message, &[DETAILS, SOURCE, "rbs2-delivery-count"]) {
            changes.push("Rebus's error headers and delivery count are dropped");
        }
    }

    fn is_encrypted(&self, message: &Message) -> bool {
        has_header(message, "rbs2-content-encryption")
    }
}

/// Its time, and its exception.
fn last_attempt(details: &str) -> (Option<&str>, &str) {
    let Some((_, attempts)) = details.split_once(" unhandled exceptions: ") else { return (None, details) };
    let line_starts = memchr::memrchr_iter(b'\n', attempts.as_bytes()).map(|at| at + 1);
    let follows_blank_line = |at: &usize| attempts[..*at].ends_with("\n\n") || attempts[..*at].ends_with("\n\r\n");
    let mut starts = line_starts.filter(follows_blank_line).chain([0]);
    let timed = starts.find_map(|start| {
        let attempt = &attempts[start..];
        let time = crate::explain::cut(attempt, 48).split_once(": ")?.0;
        time.starts_with(|first: char| first.is_ascii_digit()).then(|| (Some(time), &attempt[time.len() + 2..]))
    });
    timed.unwrap_or((None, attempts))
}

/// `01/04/2027` has two readings. The right one is the first that is not long before the message was sent.
fn failed_at(message: &Message) -> Option<DateTime> {
    let time = last_attempt(header(message, DETAILS)?).0?;
    let readings = TIME_FORMATS.iter().filter_map(|format| chrono::DateTime::parse_from_str(time, format).ok());
    let mut readings: Vec<_> = readings.take(2).map(|reading| reading.to_utc()).collect();
    readings.dedup();
    if let [only] = readings[..] {
        return Some(only);
    }
    let sent_at = raw::time(header(message, "rbs2-senttime")?)?;
    readings.into_iter().filter(|reading| (sent_at - *reading).num_hours() < 1).min()
}
