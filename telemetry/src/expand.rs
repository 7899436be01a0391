//! `${VAR}` and `${VAR:-default}` in the files that people write.

use anyhow::{Context, Result, bail, ensure};

const MAX_NESTING: usize = 8;

/// Replaces each `${REFERENCE}` with what `look_up` gives for it. `$${` is a literal `${`.
pub fn references(text: &str, mut look_up: impl FnMut(&str) -> Result<String>) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded.push_str(before);
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let end = closing_brace(after)?;
        expanded.push_str(&look_up(&after[..end])?);
        rest = &after[end + 1..];
    }
    Ok(expanded + rest)
}

/// The value of `VAR` or `VAR:-default`. `expand` is applied to a default that is used.
pub fn variable(
    reference: &str,
    read: impl FnOnce(&str) -> Option<String>,
    expand: impl FnOnce(&str) -> Result<String>,
) -> Result<String> {
    let (name, default) = reference.split_once(":-").unzip();
    let name = name.unwrap_or(reference);
    ensure!(
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
        "expected ${{VAR}}, ${{VAR:-default}} or ${{file:PATH}}; write $${{ for a literal ${{"
    );
    match (read(name), default) {
        (value, Some(default)) if value.as_ref().is_none_or(String::is_empty) => expand(default),
        (value, _) => value.with_context(|| {
            format!("the variable {name} is not set; set it, or write ${{{name}:-default}}")
        }),
    }
}

/// Expands every variable in `text`, with the values that `read` gives.
pub fn variables(text: &str, read: fn(&str) -> Option<String>) -> Result<String> {
    references(text, |reference| variable(reference, read, |default| variables(default, read)))
}

fn closing_brace(text: &str) -> Result<usize> {
    let mut depth = 0;
    for (index, c) in text.char_indices() {
        match c {
            '{' if depth == MAX_NESTING => bail!("${{…}} nests over {MAX_NESTING} deep"),
            '{' => depth += 1,
            '}' if depth == 0 => return Ok(index),
            '}' => depth -= 1,
            _ => {}
        }
    }
    bail!("a ${{ has no closing }}; write $${{ for a literal ${{")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str) -> Option<String> {
        match name {
            "SET" => Some("${UNSET}".into()),
            "EMPTY" => Some(String::new()),
            _ => None,
        }
    }

    /// Some text as written, and what it means.
    fn sample(random: &mut fastrand::Rng, depth: usize) -> (String, String) {
        let mut piece = || match random.usize(..if depth < 3 { 7 } else { 5 }) {
            0 => ("é :-".into(), "é :-".into()),
            1 => ("$a".into(), "$a".into()),
            2 => ("$${SET}".into(), "${SET}".into()),
            // A value is never expanded again.
            3 => ("${SET}".into(), "${UNSET}".into()),
            4 => ("${EMPTY}".into(), String::new()),
            choice => {
                let (written, meant) = sample(random, depth + 1);
                (format!("${{{}:-{written}}}", ["EMPTY", "UNSET"][choice - 5]), meant)
            }
        };
        (0..3).map(|_| piece()).collect::<Vec<(String, String)>>().into_iter().unzip()
    }

    #[test]
    fn any_text_expands_to_what_its_pieces_mean() {
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..2000 {
            let (written, meant) = sample(&mut random, 0);
            assert_eq!(variables(&written, read).unwrap(), meant, "{written}");
        }
    }

    #[test]
    fn escaping_any_text_keeps_it() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..5000 {
            let pieces =
                (0..random.usize(..10)).map(|_| random.choice(["${", "}", "{", "A", ":-"]));
            let text: String = pieces.flatten().collect();
            assert_eq!(variables(&text.replace("${", "$${"), read).unwrap(), text);
            assert!(variables(&format!("{text}${{"), read).is_err());
        }
    }
}
