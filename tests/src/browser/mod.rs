//! Drives the web console by what a user sees. Every step waits until it can be taken.

mod firefox;
mod looks;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};
use thirtyfour::prelude::*;

use self::firefox::{Geckodriver, Profile};
pub use self::looks::console_assets;
use crate::{App, PASSWORD, until, wait::settle};

/// Between attempts, or the asking would starve the page.
const BREATH: Duration = Duration::from_millis(100);

/// The fields drop in order: ending the session is what closes Firefox.
pub struct Browser {
    driver: WebDriver,
    _geckodriver: Geckodriver,
    site: String,
    profile: Profile,
}

impl Browser {
    /// Opens the page, which asks to sign in first.
    pub async fn signed_in(app: &App, user: &str, path: &str) -> Self {
        let browser = Self::start(&app.server.url).await;
        browser.open(path).await;
        browser.sign_in(user).await;
        browser
    }

    pub async fn sign_in(&self, user: &str) {
        self.fill("user", user).await;
        self.fill("password", PASSWORD).await;
        self.press("Sign in").await;
        self.sees(".account", user).await;
    }

    pub async fn choose(&self, action: &str) {
        self.press("More actions").await;
        self.press(action).await;
    }

    pub async fn approve_and_run(&self, count: &str) {
        self.fill("count", count).await;
        self.press("Approve and run").await;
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
        self.retry(&format!("{text:?} in {selector}"), async || self.text(selector).await.contains(text).then_some(()))
            .await;
    }

    /// If it never works, the failure quotes the page.
    async fn retry<T>(&self, what: &str, attempt: impl AsyncFn() -> Option<T>) -> T {
        settle(what, async || match attempt().await {
            Some(done) => Ok(done),
            None => {
                tokio::time::sleep(BREATH).await;
                Err(self.text("body").await)
            }
        })
        .await
    }

    pub async fn count(&self, selector: &str) -> usize {
        self.driver.find_all(By::Css(selector)).await.unwrap().len()
    }

    /// Tries again while the element is missing, covered or being redrawn.
    async fn act<T>(&self, target: By, action: impl AsyncFn(WebElement) -> WebDriverResult<T>) -> T {
        self.retry(&target.to_string(), async || {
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
        let file = self.profile.downloads().join(name);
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

    /// Opens the command palette, and takes its first match once that is this label.
    pub async fn command(&self, label: &str) {
        let chord = self.driver.action_chain().key_down(Key::Control).send_keys("k").key_up(Key::Control);
        chord.perform().await.unwrap();
        until("the palette", async || self.count("[name=command]:focus").await == 1).await;
        self.type_keys(label).await;
        self.sees("#commands [aria-selected=true]", label).await;
        self.type_keys(&Key::Enter.value().to_string()).await;
    }

    pub async fn shift_click(&self, selector: &str) {
        let click = async |element: WebElement| {
            self.driver.action_chain().key_down(Key::Shift).click_element(&element).key_up(Key::Shift).perform().await
        };
        self.act(By::Css(selector), click).await;
    }

    pub async fn drag(&self, from: &str, to: &str) {
        let drag = async |start: WebElement| {
            let end = self.driver.find(By::Css(to)).await?;
            self.driver.action_chain().drag_and_drop_element(&start, &end).perform().await
        };
        self.act(By::Css(from), drag).await;
    }

    pub async fn until_none(&self, selector: &str) {
        until(&format!("{selector} to go"), async || self.count(selector).await == 0).await;
    }
}
