//! An admin's rules and a queue's options, as they show in a whole message.

use dlqw_domain::{
    cause::{Cause, QueueOptions},
    mask::MaskRules,
    message::Message,
};
use dlqw_payload::{MaskedMessage, MaskedView, Reader};

use crate::{corpus::Corpus, support::*};

fn read_with(message: &Message, rules: &MaskRules, options: &QueueOptions) -> (MaskedMessage, Cause) {
    MaskedMessage::new(message, &mut Reader::new(rules, options))
}

#[test]
fn options_read_the_masked_form() {
    let body = r#"{"order":"{\"lines\":[{\"id\":9007199254740993}]}","pin":"1234"}"#;
    let message = rejected(with_text_headers(body, &[("Event", "paid"), ("token", "hunter2")]), "billing");
    let shown = |path: &str, header: &str| {
        let options = QueueOptions { correlation_id_path: Some(path.into()), routing_key_header: Some(header.into()) };
        let (masked, cause) = read_with(&message, &MaskRules::default(), &options);
        assert_eq!(cause.routing_pattern, masked.routing_key());
        format!("{} {}", masked.correlation_id().unwrap_or("-"), masked.routing_key())
    };
    assert_eq!(shown("$.order.lines[0].id", " event "), "9007199254740993 paid");
    assert_eq!(shown("$pin", "token"), "[masked] [masked]");
    assert_eq!(shown("$missing", "missing"), "- order.placed");
}

#[test]
fn what_a_rule_hides_is_in_no_id_exception_or_title() {
    let keys = ["x-exception-message", "correlation_id", "x-original-exchange"];
    let rules = MaskRules {
        mask_keys: keys.map(String::from).into(),
        mask_paths: vec!["$[0][0]".into()],
        ..Default::default()
    };
    let spring = [("x-exception-message", "hunter"), ("x-original-exchange", ""), ("x-original-routingKey", "billing")];
    let mut spring = with_text_headers("{}", &spring);
    spring.properties.correlation_id = Some("hunter".into());
    let celery = with_text_headers(r#"[["hunter"],{},{}]"#, &[("task", "a"), ("id", "b"), ("argsrepr", "('hunter',)")]);
    for message in [&spring, &celery] {
        let (masked, cause) = read_with(message, &rules, &QueueOptions::default());
        assert!(!masked.searchable().contains("hunter") && !cause.title().contains("hunter"));
    }
    assert_eq!(read_with(&spring, &rules, &QueueOptions::default()).1.origin.as_deref(), Some("billing"));
}

#[test]
fn stored_messages_read_back_the_same() {
    let all: Vec<_> = Corpus::new(1).take(200).map(|(_, message)| read(&message).0).collect();
    let mut stored = Vec::new();
    all.iter().for_each(|masked| masked.write_to(&mut stored));
    let describe = |view: MaskedView| {
        let facts = (view.body_kind, view.size, view.failed_at, view.attempts, view.framework, view.framework_attempts);
        format!("{facts:?} {:?} {:?} {}", view.body_json(), view.stack_trace(), view.searchable())
    };
    let mut rest = stored.as_slice();
    for masked in &all {
        let (view, after) = MaskedView::read(rest).unwrap();
        assert_eq!(describe(view), describe(masked.view()));
        rest = after;
    }
    assert!(rest.is_empty());
}
