//! Secrets that are known by their shape.

use std::ops::Range;

use memchr::memmem;

use super::{byte_at, byte_before, has_at, run_end, run_start, within};

/// How tokens and API keys start, and how many bytes at least follow. Neighbours share a pattern in the scan.
#[rustfmt::skip]
pub(super) const KEY_PREFIXES: &[(&str, usize)] = &[
    ("ghp_", 20), ("gho_", 20), ("ghu_", 20), ("ghs_", 20), ("ghr_", 20),
    ("sk_live_", 8), ("sk_test_", 8), ("rk_live_", 8), ("rk_test_", 8), ("sk-", 20),
    ("xoxb-", 10), ("xoxp-", 10), ("xoxa-", 10), ("xoxs-", 10), ("xapp-", 10),
    ("AKIA", 16), ("ASIA", 16), ("AIza", 30), ("SG.", 30), ("GOCSPX-", 20),
    ("eyJ", 12), ("ya29.", 20), ("hvs.", 20), ("hf_", 30), ("whsec_", 16),
    ("github_pat_", 20), ("glpat-", 16), ("dop_v1_", 30), ("dckr_pat_", 20), ("npm_", 30),
    ("shpat_", 30), ("shpss_", 30), ("sq0atp-", 20), ("pypi-", 50), ("hooks.slack.com/", 20),
];

const AFTER_BEARER_IN_PROSE: &[&str] = &[
    "token",
    "tokens",
    "auth",
    "authentication",
    "authorization",
    "scheme",
    "header",
    "credentials",
    "realm",
    "error",
];

const LONGEST_LOGIN: usize = 256;

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'+' | b'/' | b'=' | b'~' | b'%')
}

/// A sentence's full stop is not part of its last token.
fn token_end(bytes: &[u8], start: usize) -> usize {
    let end = run_end(bytes, start, is_token_byte);
    end - usize::from(end > start && bytes[end - 1] == b'.')
}

pub(super) fn prefixed_key(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let rest = &bytes[start..];
    let (prefix, shortest) = KEY_PREFIXES
        .iter()
        .find(|(prefix, _)| prefix.as_bytes()[0] == rest[0] && rest.starts_with(prefix.as_bytes()))?;
    if byte_before(bytes, start).is_ascii_alphanumeric() {
        return None;
    }
    let tail = &rest[prefix.len()..run_end(within(rest, prefix.len(), 64), prefix.len(), is_token_byte)];
    let is_key = match *prefix {
        "AKIA" | "ASIA" => tail.iter().take(16).all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()),
        // `npm_package_config_node_gyp_version` is a name.
        _ => tail.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()) || prefix.starts_with("sk_"),
    };
    (is_key && tail.len() >= *shortest).then(|| start..token_end(bytes, start))
}

/// What follows `Bearer` or `Basic`, unless that is an ordinary word.
pub(super) fn authorization(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let scheme = ["bearer ", "basic "].into_iter().find(|scheme| has_at(bytes, at, scheme))?;
    let start = run_end(within(bytes, at, 16), at + scheme.len(), |byte| byte == b' ');
    let head = &bytes[start..token_end(within(bytes, start, 64), start)];
    let is_secret = if scheme == "bearer " {
        let word = head.split(|byte| *byte == b'=').next().unwrap_or(head);
        head.len() >= 4 && !AFTER_BEARER_IN_PROSE.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
    } else {
        let is_word = head.iter().skip(1).all(u8::is_ascii_lowercase) || head.iter().all(u8::is_ascii_uppercase);
        !is_word && encodes_a_login(head)
    };
    is_secret.then(|| start..token_end(bytes, start))
}

/// Whether this is the base64 of text with a colon in it, or too long to be anything else.
fn encodes_a_login(encoded: &[u8]) -> bool {
    use base64::Engine;
    let whole_groups = &encoded[..encoded.len() / 4 * 4];
    let decoded = base64::prelude::BASE64_STANDARD.decode(whole_groups);
    encoded.len() >= 20 || decoded.is_ok_and(|login| login.contains(&b':') && !login.iter().any(u8::is_ascii_control))
}

/// A PEM block, to its end or to where the text was cut.
pub(super) fn private_key(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let label_end = run_end(within(bytes, at, 60), at, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
    memmem::find(&bytes[at..label_end], b"PRIVATE KEY").filter(|_| has_at(bytes, at, "BEGIN "))?;
    let start = run_start(bytes, at, 6, |byte| byte == b'-');
    let Some(footer) = memmem::find(&bytes[at..], b"--END ") else { return Some(start..bytes.len()) };
    let label_end = run_end(bytes, at + footer + 2, |byte| byte.is_ascii_uppercase() || byte == b' ');
    Some(start..run_end(within(bytes, label_end, 5), label_end, |byte| byte == b'-'))
}

/// The password in `scheme://user:password@host`. People do not escape it, so it runs to the last `@`.
pub(super) fn url_password(bytes: &[u8], authority: usize) -> Option<Range<usize>> {
    let near = within(bytes, authority, LONGEST_LOGIN);
    let colon = run_end(near, authority, |byte| !matches!(byte, b':' | b'/' | b'"' | b'[' | ..=b' '));
    let start = (byte_at(near, colon) == b':').then_some(colon + 1)?;
    let port_end = run_end(near, start, |byte| byte.is_ascii_digit());
    if (1..=5).contains(&(port_end - start)) && matches!(byte_at(near, port_end), b'/' | b',' | b'"' | ..=b' ') {
        return None;
    }
    // Cloud databases take signed tokens of a kilobyte or two as passwords.
    let far = within(bytes, start, 4096);
    let ends_word = |at: &usize| far[*at] <= b' ' || far[*at..].starts_with(b"://");
    let word_end = (start..far.len()).find(ends_word).unwrap_or(far.len());
    Some(start..start + memchr::memrchr(b'@', &far[start..word_end])?)
}

/// Around an `@`: the password in `user:password@host`, an e-mail address, or what could be either.
pub(super) fn login(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let word = run_start(bytes, at, LONGEST_LOGIN, |byte| byte > b' ' && !b"@/\"'`=,;()<>[]{}\\".contains(&byte));
    let password = bytes[word..at].iter().position(|byte| *byte == b':').map(|colon| word + colon + 1);
    match email(bytes, at) {
        Some(address) => Some(password.unwrap_or(at).min(address.start)..address.end),
        None => password.filter(|_| byte_at(bytes, at + 1).is_ascii_alphanumeric()).map(|start| start..at),
    }
}

fn email(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let end = domain_end(bytes, at + 1)?;
    let is_local = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'%' | b'+' | b'-' | 0x80..);
    let mut start = run_start(bytes, at, 64, is_local);
    // As in O'Brien.
    if byte_before(bytes, start) == b'\'' && byte_before(bytes, start - 1).is_ascii_alphabetic() {
        start = run_start(bytes, start - 1, 64, is_local);
    }
    (start < at).then_some(start..end)
}

/// A domain ends in letters, which tells it from the version in `lodash@4.17.21`.
fn domain_end(bytes: &[u8], start: usize) -> Option<usize> {
    let near = within(bytes, start, 255);
    let (mut at, mut end) = (start, None);
    loop {
        let label_end = run_end(near, at, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | 0x80..));
        let letters = run_end(near, at, |byte| byte.is_ascii_alphabetic() || byte >= 0x80);
        if at > start && letters - at >= 2 {
            end = Some(label_end);
        }
        if label_end == at || byte_at(near, label_end) != b'.' {
            return end;
        }
        at = label_end + 1;
    }
}
