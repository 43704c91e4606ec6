//! Values as people read and type them.

use std::str::FromStr;

use chrono::{Datelike, Local, NaiveDateTime, TimeZone, Timelike, Utc};
use dlqw_api::Problem;
use dlqw_domain::DateTime;
pub use dlqw_domain::text::{counted, duration, thousands};

use crate::{api::Answer, preferences::ZONE};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

pub fn messages(count: u64) -> String {
    counted(count, "message")
}

/// `not_attempted` as `Not attempted`.
pub fn words(name: &str) -> String {
    let mut text = name.replace('_', " ");
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

/// A cause's title as its failure, and the place or the body's shape that follows it.
pub fn split_title(title: &str) -> (&str, Option<&str>) {
    let place =
        title.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).filter(|(_, place)| !place.contains(')'));
    let shape = || title.find(": {").filter(|_| title.ends_with('}')).map(|at| (&title[..at], &title[at + 2..]));
    place.or_else(shape).map_or((title, None), |(failure, detail)| (failure, Some(detail)))
}

/// `System.TimeoutException` as `TimeoutException`. A name in lower case, such as `order.paid`, stays whole.
pub fn unqualified(name: &str) -> &str {
    name.rsplit(['.', '\\']).next().filter(|last| last.starts_with(char::is_uppercase)).unwrap_or(name)
}

/// Never rounds some to none, or most to all.
pub fn percent(part: u64, whole: u64) -> String {
    match (part * 100 + whole / 2) / whole.max(1) {
        0 if part > 0 => "<1%".into(),
        100 if part < whole => ">99%".into(),
        rounded => format!("{rounded}%"),
    }
}

pub fn bytes(size: u32) -> String {
    let tenths = |unit: u32, name: &str| format!("{}.{} {name}", size / unit, size % unit / (unit / 10));
    match size {
        0..1000 => format!("{size} B"),
        1000..1_000_000 => tenths(1000, "kB"),
        _ => tenths(1_000_000, "MB"),
    }
}

/// A minute or more, in short.
pub fn span(seconds: i64) -> String {
    match seconds {
        ..3600 => format!("{} min", seconds / 60),
        3600..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", (seconds + 43_200) / 86_400),
    }
}

pub fn relative(time: DateTime, now: DateTime) -> String {
    match (now - time).num_seconds() {
        seconds @ ..=-60 => format!("in {}", span(-seconds)),
        -59..=-10 => "in under a minute".into(),
        -9..60 => "just now".into(),
        seconds => format!("{} ago", span(seconds)),
    }
}

fn in_utc() -> bool {
    ZONE.get() == "utc"
}

pub fn zone_name() -> &'static str {
    if in_utc() { "UTC" } else { "local time" }
}

fn wall_clock(time: DateTime) -> NaiveDateTime {
    if in_utc() { time.naive_utc() } else { time.with_timezone(&Local).naive_local() }
}

fn written(time: NaiveDateTime) -> String {
    let year = if time.year() == Utc::now().year() { String::new() } else { format!(" {}", time.year()) };
    let (day, month) = (time.day(), MONTHS[time.month0() as usize]);
    format!("{day} {month}{year}, {:02}:{:02}:{:02}", time.hour(), time.minute(), time.second())
}

/// In the zone that the user chose.
pub fn stamp(time: DateTime) -> String {
    written(wall_clock(time)) + if in_utc() { " UTC" } else { "" }
}

pub fn both_zones(time: DateTime) -> String {
    format!("{} local\n{} UTC", written(time.with_timezone(&Local).naive_local()), written(time.naive_utc()))
}

/// For a URL.
pub fn iso(time: DateTime) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// The value of a `datetime-local` input.
pub fn to_time_input(time: DateTime) -> String {
    iso(wall_clock(time).and_utc()).trim_end_matches('Z').into()
}

pub fn from_time_input(text: &str) -> Option<DateTime> {
    let time: NaiveDateTime = text.parse().or_else(|_| format!("{text}:00").parse()).ok()?;
    if in_utc() { Some(time.and_utc()) } else { Some(Local.from_local_datetime(&time).earliest()?.to_utc()) }
}

/// A whole number, which may be typed as it is shown: `1,200`.
pub fn whole_number<T: FromStr>(text: &str) -> Option<T> {
    let groups: Vec<_> = text.trim().split([',', '.', ' ', '_', '\'', '\u{a0}', '\u{202f}']).collect();
    groups[1..].iter().all(|group| group.len() == 3).then(|| groups.concat().parse().ok())?
}

/// A form field that is a whole number, or empty.
pub fn optional_number<T: FromStr>(field: &str, text: &str) -> Answer<Option<T>> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    whole_number(text).map(Some).ok_or_else(|| Problem::invalid(field, "Enter a whole number, or leave it empty."))
}

pub fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The entries of a field that takes one a line.
pub fn lines(text: &str) -> Vec<String> {
    text.lines().filter_map(filled).collect()
}
