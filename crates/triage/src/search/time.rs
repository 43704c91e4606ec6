//! Times as people type them. Each stands for a period: a date for its day, `10:30` for its minute.

use std::ops::Range;

use chrono::{FixedOffset, NaiveDate, NaiveTime};
use dlqw_domain::DateTime;

use crate::store::Millis;

const SECOND: Millis = 1000;
const MINUTE: Millis = 60 * SECOND;
const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;

pub fn period(text: &str, now: DateTime) -> Option<Range<Millis>> {
    let now = now.timestamp_millis();
    let midnight = now - now.rem_euclid(DAY);
    let (start, length) = match text.to_ascii_lowercase().as_str() {
        "now" => (now, 1),
        "today" => (midnight, DAY),
        "yesterday" => (midnight - DAY, DAY),
        word => match word.trim_start_matches("now").strip_prefix('-') {
            Some(ago) => (now.checked_sub(duration(ago)?)?, 1),
            None => absolute(text)?,
        },
    };
    Some(start..start + length)
}

/// The time that a message's own text names.
pub fn instant(text: &str) -> Option<Millis> {
    let usual = chrono::DateTime::parse_from_rfc3339(text).map(|time| time.timestamp_millis());
    usual.ok().or_else(|| Some(absolute(text)?.0))
}

fn duration(text: &str) -> Option<Millis> {
    let (count, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
    let unit = match unit {
        "s" | "sec" | "second" | "seconds" => SECOND,
        "m" | "min" | "minute" | "minutes" => MINUTE,
        "h" | "hr" | "hour" | "hours" => HOUR,
        "d" | "day" | "days" => DAY,
        "w" | "week" | "weeks" => 7 * DAY,
        _ => return None,
    };
    count.parse::<Millis>().ok()?.checked_mul(unit)
}

/// Its start and length. The year comes first, since `03/04/2027` is two different days.
fn absolute(text: &str) -> Option<(Millis, Millis)> {
    let [b'0'..=b'9', _, _, _, separator @ (b'-' | b'/' | b'.'), ..] = text.as_bytes() else { return None };
    let format = match separator {
        b'-' => "%Y-%m-%d",
        b'/' => "%Y/%m/%d",
        _ => "%Y.%m.%d",
    };
    let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
    let (time, length, zone) = match rest.strip_prefix(['T', 't', ' ']) {
        Some(clock) => time_of_day(clock.trim_start())?,
        None => (NaiveTime::MIN, DAY, rest),
    };
    Some((date.and_time(time).and_utc().timestamp_millis() - offset(zone.trim())?, length))
}

fn time_of_day(text: &str) -> Option<(NaiveTime, Millis, &str)> {
    if let Ok((time, zone)) = NaiveTime::parse_and_remainder(text, "%H:%M:%S%.f") {
        return Some((time, if text.contains('.') { 1 } else { SECOND }, zone));
    }
    NaiveTime::parse_and_remainder(text, "%H:%M").ok().map(|(time, zone)| (time, MINUTE, zone))
}

fn offset(zone: &str) -> Option<Millis> {
    if ["", "z", "utc"].iter().any(|name| zone.eq_ignore_ascii_case(name)) {
        return Some(0);
    }
    let offset: FixedOffset = zone.parse().or_else(|_| format!("{zone}:00").parse()).ok()?;
    Some(Millis::from(offset.local_minus_utc()) * SECOND)
}
