//! How a page looks, and whether everyone can use it.

use std::{fs, path::Path};

use serde_json::json;

use super::Browser;
use crate::{Process, http, node_modules};

/// Colours differ by theme, so the second is checked for contrast alone.
const AUDIT: &str = "
    const root = document.documentElement, before = root.dataset.theme, faults = [];
    for (const [theme, only] of [['light', {}], ['dark', { runOnly: ['color-contrast', 'link-in-text-block'] }]]) {
        root.dataset.theme = theme;
        const { violations } = await window.axe.run(document, { ...only, preload: false, resultTypes: ['violations'] });
        for (const { id, impact, nodes } of violations.filter(it => ['serious', 'critical'].includes(it.impact))) {
            faults.push(...nodes.map(node => `${impact} ${id} (${theme}) at ${node.target}: ${node.failureSummary}`));
        }
    }
    root.dataset.theme = before;
    return faults;";

/// Each file that the page names: its name, its compressed size and its `Cache-Control`.
pub async fn console_assets(server: &Process) -> Vec<(String, usize, String)> {
    let (page, mut assets) = (server.get("/").await.1, Vec::new());
    for name in page.split('"').filter_map(|text| text.strip_prefix("assets/")) {
        let request = http().get(format!("{}/assets/{name}", server.url)).header("accept-encoding", "gzip");
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-encoding"], "gzip");
        let caching = response.headers()["cache-control"].to_str().unwrap().to_owned();
        assets.push((name.to_owned(), response.bytes().await.unwrap().len(), caching));
    }
    assets
}

impl Browser {
    /// What axe-core finds serious or critical in the page as it is now, in either theme.
    pub async fn accessibility_faults(&self) -> Vec<String> {
        self.until_none(".skeleton").await;
        if self.script("return !window.axe", vec![]).await == true {
            self.script(&fs::read_to_string(node_modules().join("axe-core/axe.min.js")).unwrap(), vec![]).await;
        }
        serde_json::from_value(self.script(&format!("return (async () => {{ {AUDIT} }})()"), vec![]).await).unwrap()
    }

    /// Sets the size of the page itself.
    pub async fn resize(&self, width: u32, height: u32) {
        let frame = self.script("return [outerWidth - innerWidth, outerHeight - innerHeight]", vec![]).await;
        let [sides, bars]: [u32; 2] = serde_json::from_value(frame).unwrap();
        self.driver.set_window_rect(0, 0, width + sides, height + bars).await.unwrap();
    }

    pub async fn scrolls_sideways(&self) -> bool {
        let root = "document.documentElement";
        self.script(&format!("return {root}.scrollWidth > {root}.clientWidth"), vec![]).await == json!(true)
    }

    pub async fn screenshot(&self, file: &Path) {
        self.driver.screenshot(file).await.unwrap();
    }
}
