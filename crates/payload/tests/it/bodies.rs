use std::io::Write;

use dlqw_domain::{
    mask::MaskRules,
    message::{BodyKind, Message, Value},
};
use dlqw_payload::{preview, reveal};

use crate::support::*;

const ORDER: &str = r#"{"id":9007199254740993,"password":"hunter2"}"#;
const SHOWN: &str = r#"{"id":9007199254740993,"password":"[masked]"}"#;

#[track_caller]
fn assert_shown(message: &Message, kind: BodyKind, json: &str) {
    let (masked, _) = read(message);
    assert_eq!((masked.body_kind, masked.body_json(), masked.has_hidden_body()), (kind, Some(json), false));
}

#[test]
fn binary_formats_are_decoded_whether_or_not_they_are_declared() {
    let msgpack = b"\x82\xa2id\xcf\x00\x20\x00\x00\x00\x00\x00\x01\xa8password\xa7hunter2";
    let cbor = b"\xbf\x62id\x1b\x00\x20\x00\x00\x00\x00\x00\x01\x68password\x7f\x63hun\x64ter2\xff\xff";
    let protobuf = b"\x08\x96\x01\x12\x0f\x0a\x0dbob@a.example\x1a\x01a\x1a\x01b\x21\x00\x00\x00\x00\x00\x00\xf8\x3f";
    let cases: [(_, &[u8], _, _); 3] = [
        ("application/x-msgpack", msgpack, BodyKind::MessagePack, SHOWN),
        ("application/cbor", cbor, BodyKind::Cbor, SHOWN),
        (
            "application/x-protobuf",
            protobuf,
            BodyKind::Protobuf,
            r#"{"1":150,"2":{"1":"[masked]"},"3":["a","b"],"4":1.5}"#,
        ),
    ];
    for (content_type, body, kind, json) in cases {
        assert_shown(&typed(content_type, body), kind, json);
        assert_shown(&typed("", body), kind, json);
    }
    let odd_keys = b"\x82\x01\xca\x7f\xc0\x00\x00\x91\x02\xd6\xff\x00\x00\x00\x3c";
    assert_shown(&typed("msgpack", odd_keys), BodyKind::MessagePack, r#"{"1":"NaN","[2]":"1970-01-01T00:01:00Z"}"#);
}

#[test]
fn xml_and_forms_become_json() {
    let xml = r#"<?xml version="1.0"?><o:order id="7" pin="1"><item>a &amp; b</item><o:password><![CDATA[hunter2]]></o:password>
        <item/><param name="token">hunter2</param></o:order>"#;
    let json = r##"{"order":{"@id":"7","@pin":"[masked]","item":["a & b",""],"password":"[masked]","param":{"@name":"token","#text":"[masked]"}}}"##;
    assert_shown(&typed("", xml), BodyKind::Xml, json);
    assert_shown(
        &typed("", "<a><password>hunter2</password>"),
        BodyKind::Text,
        r#""<a><password>[masked]</password>""#,
    );

    let json = r#"{"a":["1","b c"],"user[password]":"[masked]","to":"[masked]"}"#;
    assert_shown(&typed("", "a=1&user%5Bpassword%5D=hunter2&a=b+c&to=bob%40a.example"), BodyKind::Form, json);
    let multipart = "--x\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\nhunter2\r\n--x--\r\n";
    assert_shown(&typed("multipart/form-data; boundary=x", multipart), BodyKind::Form, r#"{"password":"[masked]"}"#);
}

#[test]
fn text_is_read_in_its_charset() {
    let utf16: Vec<u8> = format!("\u{feff}{ORDER}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_shown(&typed("", &utf16), BodyKind::Json, SHOWN);
    assert_shown(&typed("application/json; charset=UTF-16", &utf16[2..]), BodyKind::Json, SHOWN);
    assert_shown(&typed("application/json; charset=UTF-16", ORDER), BodyKind::Json, SHOWN);
    assert_shown(&typed("", format!("\u{feff}{ORDER}")), BodyKind::Json, SHOWN);
    assert_shown(
        &typed("text/plain; Charset=\"ISO-8859-1\"", b"caf\xe9 pwd=hunter2"),
        BodyKind::Text,
        r#""café pwd=[masked]""#,
    );
    assert_shown(&typed("", b"<?xml version='1.0' encoding='latin1'?><a>\xe9</a>"), BodyKind::Xml, r#"{"a":"é"}"#);
    assert_shown(&typed("", "[INFO] x^2"), BodyKind::Text, r#""[INFO] x^2""#);
}

#[test]
fn compression_is_undone() {
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    zlib.write_all(ORDER.as_bytes()).unwrap();
    let (order, zlib) = (ORDER.as_bytes(), zlib.finish().unwrap());
    let mut deflated = typed("", &zlib[2..zlib.len() - 4]);
    deflated.properties.content_encoding = Some("deflate:UTF-8".into());
    for message in
        [typed("", gzip(order)), typed("", zstd(order)), typed("", &zlib), typed("", gzip(&zstd(order))), deflated]
    {
        assert_shown(&message, BodyKind::Json, SHOWN);
    }
}

#[test]
fn batches_and_php_are_opened() {
    let one = [&(ORDER.len() as u32).to_be_bytes(), ORDER.as_bytes()].concat();
    let batch = with(typed("", one.repeat(2)), "springBatchFormat", Value::text("lengthHeader4"));
    assert_shown(&batch, BodyKind::Json, &format!("[{SHOWN},{SHOWN}]"));
    let php = r#"a:3:{i:0;a:1:{i:0;d:0.10;}i:5;N;s:3:"pin";i:1;}"#;
    assert_shown(&typed("", php), BodyKind::Php, r#"{"0":[0.10],"5":null,"pin":"[masked]"}"#);
}

#[test]
fn what_cannot_be_decoded_shows_its_kind_and_leaks_nothing() {
    let cases: [(&[u8], _); 8] = [
        (br#"{"a": 1, "note": "hunter2"#, BodyKind::BrokenJson),
        (b"{\"note\":\"\xe9hunter2\"}", BodyKind::BrokenJson),
        (b"\xffhunter2", BodyKind::Binary),
        (b"\xff\xfehunter2!", BodyKind::Binary),
        (b"\0hunter2", BodyKind::Binary),
        (b"\x80\x04\x95hunter2.", BodyKind::Pickle),
        (b"\xac\xed\x00\x05t\x00\x07hunter2", BodyKind::JavaObject),
        (b"\x1f\x8b\x08hunter2", BodyKind::Compressed),
    ];
    for (body, kind) in cases {
        let (masked, _) = read(&typed("", body));
        assert_eq!((masked.body_kind, masked.size as usize, masked.has_hidden_body()), (kind, body.len(), true));
        assert!(!masked.searchable().contains("hunter2"));
    }
    assert_eq!(read(&typed("", cases[0].0)).0.body_json(), Some(r#""{\"a\":1,\"note\": [breaks here]""#));
    let (empty, _) = read(&Message::default());
    assert_eq!((empty.body_kind, empty.body_json(), empty.has_hidden_body()), (BodyKind::Empty, None, false));
    assert_eq!(read(&typed("application/vnd.masstransit+aes", "abc")).0.body_kind, BodyKind::Encrypted);
}

#[test]
fn a_preview_follows_the_rules_and_a_reveal_none() {
    let rules =
        MaskRules { mask_paths: vec!["$id".into()], exempt_keys: vec!["password".into()], ..Default::default() };
    assert_eq!(preview(&rules, ORDER.as_bytes()), r#"{"id":"[masked]","password":"hunter2"}"#);
    assert_eq!(preview(&rules, b"\0"), r#""[1 bytes of binary data]""#);

    let mut message = with(typed("", gzip(ORDER.as_bytes())), "token", Value::text("Bearer abc123"));
    message.properties.user_id = Some("bob@a.example".into());
    let revealed = reveal(&message);
    assert_eq!((revealed.headers.as_str(), revealed.body.as_deref()), (r#"{"token":"Bearer abc123"}"#, Some(ORDER)));
    assert!(revealed.properties.contains("bob@a.example"));
    assert_eq!(reveal(&typed("", r#"{"a": "b"#)).body.unwrap(), r#""{\"a\": \"b""#);
    assert_eq!(reveal(&typed("", b"\xff\x00")).body.unwrap(), r#""0xff00""#);
}
