use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};
use dlqw_domain::text::thousands;

pub fn rate(count: usize, started: Instant) -> f64 {
    count as f64 / started.elapsed().as_secs_f64()
}

/// The outcome of `work`, and the seconds that it took.
pub async fn timed<T, E: Into<anyhow::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<(T, f64)> {
    let started = Instant::now();
    Ok((work.await.map_err(E::into)?, started.elapsed().as_secs_f64()))
}

pub fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
}

pub fn per_second(rate: f64) -> String {
    format!("{}/s", thousands(rate.round() as u64))
}

pub fn megabytes(bytes: f64) -> String {
    format!("{} MB", thousands((bytes / 1e6).round() as u64))
}

pub fn times(ratio: f64) -> String {
    format!("{ratio:.2}×")
}

pub fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.0} ms", seconds * 1000.0) } else { format!("{seconds:.1} s") }
}

/// Prints as many cells of each row as the header has.
pub fn table(title: &str, header: &[&str], rows: &[Vec<String>]) {
    println!("\n### {title}\n\n| {} |\n|---|{}", header.join(" | "), "--:|".repeat(header.len() - 1));
    for row in rows {
        println!("| {} |", row[..header.len()].join(" | "));
    }
}

/// A table of single figures with their goals, each printed as soon as it is known.
pub struct Figures;

impl Figures {
    pub fn begin(title: &str) -> Self {
        table(title, &["", "Measured", "Goal"], &[]);
        Self
    }

    pub fn add(&self, title: &str, figure: String, goal: &str) {
        println!("| {title} | {figure} | {goal} |");
    }

    pub async fn time<T, E>(&self, title: &str, work: impl Future<Output = Result<T, E>>, goal: &str) -> Result<T>
    where
        E: Into<anyhow::Error>,
    {
        let (outcome, time) = timed(work).await?;
        self.add(title, seconds(time), goal);
        Ok(outcome)
    }
}

pub fn machine() -> Result<String> {
    let (cores, processor) = (std::thread::available_parallelism()?, field("/proc/cpuinfo", "model name")?);
    let gibibytes = bytes("/proc/meminfo", "MemTotal")? / f64::from(1 << 30);
    Ok(format!("{cores} cores of {processor} with {gibibytes:.0} GiB, shared by broker, database, product and clients"))
}

/// A size from a file of `/proc`.
pub fn bytes(file: &str, name: &str) -> Result<f64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(':'));
    Ok(value.with_context(|| format!("{file} has no {name}"))?.trim().into())
}
