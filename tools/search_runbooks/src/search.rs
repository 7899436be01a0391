//! One search: count every page, then read the best few again for their passages.

use std::io;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::files::{self, Skipped};
use crate::page::{Page, Passage};
use crate::rank::{Corpus, Counts};
use crate::whole::WholePage;

const TITLE_WEIGHT: u32 = 3;

#[derive(Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Found {
    /// The best runbooks, best first.
    pub results: Vec<Hit>,
    /// How many runbooks have any of the query's words.
    pub matched: usize,
    /// How many were read.
    pub searched: u32,
    /// What could not be read, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// The page that `path` asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<WholePage>,
}

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
pub struct Hit {
    pub title: String,
    /// Relative to the runbook folder.
    pub path: String,
    /// BM25; comparable only within one search.
    pub score: f64,
    /// The heading above the passage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// The part that matches best.
    pub passage: String,
}

/// Fails only if `root` cannot be listed.
pub fn search(root: &Path, terms: &[String], limit: usize) -> io::Result<Found> {
    let mut skipped = Skipped::default();
    let mut corpus = Corpus::new(terms);
    let mut matching = Vec::new();
    for path in files::list(root, &mut skipped)? {
        match files::read(&root.join(&path)) {
            Ok(text) => {
                let counts = count(&path, &Page::new(&text), terms);
                corpus.add(&counts);
                matching.extend(counts.matches().then_some((counts, path)));
            }
            Err(error) => skipped.add(&path, error),
        }
    }

    let mut ranked: Vec<(f64, PathBuf)> =
        matching.into_iter().map(|(counts, path)| (corpus.score_page(&counts), path)).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    let mut results = Vec::new();
    for (score, path) in ranked.iter().take(limit) {
        match files::read(&root.join(path)) {
            Ok(text) => results.push(hit(path, *score, &Page::new(&text), terms, &corpus)),
            Err(error) => skipped.add(path, error),
        }
    }
    Ok(Found {
        results,
        matched: ranked.len(),
        searched: corpus.pages,
        skipped: skipped.report(),
        page: None,
    })
}

fn count(path: &Path, page: &Page, terms: &[String]) -> Counts {
    let name = path.with_extension("");
    let name = name.to_string_lossy();
    let texts = [
        (page.title().unwrap_or_default(), TITLE_WEIGHT),
        (&*name, 1),
        (page.front_matter, 1),
        (page.body, 1),
    ];
    Counts::of(terms, &texts)
}

fn hit(path: &Path, score: f64, page: &Page, terms: &[String], corpus: &Corpus) -> Hit {
    let title = page.title();
    let passages = page.passages();
    // The title is about the whole page, so it does not favour the paragraph under it.
    let section = |passage: &Passage<'_>| {
        passage.heading.filter(|heading| Some(*heading) != title).map(str::to_owned)
    };
    let scores = passages.iter().map(|passage| {
        let heading = section(passage).unwrap_or_default();
        corpus.score_passage(&Counts::of(
            terms,
            &[(&heading, 1), (&page.body[passage.range.clone()], 1)],
        ))
    });
    // Of equals, `min_by` keeps the first.
    let best = scores.enumerate().min_by(|a, b| b.1.total_cmp(&a.1)).map(|(index, _)| index);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Hit {
        title: title.unwrap_or(&stem).to_owned(),
        path: path.to_string_lossy().into_owned(),
        score: (score * 100.0).round() / 100.0,
        section: best.and_then(|best| section(&passages[best])),
        passage: best
            .map_or("", |best| page.quote(&passages[best], &passages[best + 1..]))
            .to_owned(),
    }
}
