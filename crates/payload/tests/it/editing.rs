use dlqw_domain::{
    mask::MaskRules,
    message::{Message, Table, Value},
    patch::{Edit, Patch},
};
use dlqw_payload::{
    edit::{Editor, is_json, raw_field},
    reveal,
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use crate::support::*;

fn set(place: &str, value: &str) -> Edit {
    Edit::Set { place: place.into(), value: value.into() }
}

fn remove(place: &str) -> Edit {
    Edit::Remove { place: place.into() }
}

fn rename(place: &str, to: &str) -> Edit {
    Edit::Rename { place: place.into(), to: to.into() }
}

fn replace(text: &str, with: &str) -> Edit {
    Edit::Replace { text: text.into(), with: with.into() }
}

fn rules() -> MaskRules {
    let mask_paths = vec!["$customer.name".into(), "$args[1]".into()];
    MaskRules { mask_paths, exempt_keys: vec!["support".into()], ..Default::default() }
}

fn editor(edits: &[Edit]) -> Editor {
    Editor::new(&Patch(edits.to_vec()), &rules()).unwrap()
}

fn edited(body: &str, edits: &[Edit]) -> Result<String, &'static str> {
    editor(edits).apply(typed("", body)).map(|message| String::from_utf8(message.body.into()).unwrap())
}

#[test]
fn every_untouched_byte_stays() {
    let body = "{ \"z\": 9007199254740993,\n \"pin\": \"caf\\u00e9\", \"a\" : [1.10, {\"b\": 1}, {\"b\": 2}] }\n";
    let cases = [
        (set("$a[0]", " 1e400 "), body.replace("1.10", "1e400")),
        (set("$.new", "9007199254740995"), body.replace("] }", "],\"new\":9007199254740995 }")),
        (remove("$z"), body.replace("\"z\": 9007199254740993,\n ", "")),
        (remove("$a[2]"), body.replace(", {\"b\": 2}", "")),
        (remove("$a[*]"), body.replace("1.10, {\"b\": 1}, {\"b\": 2}", "")),
        (rename("$a[1].b", "$a[1].c"), body.replace("\"b\": 1", "\"c\": 1")),
        (rename("$pin", "password"), body.replace("pin", "password")),
    ];
    for (edit, expected) in cases {
        assert_eq!(edited(body, &[edit]).unwrap(), expected);
    }
    let packed = r#"{"inner":"{\"a\": 1, \"pin\": 2}"}"#;
    assert_eq!(
        edited(packed, &[rename("$inner.a", "b"), set("$inner.b", "3")]).unwrap(),
        packed.replace(r#"a\": 1"#, r#"b\": 3"#)
    );
    assert_eq!(edited(r#"{"a": "cut"#, &[set("$", "{}")]).unwrap(), "{}");
}

#[test]
fn a_patch_that_does_not_fit_says_why() {
    let cases = [
        (r#"{"a":1}"#, remove("$b"), "missing"),
        (r#"{"a":1}"#, set("$b.c", "1"), "missing"),
        (r#"{"a":1,"b":2}"#, rename("$a", "b"), "taken"),
        (r#"{"a":1}"#, remove("#a"), "header"),
        (r#"{"a":1}"#, replace("1", "2"), "paths"),
        (r#"{"a":"hunter"#, replace("hunter", "x"), "hidden"),
        ("text", set("$a", "1"), "not JSON"),
        ("\0", replace("a", "b"), "neither"),
        (&"a".repeat(1000), replace("a", &"b".repeat(20_000)), "16 MiB"),
    ];
    for (body, edit, why) in cases {
        assert!(edited(body, &[edit]).unwrap_err().contains(why), "{why}");
    }
}

#[test]
fn a_bad_patch_is_refused_without_quoting_a_value() {
    let bad = [
        vec![],
        vec![set("$a", "hunter2")],
        vec![set("$a", r#"{"b": "hunter2 \u005bmasked]"}"#)],
        vec![set("$a", r#""[30 bytes]""#)],
        vec![replace("hunter2", "[masked]")],
        vec![replace("", "a")],
        vec![set("a", "1")],
        vec![set("#BCC", "[]")],
        vec![rename("#a", "x-dlq-workbench-attempts")],
        vec![set("#a", "123456789012345678901")],
        vec![remove(r#"$["hunter2@a.example"]"#)],
        vec![rename("$a.b", "$c.b")],
        vec![rename("$a[0]", "b")],
        vec![remove("$a"), replace("a", "b")],
    ];
    for edits in bad {
        let refusal =
            Editor::new(&Patch(edits.clone()), &rules()).err().unwrap_or_else(|| panic!("{:?}", Patch(edits)));
        assert!(!refusal.contains("hunter2"));
    }
}

#[test]
fn no_masked_value_is_moved_into_view() {
    let cases = [
        (r#"{"password":"x"}"#, rename("$password", "note")),
        (r#"{"customer":{"name":"x"}}"#, rename("$customer", "buyer")),
        (r#"{"args":[0,"x"]}"#, remove("$args[0]")),
        (r#"{"name":"token","value":"x"}"#, set("$name", r#""size""#)),
        (r#"{"a":"4111111111111111"}"#, rename("$a", "order_id")),
        (r#"{"order_id":"bob@a.example"}"#, rename("$order_id", "support")),
        ("<customer><name>x</name></customer>", replace("customer", "buyer")),
        ("use api key: x1 now", replace("api", "the")),
    ];
    for (body, edit) in cases {
        assert!(edited(body, &[edit]).unwrap_err().contains("masked value"), "{body}");
    }
    assert!(editor(&[rename("#token", "note")]).apply(with_text_headers("", &[("token", "x")])).is_err());
    assert!(edited(r#"{"a":"bob@a.example"}"#, &[rename("$a", "b")]).is_ok());
}

#[test]
fn text_is_replaced_between_its_masked_values() {
    assert_eq!(edited("pay 17 with pin=1717 for 17", &[replace("17", "18")]).unwrap(), "pay 18 with pin=1717 for 18");
    let xml = "<order><total>17</total><password>17</password></order>";
    assert_eq!(edited(xml, &[replace("<total>17<", "<total>18<")]).unwrap(), xml.replacen("17", "18", 1));
    let hidden_by_structure = r#"<setting value="17" name="token"/>"#;
    assert!(edited(hidden_by_structure, &[replace("17", "18")]).unwrap_err().contains("told apart"));
    assert!(edited("pin=1111", &[replace("pin=", "411111111111")]).unwrap_err().contains("touches"));
}

#[test]
fn a_body_is_packed_again_as_it_was() {
    let (editor, body) = (editor(&[set("$a", r#""é""#)]), br#"{"a":1,"pin":2}"#);
    let utf16: Vec<u8> = "\u{feff}{\"a\":1,\"pin\":2}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for message in
        [typed("", gzip(body)), typed("", zstd(&gzip(body))), typed("", utf16), typed("a/json; charset=latin1", body)]
    {
        let after = editor.apply(message.clone()).unwrap();
        assert_eq!(after.body[..3], message.body[..3]);
        assert_eq!(reveal(&after).body.unwrap(), r#"{"a":"é","pin":2}"#);
        assert!(is_json(&after) && raw_field(&after, &"$pin".parse().unwrap()).as_deref() == Some("2"));
    }
    assert!(editor.apply(typed("a/json; charset=koi8-r", body)).err().unwrap().contains("charset"));
    assert!(!is_json(&typed("application/json", "{")));
}

#[test]
fn headers_keep_their_types_and_places() {
    let mut before = typed("", "\0");
    before.properties.headers = Table::from([
        ("Small", Value::I16(1)),
        ("grown", Value::U8(1)),
        ("text", Value::text("1")),
        ("token", Value::text("hunter2")),
        ("old", Value::F32(1)),
        ("gone", Value::Void),
    ]);
    let edits = [
        set("#small", "2"),
        set("#grown", "300"),
        set("#text", "2"),
        rename("#old", "#new"),
        remove("#gone"),
        set("#flag", "true"),
    ];
    let expected = Table::from([
        ("Small", Value::I16(2)),
        ("grown", Value::I64(300)),
        ("text", Value::text("2")),
        ("token", Value::text("hunter2")),
        ("new", Value::F32(1)),
        ("flag", Value::Bool(true)),
    ]);
    let after = editor(&edits).apply(before.clone()).unwrap();
    assert!(after.properties.headers == expected && after.body == before.body);
}

#[test]
fn differences_are_masked_and_list_a_secret_that_is_set_to_itself() {
    let before = with_text_headers(r#"{"items":[{"n":1}],"pin":"12","old":1}"#, &[("a", "b")]);
    let editor = editor(&[set("$items[*].n", "2"), set("$pin", r#""12""#), rename("$old", "a.b"), remove("#a")]);
    let differences = editor.differences(&before, &editor.apply(before.clone()).unwrap());
    let lines = differences
        .into_iter()
        .map(|one| [Some(one.place), one.before, one.after].map(Option::unwrap_or_default).join(" "));
    let expected = ["$items[0].n 1 2", r#"$pin "[masked]" "[masked]""#, "$old 1 ", r#"$["a.b"]  1"#, r#"#a "b" "#];
    assert_eq!(lines.collect::<Vec<_>>(), expected);
}

fn one_of(options: &'static str) -> impl Strategy<Value = &'static str> {
    prop::sample::select(options.split('|').collect::<Vec<_>>())
}

fn field_edit() -> impl Strategy<Value = Patch> {
    let place = "$password|$password.hunter|$password[0]|$customer|$customer.name|$args[0]|$args[1]|$args[*]|$pair.name|\
                 $pair|$packed.pin|$packed|$*|$*.hunter|$note|$contact|#token|#note";
    let name = || one_of("note|pin|support|order_id|name|args|value|hunter");
    prop_oneof![
        (one_of(place), one_of(r#"1|"hunter"|{}|"token""#)).prop_map(|(place, value)| Patch(vec![set(place, value)])),
        one_of(place).prop_map(|place| Patch(vec![remove(place)])),
        (one_of(place), name()).prop_map(|(place, to)| Patch(vec![rename(place, to)])),
    ]
}

/// All that the patch's author gets to see.
fn seen(edits: &[Edit], message: Message) -> String {
    let Ok(editor) = Editor::new(&Patch(edits.to_vec()), &rules()) else { return "refused".into() };
    format!("{:?}", editor.apply(message.clone()).map(|after| editor.differences(&message, &after)))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn field_edits_show_the_same_whatever_the_secrets_are(patches in prop::collection::vec(field_edit(), 1..4)) {
        let edits: Vec<_> = patches.into_iter().flat_map(|patch| patch.0).collect();
        let secrets = [(json!("hunter"), "a@b.example"), (json!({"hunter": 1}), "4111111111111111"), (json!([7]), "c@d.example")];
        let [first, second, third] = secrets.map(|(secret, contact)| {
            let body = json!({
                "password": secret, "customer": {"name": secret}, "args": [0, secret], "contact": contact,
                "pair": {"name": "token", "value": secret}, "packed": json!({"pin": secret}).to_string(),
            });
            seen(&edits, with_text_headers(&body.to_string(), &[("token", &secret.to_string())]))
        });
        prop_assert_eq!(&first, &second);
        prop_assert_eq!(&first, &third);
    }

    #[test]
    fn text_edits_show_the_same_whatever_the_secrets_are(
        pairs in prop::collection::vec((one_of("a| |1|=|pin|pin=|order|with|:|x|mail|now|17|>|<"), one_of("|x|4111| |=|'|pin=|\n")), 1..3),
    ) {
        let edits: Vec<_> = pairs.iter().map(|(text, with)| replace(text, with)).collect();
        let [first, second] = [("1111", "a@b.example"), ("x17", "4111111111111111")].map(|(pin, contact)| {
            seen(&edits, typed("", format!("order 17 with pin={pin} and mail {contact} now")))
        });
        prop_assert_eq!(first, second);
    }

    #[test]
    fn removing_any_entries_leaves_the_others(keys in prop::collection::vec("[ab]", 1..6), space in "[ \n]{0,2}") {
        let object = |keys: &mut dyn Iterator<Item = &String>, space: &str| {
            format!("{{{}}}", keys.map(|key| format!("{space}\"{key}\"{space}:1{space}")).collect::<Vec<_>>().join(","))
        };
        let after = edited(&object(&mut keys.iter(), &space), &[remove(&format!("${}", keys[0]))]).unwrap();
        prop_assert_eq!(after.replace([' ', '\n'], ""), object(&mut keys.iter().filter(|key| **key != keys[0]), ""));
    }
}
