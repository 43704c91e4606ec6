//! Starts headless Firefox.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use thirtyfour::{common::capabilities::firefox::FirefoxPreferences, prelude::*};

use super::Browser;
use crate::{die_with_test, services::unique, setting};

const CHOSEN_FOLDER: u8 = 2;

pub struct Profile(PathBuf);

impl Profile {
    fn create() -> Self {
        let profile = Self(std::env::temp_dir().join(unique("dlqw_firefox")));
        fs::create_dir_all(profile.downloads()).unwrap();
        fs::create_dir(profile.0.join("chrome")).unwrap();
        // Otherwise the window cannot be as narrow as a phone.
        fs::write(profile.0.join("chrome/userChrome.css"), ":root { min-width: 0 !important }").unwrap();
        profile
    }

    pub fn downloads(&self) -> PathBuf {
        self.0.join("downloads")
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

pub struct Geckodriver(Child);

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
        "javascript.options.wasm_optimizingjit",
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
        let profile = Profile::create();
        for argument in ["--headless", "--width=1440", "--height=1200", "--profile", profile.0.to_str().unwrap()] {
            firefox.add_arg(argument).unwrap();
        }
        let mut preferences = frugal_preferences();
        preferences.set("toolkit.legacyUserProfileCustomizations.stylesheets", true).unwrap();
        // Pages could otherwise use only the system's fonts, which differ between machines.
        let fonts = Path::new(&setting("DLQW_TEST_GECKODRIVER")).ancestors().nth(2).unwrap().join("fonts/");
        preferences.set("security.sandbox.content.read_path_whitelist", fonts).unwrap();
        preferences.set("browser.download.dir", profile.downloads()).unwrap();
        preferences.set("browser.download.folderList", CHOSEN_FOLDER).unwrap();
        firefox.set_preferences(preferences).unwrap();
        // The session is ended from another runtime, where a pooled connection of this one would hang.
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build().unwrap();
        let driver = WebDriver::builder(url, firefox).client(client).connect().await.unwrap();
        Self { driver, _geckodriver, site: site.into(), profile }
    }
}
