use dlqw_lab::broker::Letter;
use dlqw_lab::events::{Event, pick};
use dlqw_lab::exceptions::Exception;
use serde_json::{Value, json};

const BODY_BYTES: usize = 1000;

/// The shop's events of seven kinds, each grown to 1 kB. One in four carries an exception with its stack trace.
pub fn varied(count: usize, origin: &str) -> impl Iterator<Item = Letter> {
    fastrand::seed(1);
    (0..count).map(move |_| {
        let mut event = Event { time_to_live: None, ..Event::everyday() };
        event.body = grown(&event.body);
        let exception = match fastrand::u8(..8) {
            0 => Some(Exception::database_timeout()),
            1 => Some(Exception::order_not_found(&event.order_id)),
            _ => None,
        };
        let mut letter = event.into_letter();
        if let Some(exception) = exception {
            letter.properties = exception.as_nservicebus_records_it(origin, letter.properties);
        }
        letter
    })
}

/// Adds fields rather than padding, which would be quicker to decode and mask than real data is.
fn grown(body: &[u8]) -> Vec<u8> {
    let mut fields: Value = serde_json::from_slice(body).expect("an everyday event is JSON");
    let (mut history, mut size) = (Vec::new(), body.len() + r#","history":[]"#.len());
    while size < BODY_BYTES - 40 {
        let entry = json!({
            "step": pick(["viewed", "added_to_basket", "priced", "reserved", "checked_out"]),
            "at": 1_700_000_000 + fastrand::u32(..10_000_000),
            "trace": format!("{:016x}", fastrand::u64(..)),
            "ms": fastrand::u16(1..900),
        });
        size += entry.to_string().len() + 1;
        history.push(entry);
    }
    fields["history"] = history.into();
    fields.to_string().into_bytes()
}
