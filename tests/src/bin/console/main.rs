//! Looks at the web console in Firefox, beside the sample shop. It needs the services and settings of the tests.

mod screenshots;
mod speed;

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, ExitCode, Stdio},
};

use dlqw_api::{Connection, ConnectionInput};
use dlqw_tests::{App, CONNECTION, command, setting};

const AMQP_URL: &str = "DLQW_TEST_AMQP_URL";
const MANAGEMENT_URL: &str = "DLQW_TEST_MANAGEMENT_URL";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["screenshots", folder] => screenshots::take(&Demo::start().await.app, Path::new(folder)).await,
        ["speed"] => return speed::measure(&Demo::start().await.app).await,
        _ => {
            eprintln!("usage: console screenshots FOLDER | console speed");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

struct Demo {
    app: App,
    shop: Child,
}

impl Demo {
    async fn start() -> Self {
        let app = App::builder().set("DLQW_SURVEY_SECONDS", 5).start().await;
        let mut shop = command("shop");
        shop.envs([AMQP_URL, MANAGEMENT_URL].map(|name| (name, setting(name)))).stdout(Stdio::piped());
        let mut demo = Self { app, shop: shop.spawn().expect("the sample shop is not in DLQW_TEST_BIN_DIR") };
        let mut log = BufReader::new(demo.shop.stdout.as_mut().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains("is trading")), "the sample shop did not start");

        let connection = Connection {
            name: CONNECTION.into(),
            amqp_urls: vec![url::Url::parse(&setting(AMQP_URL)).unwrap().join("shop").unwrap().into()],
            management_urls: vec![setting(MANAGEMENT_URL)],
            ..Connection::default()
        };
        demo.app.admin.remove_connection(CONNECTION).await.unwrap();
        demo.app.admin.add_connection(&ConnectionInput { connection, ..ConnectionInput::default() }).await.unwrap();
        demo
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        _ = self.shop.kill();
        _ = self.shop.wait();
    }
}
