use std::{collections::BTreeSet, fs};

use dlqw_tests::*;

use super::{read, repository};

fn variables<'a>(text: &'a str, quote: char) -> impl Iterator<Item = String> + 'a {
    let is_variable = |word: &&str| {
        word.strip_prefix("DLQW_").is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_uppercase() || it == b'_'))
    };
    text.split(quote).filter(is_variable).map(String::from)
}

#[test]
fn the_configuration_page_lists_exactly_what_the_code_reads() {
    let folders = ["crates/app/src/process", "crates/server/src", "crates/worker/src"];
    let files =
        folders.iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap()).map(|it| it.unwrap().path());
    let code = String::from_iter(files.filter(|file| file.is_file()).map(|file| fs::read_to_string(file).unwrap()));
    let page = read("docs/configuration.md");
    let first_cells = String::from_iter(page.lines().filter_map(|row| row.strip_prefix('|')?.split('|').next()));

    assert_eq!(BTreeSet::from_iter(variables(&first_cells, '`')), BTreeSet::from_iter(variables(&code, '"')));
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let pages = ["", "docs"].into_iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let pages = pages.map(|it| it.unwrap().path()).filter(|it| it.extension().is_some_and(|ending| ending == "md"));
    let anchor = |heading: &str| {
        let letters = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        letters.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    let mut broken = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|it| !it.contains(':')) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = |text: String| text.lines().any(|it| it.starts_with('#') && anchor(it) == wanted);
            if !(file.exists() && (wanted.is_empty() || fs::read_to_string(file).is_ok_and(has_anchor))) {
                broken.push(format!("{}: {link}", page.file_name().unwrap().display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[tokio::test]
async fn status_answers_like_the_readiness_probe() {
    let app = App::builder().proxied_database().start().await;
    for status in [200, 503] {
        for process in [&app.server, &app.workers[0]] {
            let (answer, ready) = (process.get("/_status").await, process.get("/health/ready").await);
            assert_eq!((answer.0, &answer), (status, &ready));
        }
        app.database_proxy().cut();
    }
}
