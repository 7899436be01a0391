//! BM25, counting only the query's terms: each call starts afresh, so an index would not pay.

use crate::words;

const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.75;

/// How long a text is, and how often it has each of the query's terms.
pub struct Counts {
    length: u32,
    hits: Vec<u32>,
}

impl Counts {
    /// Counts each text as many times as its weight.
    pub fn of(terms: &[String], texts: &[(&str, u32)]) -> Self {
        let mut counts = Self { length: 0, hits: vec![0; terms.len()] };
        for &(text, weight) in texts {
            words::for_each(text, |word| {
                counts.length += weight;
                if let Some(index) = terms.iter().position(|term| term == word) {
                    counts.hits[index] += weight;
                }
            });
        }
        counts
    }

    pub fn matches(&self) -> bool {
        self.hits.iter().any(|hits| *hits > 0)
    }
}

/// The totals of every page searched.
pub struct Corpus {
    pub pages: u32,
    length: u64,
    pages_with: Vec<u32>,
}

impl Corpus {
    pub fn new(terms: &[String]) -> Self {
        Self { pages: 0, length: 0, pages_with: vec![0; terms.len()] }
    }

    pub fn add(&mut self, page: &Counts) {
        self.pages += 1;
        self.length += u64::from(page.length);
        for (pages, hits) in self.pages_with.iter_mut().zip(&page.hits) {
            *pages += u32::from(*hits > 0);
        }
    }

    pub fn score_page(&self, page: &Counts) -> f64 {
        let mean_length = self.length as f64 / f64::from(self.pages);
        self.score(page, f64::from(page.length) / mean_length)
    }

    /// Passages are bounded in length, and a short one is no better for being short.
    pub fn score_passage(&self, passage: &Counts) -> f64 {
        self.score(passage, 1.0)
    }

    fn score(&self, counts: &Counts, relative_length: f64) -> f64 {
        let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * relative_length);
        let term_score = |(&hits, &pages_with): (&u32, &u32)| {
            let rarity = ((f64::from(self.pages) + 1.0) / (f64::from(pages_with) + 0.5)).ln();
            rarity * f64::from(hits) * (SATURATION + 1.0) / (f64::from(hits) + damping)
        };
        counts.hits.iter().zip(&self.pages_with).map(term_score).sum()
    }
}
