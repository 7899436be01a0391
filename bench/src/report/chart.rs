//! A panel of bars for each metric, on its own scale. A bar is a median, and its whisker the range.

use super::figure;
use crate::line::{Entry, Line, Target};

const MARGIN: usize = 16;
const PANEL_WIDTH: usize = 450;
const LABEL_WIDTH: usize = 160;
const BAR_WIDTH: f64 = 200.0;
const STEP: usize = 20;
const STYLE: &str = "text { font: 12px sans-serif; fill: #1f2933 } .title { font-weight: bold } \
    .note { fill: #616e7c } .subject { fill: #1f7a8c } .reference { fill: #bcc5ce } \
    path { stroke: #1f2933 }";

pub fn chart(caption: &str, lines: &[Line]) -> String {
    let (mut panels, mut top) = (String::new(), MARGIN);
    for pair in lines.chunks(2) {
        for (column, line) in pair.iter().enumerate() {
            let left = MARGIN + column * PANEL_WIDTH;
            panels += &format!("<g transform='translate({left} {top})'>\n{}</g>\n", panel(line));
        }
        let bars = pair.iter().map(|line| line.subjects.len() + line.others().count()).max();
        top += (bars.unwrap_or_default() + 3) * STEP;
    }
    let (width, height) = (2 * (MARGIN + PANEL_WIDTH), top + STEP);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' \
         role='img'>\n<title>Belljar's benchmark</title>\n<style>{STYLE}</style>\n\
         <rect width='{width}' height='{height}' fill='white'/>\n{panels}{}</svg>\n",
        text("note", MARGIN, top, caption)
    )
}

fn panel(line: &Line) -> String {
    let better = if matches!(line.target, Target::RatioAtLeast(_)) { "more" } else { "less" };
    let mut svg = text("title", 0, 12, &line.work);
    svg += &text("note", 0, 30, &format!("{}; {better} is better", line.unit));

    let subjects = line.subjects.iter().map(|entry| ("subject", entry));
    let entries = subjects.chain(line.others().map(|entry| ("reference", entry)));
    let greatest = entries.clone().map(|(_, entry)| entry.samples.range().1).fold(1e-9, f64::max);
    for (index, (class, entry)) in entries.enumerate() {
        svg += &bar(class, entry, (index + 2) * STEP, BAR_WIDTH / greatest);
    }
    svg
}

fn bar(class: &str, Entry { name, samples }: &Entry, top: usize, scale: f64) -> String {
    let (least, most) = samples.range();
    let [from, to] = [least, most].map(|it| LABEL_WIDTH as f64 + it * scale);
    let (width, middle, baseline) = (samples.median() * scale, top + 7, top + 11);
    format!(
        "{}<rect class='{class}' x='{LABEL_WIDTH}' y='{top}' width='{width:.1}' height='14'/>\n\
         <path d='M{from:.1} {middle}H{to:.1}'/>\n{}",
        text("label", 0, baseline, name),
        text("label", to as usize + 6, baseline, &figure(samples.median())),
    )
}

fn text(class: &str, x: usize, y: usize, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text class='{class}' x='{x}' y='{y}'>{content}</text>\n")
}
