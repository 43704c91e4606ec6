//! The data that varies between messages.

use chrono::DateTime;
use fastrand::Rng;
use serde_json::{Value as Json, json};

pub fn word(random: &mut Rng) -> String {
    let mut syllable =
        || [random.choice(*b"bdfgklmnrstvz"), random.choice(*b"aeiou")].map(|letter| char::from(letter.unwrap()));
    [syllable(), syllable(), syllable()].concat().into_iter().collect()
}

pub fn value(kind: &str, random: &mut Rng) -> Option<String> {
    let time = DateTime::from_timestamp(random.i64(1_700_000_000..1_800_000_000), 0)?;
    let digits = random.u32(1..9);
    let (hex, number) = (format!("{:032x}", random.u128(..)), random.u64(..10_u64.pow(digits)));
    Some(match kind {
        "n" => number.to_string(),
        "decimal" => format!("{:.2}", random.f64() * 2000.0 - 100.0),
        "hex" => hex[..12].into(),
        "uuid" => [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"),
        "stripe" => "cus_".chars().chain((0..14).map(|_| random.alphanumeric())).collect(),
        "sku" => format!("{}{}-{number}", random.uppercase(), random.uppercase()),
        "name" => word(random),
        "email" => format!("{}.{}@{}.example", word(random), word(random), word(random)),
        "card" => random.choice(["4111 1111 1111 1111", "5555555555554444", "378282246310005"])?.into(),
        "ip" => std::net::Ipv4Addr::from(random.u32(..)).to_string(),
        "url" => format!("https://api.shop.example/v2/{}/{number}?trace={hex}", word(random)),
        "time" => time.to_rfc3339(),
        "date" => time.format("%Y/%m/%d").to_string(),
        "day" => time.to_rfc2822(),
        "list" => (0..digits).map(|_| random.u16(..).to_string()).collect::<Vec<_>>().join(", "),
        _ => return None,
    })
}

/// Fills each `{kind}` in a template.
pub fn fill(template: &str, random: &mut Rng) -> String {
    let mut pieces = template.split('{');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        match piece.split_once('}').and_then(|(kind, rest)| Some((value(kind, random)?, rest))) {
            Some((value, rest)) => text + &value + rest,
            None => text + "{" + piece,
        }
    })
}

/// An order of about `size` bytes as JSON, with a few secrets in it.
pub fn order(size: usize, random: &mut Rng) -> Json {
    let mut text = |template| fill(template, random);
    let mut order = json!({
        "id": text("{uuid}"),
        "placedAt": text("{time}"),
        "customer": {"name": text("{name} {name}"), "contact": text("{email}"), "sessionToken": text("{hex}"), "ip": text("{ip}")},
        "note": text("Leave at {n} {name} street, café \"{name}\"; see {url}"),
    });
    let items = (0..size.saturating_sub(400) / 85).map(|_| {
        json!({"sku": value("sku", random), "title": fill("{name} {name}", random), "quantity": random.u8(1..9), "price": f64::from(random.u16(..)) / 100.0, "gift": random.bool()})
    });
    order["items"] = items.collect();
    order
}
