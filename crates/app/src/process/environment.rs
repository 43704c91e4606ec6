//! Reads one setting. No complaint repeats a value, since some are secrets.

use std::{ops::RangeInclusive, time::Duration};

pub type Read<T> = Result<T, String>;

/// From the variable, or from the file that `<name>_FILE` names.
pub fn text(name: &str) -> Read<Option<String>> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    match (variable(name), variable(&format!("{name}_FILE"))) {
        (Some(_), Some(_)) => Err(format!("{name} and {name}_FILE are both set. Keep one.")),
        (None, Some(path)) => {
            let text = std::fs::read_to_string(path.trim()).map_err(|error| format!("{name}_FILE: {error}."))?;
            let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            if text.is_empty() { Err(format!("{name}_FILE: the file is empty.")) } else { Ok(Some(text.into())) }
        }
        (value, None) => Ok(value),
    }
}

pub fn trimmed(name: &str) -> Read<Option<String>> {
    Ok(text(name)?.map(|value| value.trim().into()))
}

pub fn read<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Read<Option<T>> {
    trimmed(name)?.map(|value| parse(&value).ok_or_else(|| format!("{name}: expected {expected}."))).transpose()
}

pub fn required<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Read<T> {
    read(name, expected, parse)?.ok_or_else(|| format!("{name} is not set: expected {expected}."))
}

pub fn number(name: &str, range: RangeInclusive<u64>) -> Read<Option<u64>> {
    let expected = format!("a whole number from {} to {}", range.start(), range.end());
    read(name, &expected, |value| value.parse().ok().filter(|number| range.contains(number)))
}

pub fn seconds(name: &str, least: u64, default: u64) -> Read<Duration> {
    Ok(Duration::from_secs(number(name, least..=30 * 86_400)?.unwrap_or(default)))
}

pub fn megabytes(name: &str) -> Read<Option<u64>> {
    Ok(number(name, 1..=1 << 20)?.map(|megabytes| megabytes << 20))
}

pub fn flag(name: &str) -> Read<Option<bool>> {
    read(name, "true or false", |value| match &*value.to_ascii_lowercase() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    })
}

/// It ends with a slash, so that a relative path joins it.
pub fn base_url(name: &str) -> Read<Option<url::Url>> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte);
    read(name, "a URL such as https://example.com/path, without a login or a query", |value| {
        let url = crate::outbound::web_url(&format!("{}/", value.trim_end_matches('/')))?;
        let is_bare = url.username().is_empty() && url.query().is_none() && url.fragment().is_none();
        (is_bare && url.path().bytes().all(is_plain) && !url.path().contains("//")).then_some(url)
    })
}
