//! Builds the frontend and writes `index.html` and `assets.rs`, which `src/spa.rs` embeds.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use flate2::{Compression, write::GzEncoder};
use wasm_bindgen_cli_support::Bindgen;

const WASM_TARGET: &str = "wasm32-unknown-unknown";
const SOURCES: [&str; 5] = ["frontend", "crates/api", "crates/domain", "Cargo.toml", "Cargo.lock"];

/// Starts of the variables that describe the outer build. They would break the inner one, or make it start over
/// whenever clippy, a test or a release is what called it.
const OUTER_BUILD_VARIABLES: [&str; 16] = [
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "CARGO_INCREMENTAL",
    "CARGO_MANIFEST_",
    "CARGO_PKG_",
    "CARGO_PROFILE_",
    "CLIPPY_",
    "DEBUG",
    "HOST",
    "OPT_LEVEL",
    "OUT_DIR",
    "PROFILE",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
    "TARGET",
];

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let mut site = Site { out_dir: env::var("OUT_DIR")?.into(), links: Vec::new(), table: String::new() };

    println!("cargo::rerun-if-env-changed=DLQW_SKIP_UI");
    if env::var_os("DLQW_SKIP_UI").is_some_and(|value| !value.is_empty()) {
        return site.finish(&page_without_ui("DLQW_SKIP_UI was set"));
    }
    if !has_wasm_target()? {
        let reason = format!("the Rust toolchain has no {WASM_TARGET} target");
        let fix = format!("use ./dev build, run `rustup target add {WASM_TARGET}`, or set DLQW_SKIP_UI=1");
        if env::var("PROFILE")? == "release" {
            bail!("cannot build the web console, as {reason}: {fix}");
        }
        println!("cargo::warning=building without the web console, as {reason}: {fix}");
        return site.finish(&page_without_ui(&reason));
    }

    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    let bound = site.out_dir.join("bound");
    Bindgen::new()
        .input_path(compile_frontend(&root, &site.out_dir)?)
        .out_name("app")
        .web(true)?
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(&bound)?;

    let frontend = root.join("frontend");
    let read_static = |name: &str| fs::read_to_string(frontend.join("static").join(name));
    site.add("app.wasm", "application/wasm", &fs::read(bound.join("app_bg.wasm"))?)?;
    site.add("app.js", "text/javascript; charset=utf-8", &fs::read(bound.join("app.js"))?)?;
    site.add("app.css", "text/css; charset=utf-8", &joined_styles(&frontend.join("styles"))?)?;
    site.add("icon.svg", "image/svg+xml", read_static("icon.svg")?.as_bytes())?;
    site.add("start.js", "text/javascript; charset=utf-8", site.link(read_static("start.js")?).as_bytes())?;
    site.finish(&site.link(read_static("index.html")?))
}

fn has_wasm_target() -> Result<bool> {
    let arguments = ["--print", "target-libdir", "--target", WASM_TARGET];
    let output = Command::new(env::var("RUSTC")?).args(arguments).output().context("could not run rustc")?;
    let libraries = PathBuf::from(String::from_utf8(output.stdout)?.trim());
    let installed = libraries.is_dir();
    if !installed && let Some(all_targets) = libraries.ancestors().nth(2) {
        println!("cargo::rerun-if-changed={}", all_targets.display());
    }
    Ok(installed)
}

fn compile_frontend(root: &Path, out_dir: &Path) -> Result<PathBuf> {
    // Beside `debug` and `release`: the outer cargo holds the lock on those, and all profiles can share this one.
    let profile_dir = out_dir.ancestors().find(|folder| folder.ends_with("build")).and_then(Path::parent);
    let target_dir = profile_dir.context("OUT_DIR is not inside a target folder")?.with_file_name("ui");

    let mut cargo = Command::new(env::var("CARGO")?);
    for (name, _) in env::vars_os() {
        if OUTER_BUILD_VARIABLES.iter().any(|start| name.to_string_lossy().starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    let status = cargo
        .current_dir(root)
        // Leptos then erases the types of views, which shortens the build a great deal.
        .env("CARGO_ENCODED_RUSTFLAGS", "--cfg=erase_components")
        .args(["build", "--package", "dlqw-frontend", "--profile", "wasm", "--target", WASM_TARGET, "--target-dir"])
        .arg(&target_dir)
        .status()
        .context("could not run cargo")?;
    ensure!(status.success(), "the frontend did not compile");
    Ok(target_dir.join(WASM_TARGET).join("wasm/dlqw-frontend.wasm"))
}

/// Each file names its cascade layer, and `base.css`, which sorts first, gives their order.
fn joined_styles(folder: &Path) -> Result<Vec<u8>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    files.sort();
    Ok(files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?.concat())
}

fn page_without_ui(reason: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>DLQ Workbench</title>\n\
         <p>This server was built without the web console, as {reason}. The API and the command line work as usual.\n"
    )
}

struct Site {
    out_dir: PathBuf,
    /// Each asset's `{name}`, and that name with its hash.
    links: Vec<(String, String)>,
    /// The entries of `assets.rs`.
    table: String,
}

impl Site {
    fn add(&mut self, name: &str, content_type: &str, content: &[u8]) -> Result<()> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        gzip.write_all(content)?;
        let (plain, gzipped) = (self.out_dir.join(name), self.out_dir.join(format!("{name}.gz")));
        fs::write(&plain, content)?;
        fs::write(&gzipped, gzip.finish()?)?;

        let hashed = name.replacen('.', &format!("-{}.", &blake3::hash(content).to_hex()[..16]), 1);
        self.table += &format!(
            "Asset {{ name: {hashed:?}, content_type: {content_type:?}, \
             plain: include_bytes!({plain:?}), gzipped: include_bytes!({gzipped:?}) }},\n"
        );
        self.links.push((format!("{{{name}}}"), hashed));
        Ok(())
    }

    fn link(&self, template: String) -> String {
        self.links.iter().fold(template, |text, (placeholder, hashed)| text.replace(placeholder, hashed))
    }

    fn finish(&self, index: &str) -> Result<()> {
        fs::write(self.out_dir.join("index.html"), index)?;
        Ok(fs::write(self.out_dir.join("assets.rs"), format!("&[\n{}]\n", self.table))?)
    }
}
