//! The crates that are linked into the binaries and the console, as a CycloneDX document and as their licence texts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::process::Command;
use xtask::release::PACKAGES;
use xtask::supervisor::output_of;

const PROGRAMS: [&str; 4] = ["dlqw-cli", "dlqw-server", "dlqw-worker", "dlqw-frontend"];
const WASM: &str = "wasm32-unknown-unknown";

/// Crates by `name@version`, and what each depends on.
type Graph = BTreeMap<String, BTreeSet<String>>;

pub struct Components {
    graph: Graph,
    /// What `cargo metadata` says of each.
    packages: BTreeMap<String, Value>,
}

impl Components {
    pub async fn of_the_product() -> Result<Self> {
        // Unlike `cargo metadata`, this resolves features as the build does.
        let mut all = Graph::new();
        for selection in [PACKAGES, &format!("-p dlqw-frontend --target {WASM}")] {
            add_tree(
                &mut all,
                &cargo(&format!("tree {selection} --edges normal,no-proc-macro --prefix depth")).await?,
            )?;
        }
        let (mut graph, mut unseen) = (Graph::new(), programs(&all));
        while let Some(id) = unseen.pop() {
            if let Some(dependencies) = all.remove(&id) {
                unseen.extend(dependencies.iter().cloned());
                graph.insert(id, dependencies);
            }
        }
        let platforms = format!("--filter-platform host-tuple --filter-platform {WASM}");
        let metadata: Value = cargo(&format!("metadata --format-version 1 {platforms}")).await?.parse()?;
        let packages = metadata["packages"].as_array().context("cargo lists packages")?.iter();
        let packages = packages.map(|it| (format!("{}@{}", text(it, "name"), text(it, "version")), it.clone()));
        Ok(Self { packages: packages.filter(|(id, _)| graph.contains_key(id)).collect(), graph })
    }

    pub fn bill_of_materials(&self, version: &str) -> Value {
        let component = |(id, package): (&String, &Value)| {
            let mut component =
                json!({ "type": "library", "bom-ref": id, "name": package["name"], "version": package["version"] });
            if is_third_party(package) {
                component["purl"] = format!("pkg:cargo/{}", id.replace('+', "%2B")).into();
                component["licenses"] = json!([{ "expression": licence(package) }]);
            }
            component
        };
        let product = ("dlq-workbench".to_owned(), programs(&self.graph).into_iter().collect());
        let edges =
            self.graph.clone().into_iter().chain([product]).map(|(id, on)| json!({ "ref": id, "dependsOn": on }));
        json!({
            "bomFormat": "CycloneDX",
            "specVersion": "1.5",
            "version": 1,
            "metadata": { "component": {
                "type": "application", "bom-ref": "dlq-workbench", "name": "dlq-workbench", "version": version,
            } },
            "components": self.packages.iter().map(component).collect::<Value>(),
            "dependencies": edges.collect::<Value>(),
        })
    }

    /// Each distinct text once, under the crates that carry it.
    pub fn licences(&self) -> Result<String> {
        let mut carriers = BTreeMap::<String, Vec<String>>::new();
        for (id, package) in self.packages.iter().filter(|(_, package)| is_third_party(package)) {
            let folder = Path::new(text(package, "manifest_path")).parent().context("a manifest is in a folder")?;
            let mut texts = BTreeSet::new();
            add_texts(&mut texts, folder, 2)?;
            if texts.is_empty() {
                texts.insert(format!("Published without a licence file; see {}", text(package, "repository")));
            }
            for text in texts {
                carriers.entry(text).or_default().push(format!("{id} ({})", licence(package)));
            }
        }
        let rule = "=".repeat(80);
        Ok(carriers.iter().map(|(text, ids)| format!("{rule}\n{}\n{rule}\n\n{text}\n\n", ids.join("\n"))).collect())
    }
}

/// The names of the licences and notices in a folder.
pub fn licence_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_licence = |name: &PathBuf| {
        let upper = name.to_string_lossy().to_uppercase();
        let is_named_so = ["LICEN", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|start| upper.starts_with(start));
        is_named_so && !upper.ends_with(".RS") && folder.join(name).is_file()
    };
    Ok(fs::read_dir(folder)?.flatten().map(|entry| entry.file_name().into()).filter(is_licence).collect())
}

/// Subfolders hold the licences of bundled C libraries.
fn add_texts(texts: &mut BTreeSet<String>, folder: &Path, depth: u8) -> Result<()> {
    for name in licence_files(folder)? {
        texts.insert(String::from_utf8_lossy(&fs::read(folder.join(name))?).trim().into());
    }
    let mut subfolders =
        fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|it| depth > 0 && it.is_dir());
    subfolders.try_for_each(|subfolder| add_texts(texts, &subfolder, depth - 1))
}

/// Reads lines such as `2bytes v1.2.3 (*)`.
fn add_tree(graph: &mut Graph, tree: &str) -> Result<()> {
    let mut ancestors: Vec<String> = Vec::new();
    for line in tree.lines().filter(|line| !line.is_empty()) {
        let (depth, rest) = line.split_at(line.find(|it: char| !it.is_ascii_digit()).context("a line names a crate")?);
        let id = rest.replacen(" v", "@", 1).split(' ').next().unwrap_or_default().to_owned();
        ancestors.truncate(depth.parse()?);
        if let Some(parent) = ancestors.last() {
            graph.entry(parent.clone()).or_default().insert(id.clone());
        }
        graph.entry(id.clone()).or_default();
        ancestors.push(id);
    }
    Ok(())
}

fn programs(graph: &Graph) -> Vec<String> {
    graph.keys().filter(|id| id.split_once('@').is_some_and(|(name, _)| PROGRAMS.contains(&name))).cloned().collect()
}

fn is_third_party(package: &Value) -> bool {
    !package["source"].is_null()
}

/// Older crates write `MIT/Apache-2.0`, which is no SPDX expression.
fn licence(package: &Value) -> String {
    text(package, "license").split('/').map(str::trim).collect::<Vec<_>>().join(" OR ")
}

fn text<'a>(package: &'a Value, field: &str) -> &'a str {
    package[field].as_str().unwrap_or_default()
}

async fn cargo(arguments: &str) -> Result<String> {
    output_of("cargo", Command::new("cargo").args(["--locked", "--color=never"]).args(arguments.split(' '))).await
}
