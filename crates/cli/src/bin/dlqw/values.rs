//! Values as people type and read them.

use std::str::FromStr;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use dlqw_domain::DateTime;

/// A whole number, which may have its thousands set apart as we print them.
pub fn number<T: FromStr>(text: &str) -> Result<T, &'static str> {
    let mut groups = text.trim().split([',', '_']);
    let first = groups.next().unwrap_or_default();
    let digits = groups.try_fold(first.to_owned(), |digits, group| (group.len() == 3).then(|| digits + group));
    digits.and_then(|digits| digits.parse().ok()).ok_or("expected a whole number that is not too large")
}

/// One of an enum's words, in any letter case and with `-` for `_`.
pub fn word<T: Copy + ToString + Sync>(all: &'static [T]) -> impl Fn(&str) -> Result<T, String> + Clone + Send + Sync {
    move |text| {
        let wanted = text.trim().to_ascii_lowercase().replace('-', "_");
        all.iter().copied().find(|word| word.to_string() == wanted).ok_or_else(|| {
            format!("expected one of: {}", all.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
        })
    }
}

/// A date, a time (in UTC unless it says otherwise), or an age such as `15m`.
pub fn time(text: &str) -> Result<DateTime, &'static str> {
    let text = text.trim();
    let plain = text.trim_end_matches("UTC").trim_end_matches('Z').trim_end().replace('T', " ").replace('/', "-");
    let in_utc = |format| NaiveDateTime::parse_from_str(&plain, format).ok();
    let midnight = || Some(plain.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN));
    let naive = || in_utc("%F %T%.f").or_else(|| in_utc("%F %R")).or_else(midnight).map(|time| time.and_utc());
    // ISO 8601 may leave out the seconds, or every separator.
    let zoned = |format| Some(chrono::DateTime::parse_from_str(text, format).ok()?.to_utc());
    let rare = || zoned("%FT%R%#z").or_else(|| zoned("%Y%m%dT%H%M%S%#z"));
    let found = text.parse().ok().or_else(naive).or_else(rare).or_else(|| Utc::now().checked_sub_signed(age(text)?));
    found.ok_or("expected a time such as 2027-01-04, '2027-01-04 15:30' (UTC), or an age such as 15m, 2h or 7d")
}

fn age(text: &str) -> Option<TimeDelta> {
    let text = text.to_ascii_lowercase();
    let text = text.trim_start_matches('-').trim_end_matches("ago").trim_end();
    let (amount, unit) = text.split_at(text.find(|character: char| !character.is_ascii_digit())?);
    let seconds = match unit.trim() {
        "s" | "sec" | "second" | "seconds" => 1,
        "m" | "min" | "minute" | "minutes" => 60,
        "h" | "hour" | "hours" => 3600,
        "d" | "day" | "days" => 86_400,
        _ => return None,
    };
    TimeDelta::try_seconds(amount.parse::<i64>().ok()?.checked_mul(seconds)?)
}

pub fn show_time(time: DateTime) -> String {
    time.format("%F %TZ").to_string()
}

/// One bar for each count. Only an empty bucket is blank.
pub fn sparkline(counts: &[u64]) -> String {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    const WIDTH: usize = 16;
    let sums: Vec<u64> = counts.chunks(counts.len().div_ceil(WIDTH).max(1)).map(|chunk| chunk.iter().sum()).collect();
    let highest = sums.iter().copied().max().unwrap_or(0).max(1);
    sums.iter().map(|sum| BARS[(sum * 8).div_ceil(highest) as usize]).collect()
}

#[cfg(test)]
mod tests {
    use dlqw_domain::plan::Outcome;

    use super::*;

    #[test]
    fn numbers_and_words_work_as_typed() {
        assert_eq!(["1,200", " 1200 ", "1_200"].map(number::<u64>), [Ok(1200); 3]);
        assert!(["1,5", "1.200", "-1", "", "256"].map(number::<u8>).iter().all(Result::is_err));
        assert_eq!(word(Outcome::ALL)("Failed-Again"), Ok(Outcome::FailedAgain));
        assert!(word(Outcome::ALL)("lost").unwrap_err().contains("not_found"));
    }

    #[test]
    fn times_work_as_typed() {
        let noon = "2027-01-04 12:00:00Z";
        for typed in [noon, "2027-01-04T13:00:00+01:00", "2027-01-04 12:00", "2027/1/4 12:00 UTC"] {
            assert_eq!(time(typed).map(show_time).as_deref(), Ok(noon), "{typed}");
        }
        assert_eq!(time("2027-01-04").map(show_time).as_deref(), Ok("2027-01-04 00:00:00Z"));
        assert_eq!(["2h", "-120m", "2 Hours ago"].map(age), [Some(TimeDelta::hours(2)); 3]);
        assert!(["soon", "15", "99999999999999d", "2027-13-01"].map(time).iter().all(Result::is_err));
    }

    #[test]
    fn a_sparkline_shows_even_one_failure() {
        assert_eq!([&[][..], &[0, 1, 1000]].map(sparkline), ["", " ▁█"]);
        assert_eq!(sparkline(&[1; 48]).chars().count(), 16);
    }
}
