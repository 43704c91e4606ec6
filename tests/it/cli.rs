//! The `dlqw` binary, as a script or a person uses it.

use std::{os::unix::fs::PermissionsExt, process::Stdio};

use dlqw_tests::*;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};

struct Shell {
    url: String,
    token: String,
}

#[derive(Debug)]
struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Shell {
    async fn login(app: &App, user: &str) -> Self {
        let mut shell = Self { url: app.server.url.clone(), token: String::new() };
        shell.token = shell.piping(PASSWORD, &format!("login --user {user} --password-stdin")).await.ok();
        shell
    }

    /// `line` is split at spaces; `␣` stands for a space within an argument.
    fn command(&self, line: &str) -> Command {
        let mut dlqw = Command::from(command("dlqw"));
        dlqw.args(line.split(' ').map(|argument| argument.replace('␣', " ")));
        dlqw.env("DLQW_URL", &self.url).env("DLQW_TOKEN", &self.token);
        dlqw.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        dlqw
    }

    async fn piping(&self, input: &str, line: &str) -> Ran {
        let mut child = self.command(line).spawn().unwrap();
        // A command that does not read its input may have ended already.
        let _ = child.stdin.take().unwrap().write_all(format!("{input}\n").as_bytes()).await;
        let output = in_time(line, child.wait_with_output()).await.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), stdout, stderr }
    }

    async fn run(&self, line: &str) -> Ran {
        self.piping("", line).await
    }

    async fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).await.ok().parse().unwrap()
    }

    async fn create_plan(&self, options: &str) -> String {
        self.json(&format!("plan create replay shop orders.dlq {options}")).await["id"].as_str().unwrap().into()
    }

    async fn approve(&self, id: &str, count: u64) {
        self.run(&format!("plan dry-run {id}")).await.says(0, "checked");
        self.run(&format!("plan approve {id} --count {count}")).await.says(0, "approved");
    }
}

impl Ran {
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    fn says(&self, status: i32, text: &str) {
        assert!(
            self.status == status && (self.stdout.contains(text) || self.stderr.contains(text)),
            "{text}: {self:#?}"
        );
    }
}

#[tokio::test]
async fn a_script_goes_from_login_to_audit() {
    let app = App::start().await.with_dead_letters(12).await;
    let broker = &app.broker;
    broker.declare_source("email", DLQ, json!({})).await;
    broker.fail("email", numbered(12..15)).await;
    app.admin.remove_connection(CONNECTION).await.unwrap();
    let shell = Shell::login(&app, "admin").await;
    let amqp = broker.amqp_url.replace("://", &format!("://{}@", broker.user));
    let add = format!("connection add shop --amqp {amqp} --management {} --password-stdin", broker.management_url);
    shell.piping(&broker.password, &add).await.ok();

    assert_eq!(shell.json("connection test shop").await["ok"], true);
    assert_eq!(shell.json("queues shop").await["queues"][0]["name"], DLQ);
    let inspection = shell.json("inspect shop orders.dlq").await;
    assert_eq!(["depth", "read", "matched"].map(|name| &inspection[name]), [15; 3]);
    let cause = &inspection["causes"][0];
    assert!(cause["count"] == 12 && cause["title"].is_string());
    let selection = format!("--cause {} --first 10", cause["fingerprint"].as_str().unwrap());
    assert_eq!(shell.run(&format!("messages shop orders.dlq {selection}")).await.ok().lines().count(), 10);

    let id = shell.create_plan(&format!("{selection} --rate max --canary 0")).await;
    shell.approve(&id, 10).await;
    let plan = shell.json(&format!("plan run {id} --wait")).await;

    assert_eq!((&plan["id"], &plan["state"]), (&json!(id), &json!("completed")));
    assert_eq!(["count", "done", "failed", "uncertain"].map(|name| &plan[name]), [10, 10, 0, 0]);
    broker.expect(ORDERS, 0..10).await;
    assert_eq!(shell.json(&format!("plan items {id} --outcome sent")).await["items"][9]["message_id"], "m-9");
    assert_eq!(shell.json("plan list --state Completed").await["plans"][0]["id"], id);
    assert_eq!(shell.json(&format!("audit --plan {id} --since 1h")).await["entries"][0]["action"], "plan_ended");
}

#[tokio::test]
async fn the_exit_status_tells_refusal_blocker_and_undone_work_apart() {
    let app = App::start().await.with_dead_letters(3).await;
    let (shell, viewer) = (Shell::login(&app, "operator").await, Shell::login(&app, "viewer").await);
    shell.piping("wrong", "login --user viewer --password-stdin").await.says(1, "error:");
    shell.run("login --user viewer").await.says(1, "--password-stdin");
    shell.run("inspect shop missing").await.says(1, "missing");
    shell.run("plan create replay shop orders.dlq --rate fast").await.says(2, "--rate");
    shell.run("plan create replay shop orders.dlq --search ␣").await.says(2, "empty");
    shell.run("plan create replay shop orders.dlq --group-by $n").await.says(1, "--group KEY");
    let refused = viewer.run("plan create replay shop orders.dlq --json").await;
    assert_eq!((refused.status, refused.stdout.as_str()), (1, ""));
    assert_eq!(refused.stderr.parse::<Value>().unwrap()["kind"], "forbidden");

    let id = shell.create_plan("--rate max").await;
    app.broker.delete(ORDERS).await;
    shell.run(&format!("plan dry-run {id}")).await.says(3, "blocker");
    app.broker.declare_source(ORDERS, DLQ, json!({})).await;
    shell.run(&format!("plan dry-run {id}")).await.ok();
    shell.run(&format!("plan approve {id} --count 4")).await.says(1, "count");
    shell.approve(&id, 3).await;
    app.broker.delete(ORDERS).await;
    shell.run(&format!("plan run {id} --wait")).await.says(4, "3 failed");

    app.broker.declare_source(ORDERS, DLQ, json!({})).await;
    let rest = shell.json(&format!("plan rest {id}")).await["id"].as_str().unwrap().to_owned();
    shell.approve(&rest, 3).await;
    app.broker.take(DLQ, 3).await;
    shell.run(&format!("plan run {rest} --wait")).await.says(4, "3 not found");

    app.server.signal(Signal::SIGTERM);
    app.server.ended().await;
    let gone = Proxy::before(&app.broker.management_url).await;
    gone.cut();
    Shell { url: gone.url.clone(), ..shell }.run("status").await.says(1, "cannot reach");
}

#[tokio::test]
async fn a_running_plan_can_be_steered() {
    let app = App::start().await.with_dead_letters(300).await;
    let shell = Shell::login(&app, "operator").await;
    let id = shell.create_plan("--canary 0 --halt-percent 5").await;
    let settings = &shell.json(&format!("plan settings {id} --rate 2/s")).await["settings"];
    assert_eq!(["rate", "canary", "halt_percent"].map(|name| &settings[name]), [2, 0, 5]);
    shell.approve(&id, 300).await;
    shell.run(&format!("plan run {id}")).await.says(0, "--wait");
    until("a first send", async || app.broker.depth(ORDERS).await > 0).await;

    assert_eq!(shell.json(&format!("plan pause {id}")).await["state"], "paused");
    shell.run(&format!("plan show {id} --wait")).await.says(4, "paused");
    shell.run("pause-all").await.ok();
    shell.run("status").await.says(0, "all paused by operator");
    shell.run("resume-all").await.ok();
    shell.run(&format!("plan rate {id} max")).await.ok();
    shell.run(&format!("plan resume {id} --wait")).await.says(0, "300 sent");

    app.broker.expect(ORDERS, 0..300).await;
    shell.run(&format!("plan cancel {id}")).await.says(1, "completed");
}

#[tokio::test]
async fn a_group_can_be_found_and_planned() {
    let app = App::builder().workers(0).start().await.with_dead_letters(0).await;
    let order = |n: u64| {
        let (currency, note) = if n < 20 { ("JPY", "rate missing for shop") } else { ("EUR", "card was declined at") };
        Letter::json(
            json!({"n": n, "currency": currency, "note": format!("{note} {}", ["north", "south"][n as usize % 2])}),
        )
    };
    app.broker.fail(ORDERS, (0..50).map(order)).await;
    let shell = Shell::login(&app, "operator").await;

    shell.run("inspect shop orders.dlq --group-by $note --merge-similar").await.says(0, "rate missing for shop *");
    shell.run("inspect shop orders.dlq --reuse --search $n␣<␣20").await.says(0, "$currency = JPY: 100% here");
    shell.run("inspect shop orders.dlq --reuse --search $n␣>␣2␣and").await.says(1, "  ^");
    let yen = &shell.json("inspect shop orders.dlq --group-by $currency").await["grouping"]["groups"][1];
    let id = shell.create_plan(&format!("--group-by $currency --group {}", yen["key"].as_str().unwrap())).await;

    assert_eq!(shell.json(&format!("plan show {id}")).await["count"], 20);
}

#[tokio::test]
async fn messages_keep_their_digits_and_cannot_steer_the_terminal() {
    let app = App::builder().workers(0).start().await.with_dead_letters(0).await;
    let hostile = "\u{1b}[2J\u{9b}\u{7}\u{202e}";
    let body = format!(r#"{{"z":9007199254740993,"a":1.10,"password":"hunter2","text":{}}}"#, json!(hostile));
    let queue = format!("evil{hostile}");
    app.broker.declare_source(&queue, DLQ, json!({})).await;
    app.broker.fail(&queue, [Letter::new(body).with(|it| it.with_message_id(hostile.into()))]).await;
    let shell = Shell::login(&app, "admin").await;

    let line = shell.run("messages shop orders.dlq").await.ok();
    assert!(line.contains(r#"{"z":9007199254740993,"a":1.10,"password":"[masked]","#), "{line}");
    let message: Value = line.parse().unwrap();
    assert_eq!(message["body"]["text"], hostile);
    let reveal = format!("reveal {} {}", message["inspection"].as_str().unwrap(), message["position"]);
    shell.run(&reveal).await.says(0, r#""a":1.10,"password":"hunter2""#);

    let id = shell.create_plan("--rate max").await;
    let about_the_plan = ["dry-run", "items", "show"].map(|verb| format!("plan {verb} {id}"));
    let others = [&reveal, "queues shop", "messages shop orders.dlq", "inspect shop orders.dlq --group-by $text"];
    let more = ["inspect shop orders.dlq", "audit", &format!("inspect shop missing{hostile}")];
    for line in others.into_iter().chain(more).chain(about_the_plan.iter().map(String::as_str)) {
        for form in ["", " --json"] {
            let ran = shell.run(&format!("{line}{form}")).await;
            let printed = ran.stdout + ran.stderr.as_str();
            assert!(!printed.is_empty() && !printed.contains(['\u{1b}', '\u{9b}', '\u{7}', '\u{202e}']), "{printed:?}");
        }
    }
}

#[tokio::test]
async fn long_listings_are_whole_and_a_closed_pipe_ends_them_quietly() {
    let app = App::builder().workers(0).start().await.with_dead_letters(5200).await;
    let shell = Shell::login(&app, "operator").await;
    let lines = shell.run("messages shop orders.dlq").await.ok();
    let number = |line: &str| line.parse::<Value>().unwrap()["body"]["n"].as_u64().unwrap();
    assert_eq!(Vec::from_iter(lines.lines().map(number)), span(0..5200));
    let id = shell.create_plan("--reuse").await;
    assert_eq!(shell.json(&format!("plan items {id}")).await["items"][5199]["message_id"], "m-5199");

    let mut child = shell.command("messages shop orders.dlq --reuse").spawn().unwrap();
    drop(child.stdout.take());

    let output = in_time("dlqw", child.wait_with_output()).await.unwrap();
    assert_eq!((output.status.code(), String::from_utf8(output.stderr).unwrap().as_str()), (Some(141), ""));
}

#[tokio::test]
async fn an_admin_manages_users_tokens_and_connections() {
    let app = App::builder().workers(0).start().await;
    let (shell, broker) = (Shell::login(&app, "admin").await, &app.broker);
    shell.piping(PASSWORD, "user add on-call --role Operator --password-stdin").await.ok();
    shell.run("users list").await.says(0, "on-call");
    assert_eq!(Shell::login(&app, "on-call").await.json("status").await["role"], "operator");

    let created = shell.json("token create nightly").await;
    let script = Shell { url: shell.url.clone(), token: created["secret"].as_str().unwrap().into() };
    script.run("token list").await.says(0, "nightly");
    shell.run(&format!("token revoke {}", created["token"]["id"].as_str().unwrap())).await.ok();
    script.run("status").await.says(1, "dlqw login");

    let add =
        format!("connection add live --amqp {} --management {}", broker.url_with_credentials(), broker.management_url);
    assert!(!shell.run(&format!("{add} --read-only")).await.ok().contains(&broker.password));
    let edited = shell.json("connection edit live --second-approver-above 1,000").await;
    assert_eq!((&edited["read_only"], &edited["second_approver_above"]), (&json!(true), &json!(1000)));
    let proxy = Proxy::before(&broker.amqp_url).await;
    let rehost = format!("connection edit live --amqp {}", proxy.url);
    shell.run(&rehost).await.says(1, "--password-stdin");
    shell.piping("wrong", &format!("{rehost} --password-stdin")).await.ok();
    shell.run("connection test live").await.says(1, "failed at login");
    shell.run("connection remove live").await.ok();
    assert_eq!(shell.json("connection list").await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn messages_are_parked_exported_imported_and_edited() {
    let app = App::start().await.with_dead_letters(4).await;
    let shell = Shell::login(&app, "admin").await;
    let carry_out = async |options: &str, count: u64, outcome: &str| {
        let id = shell.json(&format!("plan create {options}")).await["id"].as_str().unwrap().to_owned();
        shell.approve(&id, count).await;
        shell.run(&format!("plan run {id} --wait")).await.says(0, &format!("{count} {outcome}"));
    };
    carry_out("discard shop orders.dlq --first 1", 1, "discarded").await;
    carry_out("park shop orders.dlq", 3, "parked").await;
    assert_eq!(shell.json("inspect shop orders.dlq --vault").await["read"], 3);

    let file = format!("{}/{}.jsonl", env!("CARGO_TARGET_TMPDIR"), app.broker.vhost);
    let export = format!("export shop orders.dlq --discarded --format raw --output {file}");
    shell.run(&export).await.says(0, "Exported 1 message");
    shell.run(&export).await.says(1, "exists");
    assert_eq!(std::fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    shell.run(&format!("import shop orders.dlq {file}")).await.says(0, "Parked 1 message");
    std::fs::remove_file(file).unwrap();
    shell.run("vault").await.says(0, "imported");
    assert_eq!(shell.run("export shop orders.dlq --vault --format CSV").await.ok().lines().count(), 5);

    carry_out("replay shop orders.dlq --vault --first 1 --set $n 9007199254740993", 1, "sent").await;
    app.broker.expect(ORDERS, [9_007_199_254_740_993]).await;
    carry_out("restore shop orders.dlq --vault", 3, "restored").await;
    app.broker.expect(DLQ, [2, 3, 0]).await;
    carry_out("erase shop orders.dlq --discarded", 2, "erased").await;
}

#[tokio::test]
async fn a_rule_is_previewed_added_paused_and_removed() {
    let app = App::start().await.with_dead_letters(4).await;
    let shell = Shell::login(&app, "operator").await;
    let rule = "shop orders.dlq --backoff 0 --filter $n␣<␣3";
    shell.run(&format!("rule preview {rule}")).await.says(0, "1  park: outside filter");

    let id = shell.json(&format!("rule add {rule}")).await["id"].as_str().unwrap().to_owned();

    app.broker.expect(ORDERS, 0..3).await;
    shell.run(&format!("rule pause {id}")).await.says(0, "paused");
    assert_eq!(shell.json(&format!("rule resume {id}")).await["paused"], false);
    shell.run(&format!("rule remove {id}")).await.ok();
    shell.run("rule list").await.says(0, "no rules");
}

#[tokio::test]
async fn an_admin_sets_up_a_team() {
    let (trello, receiver) = (TrelloBoard::start().await, Mock::accepting().await);
    let app = App::builder().workers(0).set("DLQW_TRELLO_URL", trello.url()).start().await;
    let shell = Shell::login(&app, "admin").await;

    assert_eq!(shell.json("user edit Viewer --connection shop").await["connections"], json!([CONNECTION]));
    let promoted = shell.json("user edit viewer --role operator").await;
    assert_eq!([&promoted["role"], &promoted["connections"]], [&json!("operator"), &json!([CONNECTION])]);
    shell.run("user disable viewer").await.says(0, "disabled");
    shell.run("user disable admin").await.says(1, "last admin");
    shell.piping("reset-by-an-admin", "user reset-password operator --password-stdin").await.ok();
    app.anonymous.login("operator", "reset-by-an-admin").await.unwrap();
    shell.piping(&format!("{PASSWORD}\nchosen-by-myself"), "password --password-stdin").await.ok();
    app.anonymous.login("admin", "chosen-by-myself").await.unwrap();

    shell.piping(&receiver.url, "alert add on-call --on Depth,new-cause --depth-above 1,000").await.says(0, "whsec_");
    let channel = shell.json("alert list").await[0]["id"].as_str().unwrap().to_owned();
    shell.run(&format!("alert test {channel}")).await.ok();
    until("the delivery", async || shell.run("alert log").await.ok().contains("delivered")).await;
    let input = TrelloBoard::input();
    let set = format!("trello set --board {} --list {}", input.board_id, input.list_id);
    shell.piping(&[input.api_key.unwrap(), input.token.unwrap()].join("\r\n"), &set).await.says(0, "Incidents");
    shell.run("note shop orders.dlq --cause 3f9a1c07be52d648 --text Safe␣now").await.says(0, "Safe now");

    assert_eq!(shell.run("audit --action user-changed --export CSV").await.ok().lines().count(), 4);
    shell.run("completions Bash").await.says(0, "--depth-above");
}
