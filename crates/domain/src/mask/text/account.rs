//! Card numbers and IBANs. Each must have a real issuer or country, its length and its check digits.

use std::ops::Range;

use super::{byte_at, byte_before, run_end, run_start, within};

/// How cards are printed.
const GROUPINGS: [&[usize]; 5] = [&[4, 4, 4, 4, 3], &[4, 4, 4, 4], &[4, 6, 5], &[4, 6, 4], &[4, 4, 4, 3]];

#[rustfmt::skip]
const COUNTRIES_BY_LENGTH: [(usize, &str); 18] = [
    (15, "NO"), (16, "BE"), (18, "DK FI FK FO GL NL SD"), (19, "MK SI"), (20, "AT BA EE KZ LT LU MN XK"),
    (21, "CH HR LI LV"), (22, "BG BH CR DE GB GE IE ME RS VA"), (23, "AE GI IL IQ OM SO TL"),
    (24, "AD CZ ES MD PK RO SA SE SK TN VG"), (25, "LY PT ST"), (26, "IS TR"), (27, "BI DJ FR GR IT MC MR SM"),
    (28, "AL AZ BY CY DO GT HN HU LB NI PL SV"), (29, "BR EG PS QA UA"), (30, "JO KW MU YE"), (31, "MT SC"),
    (32, "LC"), (33, "RU"),
];

#[inline]
pub(in crate::mask) fn is_card_number(digits: &[u8]) -> bool {
    if !(13..=19).contains(&digits.len()) || !digits.iter().all(u8::is_ascii_digit) {
        return false;
    }
    let issuer = digits[..4].iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
    let is_issued = matches!(
        (issuer, digits.len()),
        (4000..=4999, 13 | 16 | 19)
            | (2200..=2720 | 5100..=5599, 16)
            | (3400..=3499 | 3700..=3799, 15)
            | (3000..=3059 | 3600..=3699 | 3800..=3999, 14 | 16)
            | (3528..=3589 | 5000..=5099 | 5600..=6999, 16..=19)
    );
    let luhn = digits.iter().rev().enumerate().map(|(place, digit)| u32::from(digit - b'0') << (place % 2));
    is_issued && luhn.map(|term| term / 10 + term % 10).sum::<u32>().is_multiple_of(10)
}

pub(super) fn card(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let first_end = run_end(within(bytes, start, 20), start, |byte| byte.is_ascii_digit());
    let ends_well = |end: &usize| !byte_at(bytes, *end).is_ascii_alphanumeric();
    let end = match (first_end - start, byte_at(bytes, first_end)) {
        (13.., _) if is_card_number(&bytes[start..first_end]) && !is_fraction(bytes, start) => {
            Some(first_end).filter(ends_well)
        }
        (4, separator @ (b' ' | b'-' | b'.')) if byte_at(bytes, start + 8).is_ascii_digit() => {
            GROUPINGS.iter().find_map(|groups| grouped_end(bytes, start, separator, groups).filter(ends_well))
        }
        _ => None,
    };
    Some(start..end?)
}

/// As in `0.4111111111111111`.
fn is_fraction(bytes: &[u8], start: usize) -> bool {
    byte_before(bytes, start) == b'.' && {
        let whole = run_start(bytes, start - 1, 6, |byte| byte.is_ascii_digit());
        let before = byte_before(bytes, whole);
        whole < start - 1 && before != b'.' && !before.is_ascii_alphanumeric()
    }
}

fn grouped_end(bytes: &[u8], start: usize, separator: u8, groups: &[usize]) -> Option<usize> {
    let (mut digits, mut count, mut at) = ([0; 19], 0, start);
    for (index, length) in groups.iter().enumerate() {
        if index > 0 {
            (byte_at(bytes, at) == separator).then_some(())?;
            at += 1;
        }
        digits[count..count + length].copy_from_slice(bytes.get(at..at + length)?);
        (count, at) = (count + length, at + length);
    }
    is_card_number(&digits[..count]).then_some(at)
}

pub(super) fn iban(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let head = bytes.get(start..start + 15).filter(|head| head[3].is_ascii_digit())?;
    let country = [head[0].to_ascii_uppercase(), head[1].to_ascii_uppercase()];
    let is_listed = |countries: &str| countries.as_bytes().chunks(3).any(|code| code[..2] == country);
    let (length, _) = COUNTRIES_BY_LENGTH.iter().find(|(_, countries)| is_listed(countries))?;

    let append = |remainder: u32, byte: u8| {
        let value = char::from(byte).to_digit(36)?;
        Some((remainder * if value < 10 { 10 } else { 100 } + value) % 97)
    };
    let (mut at, mut remainder) = (start + 4, 0);
    for _ in 4..*length {
        at += usize::from(matches!(byte_at(bytes, at), b' ' | b'-'));
        remainder = append(remainder, byte_at(bytes, at))?;
        at += 1;
    }
    let remainder = head[..4].iter().try_fold(remainder, |remainder, byte| append(remainder, *byte))?;
    (remainder == 1 && !byte_at(bytes, at).is_ascii_alphanumeric()).then_some(start..at)
}
