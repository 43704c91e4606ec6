//! No container engine is needed: the compose file is resolved, and its commands run on this machine.

use std::{collections::BTreeMap, fs, process::Command};

use dlqw_cli::Client;
use dlqw_tests::*;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Folder, output_of, read, repository};

/// The services as Compose resolves them beside this `.env`.
fn services(folder: &Folder, env_file: &str) -> Value {
    fs::write(folder.0.join(".env"), env_file).unwrap();
    fs::copy(repository("docker-compose.yml"), folder.0.join("docker-compose.yml")).unwrap();
    let mut compose = Command::new("docker-compose");
    compose.current_dir(&folder.0).env_clear().env("PATH", setting("PATH")).env("HOME", &folder.0);
    let config: Value = output_of(compose.args("--profile demo config --format json".split(' '))).parse().unwrap();
    config["services"].clone()
}

/// A service's variables, with the volumes of secrets in `folder`. Each file must be on a volume that it mounts.
fn environment(service: &Value, folder: &Folder) -> BTreeMap<String, String> {
    let variables: BTreeMap<String, String> = serde_json::from_value(service["environment"].clone()).unwrap();
    let local = |value: String| {
        let Some(path) = value.strip_prefix('/') else { return value };
        let mut mounts = service["volumes"].as_array().unwrap().iter();
        assert!(mounts.any(|mount| value.starts_with(mount["target"].as_str().unwrap())), "{value} is not mounted");
        folder.0.join(path).display().to_string()
    };
    variables.into_iter().map(|(name, value)| (name, local(value))).collect()
}

fn make_secrets(services: &Value, folder: &Folder) {
    let mut script = Command::new(repository("deploy/make-secrets"));
    output_of(script.arg(folder.0.join("secrets")).envs(environment(&services["secrets"], folder)));
}

fn secret(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.0.join("secrets").join(name)).unwrap()
}

#[tokio::test]
async fn a_first_start_makes_its_own_secrets_and_connects_the_demo() {
    let (folder, database, broker) = (Folder::new(), Database::create().await, Broker::create().await);
    let services = services(&folder, &read(".env.example"));
    make_secrets(&services, &folder);
    let login = json!({"password": secret(&folder, "demo/password"), "tags": "management"});
    broker.manage(Method::PUT, &["users", &broker.user], login).await;
    broker.declare_orders(json!({})).await;
    fs::write(folder.0.join("secrets/workbench/database-url"), &database.url).unwrap();

    let mut processes = Vec::new();
    for (name, listen) in [("server", "DLQW_LISTEN"), ("worker", "DLQW_WORKER_LISTEN")] {
        let (service, mut settings) = (&services[name], environment(&services[name], &folder));
        settings.insert(listen.into(), "127.0.0.1:0".into());
        let process = Process::start(service["command"][0].as_str().unwrap(), &settings).await;
        settings.insert(listen.into(), process.url.replace("http://", ""));
        let probe: Vec<String> = serde_json::from_value(service["healthcheck"]["test"].clone()).unwrap();
        output_of(command(&probe[1]).args(&probe[2..]).envs(settings));
        processes.push(process);
    }

    let (url, amqp_url) = (&processes[0].url, broker.amqp_url.replacen("://", &format!("://{}@", broker.user), 1));
    for _each_start in 0..2 {
        let mut connect = Command::new(repository("deploy/demo/connect"));
        connect.arg(folder.0.join("secrets")).args([&amqp_url, &broker.management_url]).env_remove("DLQW_TOKEN");
        let path = format!("{}:{}", setting("DLQW_TEST_BIN_DIR"), setting("PATH"));
        output_of(connect.env("DLQW_URL", url).env("PATH", path));
    }
    let admin =
        Client::new(url).unwrap().signed_in("admin", &secret(&folder, "workbench/admin-password")).await.unwrap();
    assert_eq!(admin.queues("shop").await.unwrap().queues[0].name, DLQ);
}

#[test]
fn secrets_differ_between_installations_last_and_give_way_to_chosen_ones_without_being_lost() {
    let (folder, other, key) = (Folder::new(), Folder::new(), "workbench/master-key");
    let unchosen = services(&folder, "");
    make_secrets(&unchosen, &other);
    make_secrets(&unchosen, &folder);
    let generated = secret(&folder, key);
    make_secrets(&unchosen, &folder);
    assert_eq!(secret(&folder, key), generated);
    assert_ne!(secret(&other, key), generated);

    let chosen = services(&folder, "DLQW_MASTER_KEY=chosen\nDLQW_RETENTION_DAYS=400\n");
    make_secrets(&chosen, &folder);
    assert_eq!((&*secret(&folder, key), secret(&folder, "workbench/master-key.replaced")), ("chosen", generated));
    let server = environment(&chosen["server"], &folder);
    assert_eq!((&*server["DLQW_MASTER_KEY"], &*server["DLQW_RETENTION_DAYS"]), ("", "400"));
}

#[test]
fn every_port_is_published_on_loopback_only() {
    let services = services(&Folder::new(), "");
    let ports = services.as_object().unwrap().values().filter_map(|service| service["ports"].as_array()).flatten();
    assert_eq!(Vec::from_iter(ports.map(|port| &port["host_ip"])), ["127.0.0.1"; 3]);
}
