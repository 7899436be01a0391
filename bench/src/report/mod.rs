//! The results, as a Markdown table and an SVG chart.

mod chart;
mod table;

use std::time::Duration;

use anyhow::Result;

pub use self::chart::chart;
pub use self::table::table;
use crate::process::{allowed_cpus, field};
use crate::row::ROUNDS;

/// What was run, and on what.
pub fn caption(rounds: Option<u32>, time: Duration) -> Result<String> {
    let cores = allowed_cpus()?.len();
    let processor = field("/proc/cpuinfo".as_ref(), "model name");
    let processor = processor.unwrap_or_else(|_| std::env::consts::ARCH.into());
    let kernel = std::fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let rounds = rounds.map_or(format!("up to {ROUNDS}"), |rounds| rounds.to_string());
    Ok(format!(
        "Medians of {rounds} × {time:?}, on {cores} cores of {processor}, Linux {}.",
        kernel.trim()
    ))
}

/// Three significant digits, or all of a whole part, with thousands separated.
fn figure(value: f64) -> String {
    if value < 99.95 {
        return format!("{value:.*}", if value < 9.995 { 2 } else { 1 });
    }
    let mut digits = format!("{value:.0}");
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_are_short_and_grouped() {
        let figures = [0.256, 12.34, 999.4, 1000.0, 123_456.0, 1_234_567.0].map(super::figure);
        assert_eq!(figures, ["0.26", "12.3", "999", "1,000", "123,456", "1,234,567"]);
    }
}
