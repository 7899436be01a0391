//! A table line for each metric and subject.

use super::figure;
use crate::row::{Entry, Line, Target};

pub fn table(caption: &str, lines: &[Line], failures: &[String]) -> String {
    let mut text = format!("{caption}\n\n");
    text += "| Work | Unit | Measured | Against | Ratio | Target | Met |\n";
    text += "|---|---|---|---|---|---|---|\n";
    for line in lines {
        if line.subjects.is_empty() {
            text += &table_line(line, None);
        }
        text.extend(line.subjects.iter().map(|subject| table_line(line, Some(subject))));
    }
    if !failures.is_empty() {
        text += "\nThese did not count:\n\n";
        text.extend(failures.iter().flat_map(|it| ["- ", it.lines().next().unwrap_or(it), "\n"]));
    }
    text
}

fn table_line(line: &Line, subject: Option<&Entry>) -> String {
    let target = match line.target {
        Target::RatioAtLeast(ratio) => format!("≥ {ratio}×"),
        Target::RatioAtMost(ratio) => format!("≤ {ratio}×"),
        Target::AtMost(most) => format!("≤ {most}"),
    };
    let met = subject.and_then(|it| line.is_met(it)).map(|met| if met { "yes" } else { "**no**" });
    let cells = [
        line.work,
        line.unit,
        &subject.map(cell).unwrap_or_default(),
        &line.references.iter().map(cell).collect::<Vec<_>>().join("<br>"),
        &subject.and_then(|it| line.ratio(it)).map(|it| figure(it) + "×").unwrap_or_default(),
        &target,
        met.unwrap_or_default(),
    ];
    format!("| {} |\n", cells.join(" | "))
}

fn cell(Entry { name, samples }: &Entry) -> String {
    let (least, most) = samples.range();
    format!("{name}: {} ({}–{})", figure(samples.median()), figure(least), figure(most))
}
