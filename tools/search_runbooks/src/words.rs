//! Text as search terms: lower case, without accents or common endings.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Too common to say what a question is about.
const FILLER: &[&str] = &[
    "a", "an", "and", "are", "at", "be", "can", "do", "for", "how", "i", "if", "in", "is", "it",
    "my", "of", "on", "or", "the", "to", "we", "what", "when", "why", "with",
];

/// A query's distinct terms.
pub fn query_terms(query: &str) -> Vec<String> {
    let mut all = Vec::<String>::new();
    for_each(query, |term| {
        if !all.iter().any(|seen| seen == term) {
            all.push(term.to_owned());
        }
    });
    // One character of an unspaced script would match far more than the pair that it is part of.
    let in_a_pair = |term: &str| {
        term.starts_with(is_unspaced)
            && all.iter().any(|other| other != term && other.contains(term))
    };
    let telling = |term: &&String| !FILLER.contains(&term.as_str()) && !in_a_pair(term);
    let terms: Vec<_> = all.iter().filter(telling).cloned().collect();
    if terms.is_empty() { all } else { terms }
}

/// Calls `emit` with each term of `text`, allocating nothing per term.
pub fn for_each(text: &str, mut emit: impl FnMut(&str)) {
    let mut folded = String::new();
    let runs = text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    for run in runs.filter(|run| !run.is_empty()) {
        folded.clear();
        if run.is_ascii() {
            folded.push_str(run);
            folded.make_ascii_lowercase();
            emit(stem(&folded));
        } else {
            fold(run, &mut folded);
            segment(&folded, &mut emit);
        }
    }
}

fn fold(run: &str, folded: &mut String) {
    // Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic.
    let is_accent = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{64b}'..='\u{652}');
    for c in run.nfkd().flat_map(char::to_lowercase).filter(|c| !is_accent(c)).nfc() {
        match c {
            'ß' => folded.push_str("ss"),
            'œ' => folded.push_str("oe"),
            'æ' => folded.push_str("ae"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            c => folded.push(c),
        }
    }
}

/// Emits words; where a script does not mark them, each character and each pair of neighbours.
fn segment(text: &str, emit: &mut impl FnMut(&str)) {
    for run in text.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c)) {
        run.split(is_unspaced).filter(|word| !word.is_empty()).for_each(|word| emit(stem(word)));
        for unspaced in run.split(|c| !is_unspaced(c)) {
            let mut previous = None;
            for (start, c) in unspaced.char_indices() {
                let end = start + c.len_utf8();
                emit(&unspaced[start..end]);
                if let Some(previous) = previous.replace(start) {
                    emit(&unspaced[previous..end]);
                }
            }
        }
    }
}

fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' // Thai, Lao
        | '\u{3040}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}' // Han
        | '\u{ac00}'..='\u{d7af}' // Hangul, whose particles join the word
    )
}

/// Drops English endings and final Cyrillic vowels, so that `latencies` finds `latency`.
fn stem(word: &str) -> &str {
    let one = match word.as_bytes() {
        [_, _, _, .., b's'] if !word.ends_with("ss") => &word[..word.len() - 1],
        _ => word,
    };
    let short = match one.as_bytes() {
        [_, _, _, .., b'i', b'n', b'g'] => &one[..one.len() - 3],
        [_, _, _, .., b'e', b'd'] => &one[..one.len() - 2],
        _ => one,
    };
    let shorter = short.trim_end_matches(|c| {
        matches!(c, 'e' | 'i' | 'y' | 'а' | 'е' | 'и' | 'і' | 'о' | 'у' | 'ы' | 'ь' | 'ю' | 'я')
    });
    let is_shorter = shorter.len() < short.len() && shorter.chars().nth(2).is_some();
    let stem = if is_shorter { shorter } else { short };
    // `status` and `alias` lost their last letter as if they were plurals, so `statuses` must too.
    match stem.as_bytes() {
        [_, _, .., b'a' | b'u', b's'] => &stem[..stem.len() - 1],
        _ => stem,
    }
}
