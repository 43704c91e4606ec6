use super::*;
use crate::message::{Table, Value};

pub(super) fn masked_with(rules: &MaskRules, json: &str) -> String {
    let mut out = String::new();
    Masker::new(rules).json(json, &mut out).unwrap();
    out
}

pub(super) fn masked(json: &str) -> String {
    masked_with(&MaskRules::default(), json)
}

/// Each case marks what must be masked «like this».
fn assert_masks(cases: &[&str]) {
    let mut wrong = Vec::new();
    for case in cases {
        let pieces = case.split(['«', '»']).enumerate();
        let expected: String = pieces.map(|(index, piece)| if index % 2 == 1 { MASKED } else { piece }).collect();
        let shown = Masker::default().text(&case.replace(['«', '»'], "")).into_owned();
        if shown != expected {
            wrong.push(format!("{case}\n  -> {shown}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn list(entries: &[&str]) -> Vec<String> {
    entries.iter().map(|entry| (*entry).into()).collect()
}

#[test]
fn keys_match_across_case_and_separators_but_not_inside_other_words() {
    let is_masked = |key: &str| masked(&format!(r#"{{"{key}":1}}"#)).contains(MASKED);
    let secret =
        ["Password", "API-KEY", "x_api_key", "cardNumber", "userPINCode", "auth", "E-Mail", "cvv2", "secretArn"];
    for key in secret {
        assert!(is_masked(key), "{key}");
    }
    for key in ["author", "shipping", "company", "order_id", "passenger", "routing-keys", "secretary", "tokenizer"] {
        assert!(!is_masked(key), "{key}");
    }
}

#[test]
fn digits_order_and_repeated_keys_survive() {
    let body =
        r#"{ "z": 9007199254740993, "a": [1.10, 1e400], "z": "caf\u00e9", "pass\u0077ord": {"a": ["}"]}, "b": 1 }"#;
    assert_eq!(masked(body), r#"{"z":9007199254740993,"a":[1.10,1e400],"z":"café","password":"[masked]","b":1}"#);
}

#[test]
fn broken_json_is_written_only_as_far_as_it_is_sound() {
    let cases = [
        (r#"{"a": 1, "password": "hunter2"#, r#"{"a":1,"password":"#),
        (r#"{"secret": {"a": "hunter2" "b"}}"#, r#"{"secret":"#),
        (r#"{"note": "hunter2"#, r#"{"note":"#),
        (r#"{"n": 411111111111111"#, r#"{"n":"#),
        ("{} hunter2", "{}"),
        ("[01]", "["),
    ];
    for (body, expected) in cases {
        let mut out = String::new();
        assert_eq!((Masker::default().json(body, &mut out), out.as_str()), (Err(BrokenJson), expected));
    }
}

#[test]
fn cards_and_ibans_are_masked_however_they_are_grouped() {
    assert_masks(&[
        "«4111111111111111»",
        "card «4111 1111 1111 1111» declined, «5555-5555-5555-4444» too",
        "«3782 822463 10005»/«378282246310005»,«6011111111111117».",
        "«2223003122003222» «3566002020360505» «36227206271667» «6200000000000005»",
        "order.17.«4242424242424242»",
        "to «DE89370400440532013000» or «GB82 WEST 1234 5698 7654 32» or «fr1420041010050500013m02606».",
    ]);
    assert_eq!(masked(r#"{"n":4111111111111111,"m":4111111111111112}"#), r#"{"n":"[masked]","m":4111111111111112}"#);
}

#[test]
fn credentials_are_masked_by_their_shape() {
    // Put together here, so that secret scanners do not take this file for a leak.
    for (prefix, tail) in
        [("sk_", "live_"), ("gh", "p_"), ("xox", "b-12-"), ("AI", "za"), ("sk", "-proj-"), ("gl", "pat-")]
    {
        assert_masks(&[&format!("with «{prefix}{tail}{}» at 10:30", "a1B2c3".repeat(6))]);
    }
    assert_masks(&[
        &format!("id «{}{}».", "AKIA", "A1B2".repeat(4)),
        "jwt «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln-_x» expired",
        "sent Bearer «abc123.def» and basic «dXNlcjpwYXNz» to them",
        "key «-----BEGIN RSA PRIVATE KEY-----\nMIIB\nabc=\n-----END RSA PRIVATE KEY-----» is bad",
        "cut «-----BEGIN PRIVATE KEY-----\nMIIB»",
        "cannot reach postgres://app:«hun/t@er2»@db.example.com:5432/orders now",
        "redis://:«hunter2»@cache and root:«hunter2»@tcp(db:3306)/shop",
        "to «bob.o'neil+x@mail.example.co.uk», <«jörg@bücher.example»>. ?to=«bob%40example.com»&x=1",
    ]);
}

#[test]
fn keys_are_found_in_free_text() {
    assert_masks(&[
        "login failed, password=«hunter2» user=7",
        "login failed password=«a&b;c,d» for order 17",
        "GET /a?api_key=«hunter2»&page=2",
        "Server=db;User Id=sa;Password=«my pass word»;Timeout=5",
        "Server=db;Pwd=«my pass word»",
        "User(name=bob, password=«hunter2»), pin = «12 34»",
        "kwargs {'api_key': '«hunter 2»', 'order': 17, 'pin': «1234», 'secret': b'«a\\'b»'}",
        r#"bad body {"a": 1, "token": "«hunter2»"#,
        r#"got "{\"password\":\"«a\\\"b»\",\"id\":17}""#,
        r#"got {"credentials": «{"user": "a}", "word": "b"}», "id": 17}"#,
        r#"{:password=>"«hunter2»", "id"=>17} [secret] => «hunter2»"#,
        "<a><w:Secret kind='x'>«hunter2»</w:Secret><id>17</id><auth>«<u>bob</u>»</auth><pin>«12»",
        r#"<add key="password" value="«hunter2»"/><p name="token">«hunter2»</p>"#,
        r#"O:1:"A":2:{s:8:"password";s:«9:"hun";ter2"»;s:2:"id";i:17;s:3:"pin";i:«1234»;}"#,
        "Cookie: «a=b; c=d»\nAPI Key: «abc123» refused\npassword: «correct horse», user: bob",
        "db:\n  credentials:«\n    user: bob\n    word: x»\n  port: 5432",
        "auth=«Bearer hunter» pan=«4111 1111 1111 1111» key=«-----BEGIN PRIVATE KEY-----\nMIIB»",
        "sent Bearer «sometoken» with token:«Word» and api_key: «word» too",
        "run --password «hunter» with password '«a b»', the password is «hunter2»",
    ]);
}

#[test]
fn escapes_hide_nothing() {
    assert_masks(&[
        "next=%2Fa%3Fclient_secret%3D«hunter2»%26id%3D7 or %253Fpin%253D«1234»",
        "pay%20«4111%201111%201111%201111»%20with%20Bearer%20«abc123»",
        "got {&quot;password&quot;:&quot;«hunter2»&quot;} and &lt;pin&gt;«1234»&lt;/pin&gt;",
        r"got {\u0022password\u0022:\u0022«hunter2»\u0022} in é\n«4111111111111111»\n",
    ]);
}

#[test]
fn ids_times_code_and_prose_are_left_alone() {
    assert_masks(&[
        "https://example.com:8443/a?page=2 at 10:30",
        "order ORD-2027-000123 1767225600000 9007199254740993 20270104213955 0.4111111111111111",
        "41111111-1111-1111-8111-411111111111 DE89370400440532013001",
        "Could not send email: connection refused",
        "refresh token: HTTP 503, and a bearer token is missing from the Basic plan",
        "BadCredentialsException: no such user; the password is required",
        "at Shop.Auth.<GetToken>d__5.MoveNext() in /src/Token.cs:line 12\n at Auth::check(List<Token> all)",
        "at run (file:///app/node_modules/@shop/a@1.2.3/auth.js:1:2) Order@1b6d3586 lodash@4.17.21",
        "urn:message:Shop.Password:ResetRequested task-0123456789abcdef01234567",
    ]);
    let order = r#"{"orderId":"4111111111111111","order_number":4111111111111111}"#;
    assert_eq!(masked(order), order);
}

#[test]
fn a_key_may_be_a_value_or_a_secret_itself() {
    let cases = [
        (
            r#"[{"name":"token","value":"x"},{"name":"size","value":"L"}]"#,
            r#""value":"[masked]"},{"name":"size","value":"L""#,
        ),
        (r#"{"value": [1], "a": 2, "Key": "pwd"}"#, r#"{"value":"[masked]","a":2,"Key":"pwd"}"#),
        (r#"[["Cookie","x"],["email","sms"]]"#, r#"[["Cookie","[masked]"],["email","sms"]]"#),
        (r#"{"card":{"number":"41","brand":"x"},"number":1}"#, r#"{"number":"[masked]","brand":"x"},"number":1}"#),
        (r#"{"card":4111111111111111,"number":4111111111111111}"#, r#"{"card":"[masked]","number":"[masked]"}"#),
        (r#"{"bob@example.com":1}"#, r#"{"[masked]":1}"#),
    ];
    for (body, expected) in cases {
        assert!(masked(body).contains(expected), "{}", masked(body));
    }
}

#[test]
fn admins_add_and_exempt_keys() {
    let rules = MaskRules {
        mask_keys: list(&[" Date of birth ", "straße"]),
        exempt_keys: list(&["Support-Email", "auth"]),
        ..Default::default()
    };
    let body = r#"{"userDateOfBirth":1,"Straße":2,"support_email":"a@b.example","auth":{"kind":"x","pin":1},"n":"date_of_birth=3"}"#;
    let expected = r#"{"userDateOfBirth":"[masked]","Straße":"[masked]","support_email":"a@b.example","auth":{"kind":"x","pin":"[masked]"},"n":"date_of_birth=[masked]"}"#;
    assert_eq!(masked_with(&rules, body), expected);
}

#[test]
fn admins_add_and_exempt_paths() {
    let rules = MaskRules {
        mask_paths: list(&["$customer.name", "$items.note", "$args[1]"]),
        exempt_paths: list(&["$credentials.user"]),
        ..Default::default()
    };
    let cases = [
        (r#"{"name":"a","Customer":{"name":"b"}}"#, r#"{"name":"a","Customer":{"name":"[masked]"}}"#),
        (r#"{"items":[{"note":1}],"args":[1,2]}"#, r#"{"items":[{"note":"[masked]"}],"args":[1,"[masked]"]}"#),
        (r#"{"customer":"{\"name\":1}"}"#, r#"{"customer":"{\"name\":\"[masked]\"}"}"#),
        (r#"{"credentials":{"user":"a","b":[1]}}"#, r#"{"credentials":{"user":"a","b":"[masked]"}}"#),
        (r#"{"credentials":"a:b"}"#, r#"{"credentials":"[masked]"}"#),
        (r#"{"error":"bad Customer(name='b')"}"#, r#"{"error":"bad Customer(name='[masked]')"}"#),
    ];
    for (body, expected) in cases {
        assert_eq!(masked_with(&rules, body), expected);
    }
}

#[test]
fn a_bad_rule_is_refused_with_its_field() {
    let refused = |rules: MaskRules| rules.validate().unwrap_err().0;
    assert_eq!(refused(MaskRules { mask_keys: list(&["--"]), ..Default::default() }), "mask_keys");
    assert_eq!(refused(MaskRules { exempt_keys: list(&["$a.b"]), ..Default::default() }), "exempt_keys");
    assert_eq!(refused(MaskRules { mask_paths: list(&["$a["]), ..Default::default() }), "mask_paths");
    assert_eq!(refused(MaskRules { exempt_paths: list(&["$a"; 201]), ..Default::default() }), "exempt_paths");
}

#[test]
fn what_is_nested_too_deep_is_left_out_and_costs_no_stack() {
    let body = format!(r#"{}{{"pin":1234}}{}"#, "[".repeat(100_000), "]".repeat(100_000));
    let mut out = String::new();
    assert_eq!(Masker::default().json(&body, &mut out), Ok(Seen::Part));
    assert_eq!(out, format!(r#"{}"[nested too deep]"{}"#, "[".repeat(100), "]".repeat(100)));
}

#[test]
fn headers_are_masked_at_any_depth() {
    let inner = Table::from([("Authorization", Value::text("Bearer hunter2")), ("n", Value::I64(i64::MAX))]);
    let headers = Table::from([
        ("hops", Value::Array(vec![Value::Table(inner), Value::Void, Value::I64(4111111111111111)])),
        ("blob", Value::Binary(vec![0xff; 30].into())),
        ("stray", Value::Binary(b"\xffhunter2".as_slice().into())),
    ]);
    let mut out = String::new();
    Masker::default().headers(&headers, &mut out);
    let hops = r#"[{"Authorization":"[masked]","n":9223372036854775807},null,"[masked]"]"#;
    assert_eq!(out, format!(r#"{{"hops":{hops},"blob":"[30 bytes]","stray":"[8 bytes]"}}"#));
}
