//! The tables: a line for each metric and subject, or one for each row that has two sizes.

use super::figure;
use crate::line::{Entry, Line, Target};

pub fn table(caption: &str, lines: &[Line], failures: &[String]) -> String {
    let (sized, compared): (Vec<_>, Vec<_>) =
        lines.iter().partition(|line| matches!(line.target, Target::Linear));
    let mut text = format!("{caption}\n");
    text += &markdown(
        ["Work", "Unit", "Belljar", "Best reference", "Ratio", "Target", "Others"],
        comparisons(&compared),
    );
    text += &markdown(
        ["Work", "Sizes", "Time", "Ratio", "Also"],
        sized.chunk_by(|a, b| a.work == b.work).filter_map(growth).collect(),
    );
    if !failures.is_empty() {
        text += "\nThese did not count:\n\n";
        text.extend(failures.iter().flat_map(|it| ["- ", it.lines().next().unwrap_or(it), "\n"]));
    }
    text
}

fn markdown<const COLUMNS: usize>(head: [&str; COLUMNS], body: Vec<[String; COLUMNS]>) -> String {
    if body.is_empty() {
        return String::new();
    }
    let body: String = body.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("\n| {} |\n{}|\n{body}", head.join(" | "), "|---".repeat(COLUMNS))
}

/// What would repeat the line above is left out.
fn comparisons(lines: &[&Line]) -> Vec<[String; 7]> {
    let (mut body, mut last_work) = (Vec::new(), "");
    for line in lines {
        for place in 0..line.subjects.len().max(1) {
            let once = |text: String| if place == 0 { text } else { String::new() };
            let (subject, best) = (line.subjects.get(place), line.best());
            let others = line.others().filter(|it| best.is_none_or(|best| best.name != it.name));
            let others = others.map(|it| format!("{}: {}", it.name, figure(it.samples.median())));
            body.push([
                if line.work == last_work { String::new() } else { line.work.clone() },
                once(line.unit.into()),
                subject.map(cell).unwrap_or_default(),
                once(best.map(cell).unwrap_or_default()),
                subject.and_then(|it| ratio(line, it)).unwrap_or_default(),
                target(line.target) + subject.map_or("", |it| miss(line, it)),
                once(others.collect::<Vec<_>>().join("<br>")),
            ]);
            last_work = &line.work;
        }
    }
    body
}

/// `lines` are the metrics of one row, of which the first is its time.
fn growth(lines: &[&Line]) -> Option<[String; 5]> {
    let ends =
        |line: &Line| Some((line.references.first()?.clone(), line.subjects.first()?.clone()));
    let change = |line: &&Line| {
        let (usual, large) = ends(line)?;
        let (from, to) = (figure(usual.samples.median()), figure(large.samples.median()));
        Some(format!("{from} → {to} {}{}", line.unit, miss(line, &large)))
    };
    let (time, (usual, large)) = (lines[0], ends(lines[0])?);
    Some([
        time.work.clone(),
        format!("{} → {}", usual.name.split(' ').next()?, large.name),
        change(&time)?,
        ratio(time, &large)?,
        lines[1..].iter().filter_map(change).collect::<Vec<_>>().join("; "),
    ])
}

fn ratio(line: &Line, subject: &Entry) -> Option<String> {
    Some(match line.target {
        Target::AddsAtMost(_) => format!("{:+.0}", line.excess(subject)?),
        _ => figure(line.ratio(subject)?) + "×",
    })
}

fn target(target: Target) -> String {
    match target {
        Target::RatioAtLeast(ratio) => format!("≥ {ratio}×"),
        Target::RatioAtMost(ratio) => format!("≤ {ratio}×"),
        Target::AtMost(most) => format!("≤ {most}"),
        Target::AddsAtMost(most) => format!("≤ +{most}"),
        Target::Linear => String::new(),
    }
}

fn miss(line: &Line, subject: &Entry) -> &'static str {
    if line.is_met(subject) == Some(false) { ", **missed**" } else { "" }
}

/// The median, and half the range as a share of it. The column's heading already says "Belljar".
fn cell(Entry { name, samples }: &Entry) -> String {
    let ((least, most), median) = (samples.range(), samples.median());
    let spread = ((most - least) / median * 50.0).round();
    let spread = if spread >= 1.0 { format!(" ±{spread}%") } else { String::new() };
    match name.strip_prefix("Belljar").unwrap_or(name).trim_start_matches(", ") {
        "" => figure(median) + &spread,
        name => format!("{name}: {}{spread}", figure(median)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::{Role, Row, Run};

    fn giving(figure: f64) -> Run {
        Box::new(move || Ok(vec![figure]))
    }

    fn last_line(row: Row) -> String {
        let text = table("", &row.measure(Some(1), &mut |error| panic!("{error}")), &[]);
        text.lines().last().unwrap().into()
    }

    #[test]
    fn a_comparison_names_its_best_reference_and_marks_a_miss() {
        let row = Row::new("Echo", &[("calls/s", Target::RatioAtLeast(2.0))])
            .subject("Belljar", giving(300.0))
            .reference("Slow", giving(100.0))
            .reference("Quick", giving(200.0))
            .with(Role::Beside, "Native", giving(900.0));
        assert_eq!(
            last_line(row),
            "| Echo | calls/s | 300 | Quick: 200 | 1.50× | ≥ 2×, **missed** | Slow: 100<br>Native: 900 |"
        );
    }

    #[test]
    fn growth_beyond_tenfold_is_marked() {
        let row = Row::new("List", &[("ms", Target::Linear)])
            .subject("100 tools", giving(1200.0))
            .reference("10 tools", giving(100.0));
        let expected = "| List | 10 → 100 tools | 100 → 1,200 ms, **missed** | 12.0× |  |";
        assert_eq!(last_line(row), expected);
    }
}
