//! The parts of a Markdown page: front matter, title and passages.

use std::ops::Range;

const PASSAGE_CHARS: usize = 700;
const HEADING_CHARS: usize = 200;

pub struct Page<'a> {
    pub front_matter: &'a str,
    pub body: &'a str,
}

/// A stretch of one section.
pub struct Passage<'a> {
    pub heading: Option<&'a str>,
    /// Bytes of the body.
    pub range: Range<usize>,
}

impl<'a> Page<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lines = lines(text);
        let fence = lines.next().filter(|(_, line)| matches!(line.trim_end(), "---" | "+++"));
        let parts = fence.and_then(|(_, fence)| {
            let (end, last) = lines.find(|(_, line)| line.trim_end() == fence.trim_end())?;
            Some((&text[fence.len()..end], &text[end + last.len()..]))
        });
        let (front_matter, body) = parts.unwrap_or(("", text));
        Self { front_matter, body }
    }

    /// The front matter's title, else the first top-level heading.
    pub fn title(&self) -> Option<&'a str> {
        let declared = self.front_matter.lines().find_map(|line| {
            let value = line.strip_prefix("title")?.trim_start().strip_prefix([':', '='])?.trim();
            let unquote = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
            let title = unquote('"').or(unquote('\'')).unwrap_or(value);
            title.contains(char::is_alphanumeric).then(|| clip(title, HEADING_CHARS))
        });
        let is_top = |place: &Range<usize>| !self.body[place.clone()].starts_with("##");
        declared.or_else(|| self.headings().find(|(_, place)| is_top(place)).map(|(text, _)| text))
    }

    /// The body without its headings, in pieces of a size to quote.
    pub fn passages(&self) -> Vec<Passage<'a>> {
        let mut passages = Vec::new();
        let (mut heading, mut start) = (None, 0);
        let end = self.body.len();
        for (next, place) in self.headings().chain([("", end..end)]) {
            let mut rest = self.body[start..place.start].trim_start();
            while !rest.is_empty() {
                let (from, piece) = (place.start - rest.len(), opening(rest));
                passages.push(Passage { heading, range: from..from + piece.len() });
                rest = rest[piece.len()..].trim_start();
            }
            (heading, start) = (Some(next), place.end);
        }
        passages
    }

    /// `passage`, and those after it that fit: the remedy tends to follow the symptom.
    pub fn quote(&self, passage: &Passage, following: &[Passage]) -> &'a str {
        let up_to = |last: &Passage| &self.body[passage.range.start..last.range.end];
        let fitting =
            following.iter().map(up_to).take_while(|text| clip(text, PASSAGE_CHARS) == *text);
        fitting.last().unwrap_or(up_to(passage)).trim_end()
    }

    /// Each heading outside code blocks, and the bytes that it takes up.
    fn headings(&self) -> impl Iterator<Item = (&'a str, Range<usize>)> {
        let mut open_fence = None;
        let mut previous = "";
        lines(self.body).filter_map(move |(start, line)| {
            let above = std::mem::take(&mut previous);
            let fence =
                ["```", "~~~"].into_iter().find(|fence| line.trim_start().starts_with(fence));
            if open_fence.is_some() || fence.is_some() {
                open_fence = if open_fence == fence { None } else { open_fence.or(fence) };
                return None;
            }
            let after_hashes = line.trim_start_matches('#');
            let (text, from) = if line.starts_with('#') && after_hashes.starts_with(' ') {
                (after_hashes, start)
            } else if is_underline(line) && !above.trim().is_empty() {
                (above, start - above.len())
            } else {
                previous = line;
                return None;
            };
            Some((clip(text.trim(), HEADING_CHARS), from..start + line.len()))
        })
    }
}

fn is_underline(line: &str) -> bool {
    let line = line.trim_end();
    line.len() > 2 && ['=', '-'].iter().any(|mark| line.chars().all(|c| c == *mark))
}

/// Each line, with its end, and where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| {
        *next += line.len();
        Some((*next - line.len(), line))
    })
}

pub fn clip(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// As much of `text` as makes a passage, ending at the strongest break in its second half.
fn opening(text: &str) -> &str {
    let most = clip(text, PASSAGE_CHARS);
    if most.len() == text.len() {
        return text;
    }
    let end = ["\n\n", "\n", ". ", "。", " "]
        .into_iter()
        .find_map(|gap| most.rfind(gap).filter(|at| *at > most.len() / 2).map(|at| at + gap.len()));
    &most[..end.unwrap_or(most.len())]
}
