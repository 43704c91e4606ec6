//! `dlqw dump-dlq` on Service Bus.

use std::{fs, os::unix::fs::PermissionsExt};

use dlqw_testbus::{Filter, Letter, Operation, Rights, Settings};
use dlqw_tests::{Signal, span, until};

use super::{DEAD, QUEUE, Shell, bodies, bus_with};

const NOON: i64 = 1_705_320_000_000;

#[tokio::test]
async fn the_file_has_the_toolsets_format_and_is_private() {
    let bus = bus_with(0, Settings { is_partitioned: true, ..Settings::default() });
    let mut letter = Letter::new("abc-123", "OrderCreated", r#"{"z":1.10,"a":9007199254740993}"#).enqueued_at(NOON);
    letter.0.header.get_or_insert_default().ttl = Some(7 * 86_400_000);
    letter.0.properties.as_mut().unwrap().creation_time = Some(NOON.into());
    bus.dead_letter(QUEUE, [letter.with("retryCount", 3).because("Bad", "Very")]);
    let shell = Shell::on(&bus);

    shell.run("dump-dlq -q orders -o dump.json").await.says(0, "Dumped 1 message to 'dump.json'");

    let expected = r#"[
  {
    "messageId": "abc-123",
    "correlationId": null,
    "subject": "OrderCreated",
    "contentType": null,
    "body": {"z":1.10,"a":9007199254740993},
    "deadLetterReason": "Bad",
    "deadLetterErrorDescription": "Very",
    "enqueuedTime": "2024-01-15T12:00:00+00:00",
    "expiresAt": "2024-01-22T12:00:00+00:00",
    "sequenceNumber": 14636698788954113,
    "sessionId": null,
    "partitionKey": null,
    "to": null,
    "replyTo": null,
    "replyToSessionId": null,
    "timeToLive": "7.00:00:00",
    "applicationProperties": {
      "retryCount": 3,
      "DeadLetterReason": "Bad",
      "DeadLetterErrorDescription": "Very"
    }
  }
]
"#;
    assert_eq!(fs::read_to_string(shell.path("dump.json")).unwrap(), expected);
    assert_eq!(fs::metadata(shell.path("dump.json")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(shell.files(), ["dump.json"]);
}

#[tokio::test]
async fn it_reads_past_short_pages_and_throttling_and_locks_nothing() {
    let bus = bus_with(1200, Settings::default());
    bus.declare_topic("events", Settings::default());
    bus.subscribe("events", "billing", Filter::All, Settings::default());
    bus.throttle(Operation::Peek, 1);
    let shell = Shell::on(&bus);

    assert_eq!(bodies(&shell.dump("-q orders").await), span(0..1200));

    assert_eq!((bus.locks(DEAD), bus.depth(DEAD), bus.throttles_left()), ((0, 0), 1200, 0));
    assert_eq!(shell.dump("-t events -s billing").await.len(), 0);
    for rights in [Rights::Listen, Rights::Manage] {
        let dry_run =
            format!("dump-dlq -n {} -q ORDERS/$deadletterqueue --dry-run -o not.json", bus.connection_string(rights));
        shell.run(&dry_run).await.says(0, "[DRY RUN] Found 1,200 messages in DLQ for queue");
    }
    shell.run("dump-dlq -q orders --dry-run --json").await.says(0, r#""count":1200"#);
    assert_eq!(shell.files(), ["dump.json"]);
}

#[tokio::test]
async fn before_is_in_utc_unless_it_says_otherwise() {
    let bus = bus_with(0, Settings::default());
    bus.dead_letter(QUEUE, (0..4).map(|n| Letter::number(n).enqueued_at(NOON + n as i64 * 3_600_000)));
    let mut shell = Shell::on(&bus);
    shell.variables.push(("TZ", "JST-9".into()));
    let two_pm = [
        "2024-01-15T14:00:00Z",
        "2024-01-15T14:00",
        "2024-01-15T09:00:00.0000000-05:00",
        "2024-01-15T15:00+01:00",
        "20240115T140000Z",
    ];
    for time in two_pm {
        assert_eq!(bodies(&shell.dump(&format!("-q orders --before {time}")).await), [0, 1], "{time}");
    }
    shell.run("dump-dlq -q orders --dry-run --before 2024-01-15").await.says(0, "Found 0 messages");
}

#[tokio::test]
async fn categories_are_listed_and_picked() {
    let bus = bus_with(4, Settings::default());
    let missing = |n: u64| {
        let body = format!(r#"{{"n":{n},"Error":{{"Code":"E{}"}}}}"#, n % 2);
        Letter::new("id", "Refund", body).because(&format!("Order {n} not found"), "").with("tenant", "a\u{1b}[2J")
    };
    bus.dead_letter(QUEUE, [4, 5, 6, 6].map(missing));
    let (shell, dump) = (Shell::on(&bus), "dump-dlq -q orders -o dump.json -i");

    for answer in ["q\n", "\n", ""] {
        shell.piping(answer, dump).await.says(0, "Nothing was dumped");
    }
    shell.piping("1,9\n", dump).await.says(1, "expected numbers from 1 to 4");
    assert!(shell.files().is_empty());

    let table = "# #Subject #DeadLetterReason Count 1 OrderPlaced MaxDeliveryCountExceeded 4 2 Refund Order 6 not found 2 \
                 3 Refund Order 4 not found 1 4 Refund Order 5 not found 1 Total: 8 messages";
    shell.piping("2,4\n", dump).await.says(0, table).says(0, "Dumped 3 messages");
    assert_eq!(bodies(&shell.dumped()), [5, 6, 6]);
    let merged = shell.piping("2\n", &format!("{dump} --merge-similar")).await;
    merged.says(0, "2 Refund Order * not found 4 Total");
    assert_eq!(bodies(&shell.dumped()), [4, 5, 6, 6]);
    let by_fields = shell.piping("2-3\n", &format!("{dump} --categorize-by #tenant,$Error.Code")).await;
    by_fields.says(0, r"1 (none) (none) 4 2 a\u{1b}[2J E0 3 3 a\u{1b}[2J E1 1");
    assert_eq!(bodies(&shell.dumped()), [4, 5, 6, 6]);
    shell.piping("a\n", dump).await.says(0, "Dumped 8 messages");
}

#[tokio::test]
async fn a_dump_that_is_cut_short_leaves_the_earlier_file() {
    let bus = bus_with(50, Settings::default());
    let shell = Shell::on(&bus);
    fs::write(shell.path("dump.json"), "[1]").unwrap();
    let start = async || {
        bus.throttle(Operation::Peek, 1000);
        let child = shell.command("dump-dlq -q orders -o dump.json").spawn().unwrap();
        until("the first peek", async || bus.throttles_left() < 1000).await;
        child
    };

    let child = start().await;
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(child.id().unwrap() as i32), Signal::SIGINT).unwrap();
    let interrupted = child.wait_with_output().await.unwrap();
    let child = start().await;
    drop(bus);
    let cut_off = child.wait_with_output().await.unwrap();

    assert_eq!([interrupted.status.code(), cut_off.status.code()], [Some(1); 2]);
    assert_eq!((shell.files(), shell.dumped()), (vec!["dump.json".to_owned()], vec![1.into()]));
}

#[tokio::test]
async fn a_mistake_is_told_what_was_expected() {
    let bus = bus_with(1, Settings::default());
    let shell = Shell::on(&bus);
    let sender = format!("-q orders --dry-run -n {}", bus.connection_string(Rights::Send));
    let mistakes = [
        ("-q orders", 2, "--output"),
        ("--dry-run", 2, "--queue"),
        ("-t events --dry-run", 2, "--subscription"),
        ("-q orders -s billing --dry-run", 2, "cannot be used with"),
        ("-q orders --dry-run --before yesterday-ish", 2, "expected a time such as"),
        ("-q orders --dry-run -i --categorize-by Subject", 1, "expected #Property or $body.path"),
        ("-q orders -o .", 1, "expected the path of a file"),
        ("-q orders -o nowhere/dump.json", 1, "cannot create nowhere/dump.json"),
        ("-q missing -o dump.json", 1, "could not be found"),
        ("-q orders --dry-run -n Key=hunter2", 1, "Expected a connection string"),
        (&sender, 1, "unauthorized"),
    ];
    for (options, status, text) in mistakes {
        assert!(!shell.run(&format!("dump-dlq {options}")).await.says(status, text).text.contains("hunter2"));
    }
    Shell::new([]).run("dump-dlq -q orders --dry-run").await.says(1, "expected --namespace");
    assert!(shell.files().is_empty());
}
