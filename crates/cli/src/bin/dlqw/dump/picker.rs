//! The table of categories, and the user's pick from it.

use std::{
    collections::{BTreeSet, HashSet},
    io::{self, BufRead, Read},
};

use anyhow::{Context, Result, bail};
use dlqw_domain::text::{counted, thousands};
use dlqw_triage::Category;

use super::pass::Interruption;
use crate::{
    output::{Output, note, print},
    password::can_ask,
};

const LONGEST_ANSWER: u64 = 1 << 20;

pub struct Picked {
    pub count: u64,
    pub variants: HashSet<u32>,
}

/// `None` if the user quits.
pub async fn ask(
    fields: &[String],
    categories: Vec<Category>,
    output: Output,
    interruption: &Interruption,
) -> Result<Option<Picked>> {
    output.show(&(), |page, ()| {
        let headings = Vec::from_iter([">#"].into_iter().chain(fields.iter().map(|it| it.trim())).chain([">Count"]));
        let row = |(number, it): (u64, &Category)| {
            [number.to_string()].into_iter().chain(it.labels.clone()).chain([thousands(it.count)])
        };
        page.line("Dead Letter Summary:");
        page.table(&headings, (1..).zip(&categories).map(row), "");
        page.line(format!("Total: {}", counted(categories.iter().map(|it| it.count).sum(), "message")));
        page.gap();
    })?;
    loop {
        print(b"Select categories to dump (such as 1,3,5 or 1-5, 'all', or 'q' to quit): ")?;
        let answer = interruption.unless_interrupted(read_line()).await??;
        if !can_ask() {
            print(b"\n")?;
        }
        match parse(&answer, categories.len()) {
            Ok(numbers) => {
                let picked = || numbers.iter().map(|number| &categories[number - 1]);
                let variants = picked().flat_map(|it| &it.variants).copied().collect();
                return Ok((!numbers.is_empty()).then(|| Picked { count: picked().map(|it| it.count).sum(), variants }));
            }
            Err(why) if can_ask() => note(&why),
            Err(why) => bail!(why),
        }
    }
}

/// On a thread that nobody waits for, so that Ctrl-C need not wait for Enter.
async fn read_line() -> Result<String> {
    let (sender, line) = tokio::sync::oneshot::channel();
    std::thread::spawn(|| {
        let mut line = String::new();
        _ = sender.send(io::stdin().lock().take(LONGEST_ANSWER).read_line(&mut line).map(|_| line));
    });
    line.await?.context("cannot read standard input")
}

/// No numbers means to quit. One bad number refuses the whole, or the dump would quietly lack a category.
fn parse(answer: &str, count: usize) -> Result<BTreeSet<usize>, String> {
    let answer = answer.trim_start_matches('\u{feff}').trim().to_lowercase().replace('–', "-");
    match answer.trim_matches(['\'', '"']) {
        "" | "q" | "quit" => return Ok(BTreeSet::new()),
        "a" | "all" => return Ok((1..=count).collect()),
        _ => {}
    }
    let expected = || format!("expected numbers from 1 to {count}, such as 1,3,5 or 1-5; or all; or q to quit");
    let joined = Vec::from_iter(answer.split('-').map(str::trim)).join("-");
    let mut numbers = BTreeSet::new();
    for piece in joined.split([',', ';', ' ', '\t']).filter(|piece| !piece.is_empty()) {
        let (first, last) = piece.split_once('-').unwrap_or((piece, piece));
        match [first, last].map(|text| text.parse().ok().filter(|number| (1..=count).contains(number))) {
            [Some(first), Some(last)] if first <= last => numbers.extend(first..=last),
            _ => return Err(expected()),
        }
    }
    if numbers.is_empty() { Err(expected()) } else { Ok(numbers) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pick_works_as_typed() {
        let picked = |answer| parse(answer, 5).map(Vec::from_iter);
        for answer in ["1,3,4,5", "1, 3-5\r\n", "5 4;3,1,1,", "1,3 - 5", "1,3–5"] {
            assert_eq!(picked(answer), Ok(vec![1, 3, 4, 5]), "{answer}");
        }
        assert_eq!(["all", "A", "1-5"].map(picked), [(); 3].map(|()| Ok(vec![1, 2, 3, 4, 5])));
        assert_eq!(["q", "Q\n", "\n", ""].map(picked), [(); 4].map(|()| Ok(vec![])));
        for answer in ["0", "6", "1,x", "3-1", "-1", "1-", "1-99999999999999999999", ",", "1.5"] {
            assert!(picked(answer).unwrap_err().contains("from 1 to 5"), "{answer}");
        }
    }
}
