//! Drives Firefox by what a user sees. Every step waits until it can be taken.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use dlqw_tests::{die_with_test, eventually, setting, until};
use serde_json::{Value, json};
use thirtyfour::{common::capabilities::firefox::FirefoxPreferences, prelude::*};

const CHOSEN_FOLDER: u8 = 2;

/// The fields drop in order: ending the session is what closes Firefox.
pub struct Browser {
    driver: WebDriver,
    _geckodriver: Geckodriver,
    site: String,
    downloads: Downloads,
}

struct Downloads(PathBuf);

impl Drop for Downloads {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

struct Geckodriver(Child);

impl Geckodriver {
    /// Also gives its URL.
    fn start() -> (Self, String) {
        let mut command = Command::new(setting("DLQW_TEST_GECKODRIVER"));
        command.args(["--port=0", "--websocket-port=0"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut geckodriver = Self(die_with_test(&mut command).spawn().unwrap());
        let mut log = BufReader::new(geckodriver.0.stdout.take().unwrap());
        let address =
            log.by_ref().lines().find_map(|line| Some(line.unwrap().split_once("Listening on ")?.1.to_owned()));
        std::thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        (geckodriver, format!("http://{}", address.expect("geckodriver did not start")))
    }
}

impl Drop for Geckodriver {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Fewer processes and no animation, since several browsers share the machine with the services.
fn frugal_preferences() -> FirefoxPreferences {
    let mut preferences = FirefoxPreferences::new();
    let features = [
        "browser.download.alwaysOpenPanel",
        "browser.newtab.preload",
        "browser.newtabpage.enabled",
        "dom.ipc.processPrelaunch.enabled",
        "extensions.webextensions.remote",
        "fission.autostart",
        "media.rdd-process.enabled",
        "network.process.enabled",
    ];
    for feature in features {
        preferences.set(feature, false).unwrap();
    }
    preferences.set("ui.prefersReducedMotion", 1).unwrap();
    preferences
}

impl Browser {
    pub async fn start(site: &str) -> Self {
        let (_geckodriver, url) = Geckodriver::start();
        let mut firefox = DesiredCapabilities::firefox();
        firefox.set_firefox_binary(&setting("DLQW_TEST_FIREFOX")).unwrap();
        for argument in ["--headless", "--width=1440", "--height=1200"] {
            firefox.add_arg(argument).unwrap();
        }
        let downloads =
            Downloads(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{:x}", getrandom::u64().unwrap())));
        fs::create_dir_all(&downloads.0).unwrap();
        let mut preferences = frugal_preferences();
        preferences.set("browser.download.dir", &downloads.0).unwrap();
        preferences.set("browser.download.folderList", CHOSEN_FOLDER).unwrap();
        firefox.set_preferences(preferences).unwrap();
        // The session is ended from another runtime, where a pooled connection of this one would hang.
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build().unwrap();
        let driver = WebDriver::builder(url, firefox).client(client).connect().await.unwrap();
        Self { driver, _geckodriver, site: site.into(), downloads }
    }

    pub async fn open(&self, path: &str) {
        self.driver.goto(format!("{}{path}", self.site)).await.unwrap();
    }

    pub async fn reload(&self) {
        self.driver.refresh().await.unwrap();
    }

    pub async fn back(&self) {
        self.driver.back().await.unwrap();
    }

    pub async fn address(&self) -> url::Url {
        self.driver.current_url().await.unwrap()
    }

    pub async fn forget_cookies(&self) {
        self.driver.delete_all_cookies().await.unwrap();
    }

    pub async fn script(&self, script: &str, arguments: Vec<Value>) -> Value {
        self.driver.execute(script, arguments).await.unwrap().json().clone()
    }

    /// The visible text of all that the selector finds, with each run of white space as one space.
    pub async fn text(&self, selector: &str) -> String {
        let script = "return [...document.querySelectorAll(arguments[0])].map(found => found.innerText).join(' ')";
        let text = self.script(script, vec![json!(selector)]).await;
        text.as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub async fn sees(&self, selector: &str, text: &str) {
        let mut page = PageOnFailure(String::new());
        until(&format!("{text:?} in {selector}"), async || {
            page.0 = self.text("body").await;
            self.text(selector).await.contains(text)
        })
        .await;
    }

    pub async fn count(&self, selector: &str) -> usize {
        self.driver.find_all(By::Css(selector)).await.unwrap().len()
    }

    /// Tries again while the element is missing, covered or being redrawn.
    async fn act<T>(&self, target: By, action: impl AsyncFn(WebElement) -> WebDriverResult<T>) -> T {
        let mut page = PageOnFailure(String::new());
        eventually(&format!("{target}"), async || {
            page.0 = self.text("body").await;
            // The last, because a dialog's button comes after the one that opened it.
            let element = self.driver.find_all(target.clone()).await.ok()?.pop()?;
            // The driver does not scroll to what is in the window but under the action bar.
            let scroll = "arguments[0].scrollIntoView({ block: 'nearest' })";
            self.driver.execute(scroll, vec![element.to_json().ok()?]).await.ok()?;
            action(element).await.ok()
        })
        .await
    }

    /// Clicks the button, link or label with this text, once it is enabled.
    pub async fn press(&self, label: &str) {
        let path =
            format!("//*[self::button or self::a or self::label][normalize-space()='{label}'][not(@aria-disabled)]");
        self.act(By::XPath(path), async |element| element.click().await).await;
    }

    /// Presses a button in the table row that has this text.
    pub async fn press_beside(&self, text: &str, label: &str) {
        let path = format!("//tr[contains(., '{text}')]//button[normalize-space()='{label}']");
        self.act(By::XPath(path), async |element| element.click().await).await;
    }

    pub async fn click(&self, selector: &str) {
        self.act(By::Css(selector), async |element| element.click().await).await;
    }

    /// Why the button with this text is disabled, once it is.
    pub async fn denial(&self, label: &str) -> String {
        let path = format!("//button[normalize-space()='{label}'][@aria-disabled='true']");
        self.act(By::XPath(path), async |element| element.attr("title").await).await.unwrap()
    }

    pub async fn fill(&self, name: &str, text: &str) {
        let replace = async |field: WebElement| {
            field.send_keys(Key::Control + "a").await?;
            field.send_keys(text).await
        };
        self.act(By::Name(name), replace).await;
    }

    /// Firefox holds the name with an empty file until the download is whole.
    pub async fn downloaded(&self, name: &str) -> PathBuf {
        let file = self.downloads.0.join(name);
        until(name, async || fs::metadata(&file).is_ok_and(|found| found.len() > 0)).await;
        file
    }

    pub async fn attach(&self, name: &str, file: &Path) {
        self.act(By::Name(name), async |field| field.send_keys(file.to_str().unwrap()).await).await;
    }

    /// Fills the field and presses Enter.
    pub async fn enter(&self, name: &str, text: &str) {
        self.fill(name, &format!("{text}{}", Key::Enter.value())).await;
    }

    /// Types into whatever has the focus.
    pub async fn type_keys(&self, keys: &str) {
        self.driver.action_chain().send_keys(keys).perform().await.unwrap();
    }
}

struct PageOnFailure(String);

impl Drop for PageOnFailure {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the page said: {}", self.0);
        }
    }
}
