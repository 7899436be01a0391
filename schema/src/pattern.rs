//! One regular expression, matched within the limits of the libraries that match it.

use fancy_regex::{Assertion, Expr, RegexBuilder};
use jsonschema_regex::{RepeatedClass, split_leading_lookaheads, to_rust_regex, to_standard_regex};
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, NFA};
use regex_automata::{Input, meta};

use super::budget::SchemaBudget;
use super::mismatch::clipped;

pub const MAX_BACKTRACKS: usize = 10_000;
pub const MAX_COMPILED_BYTES: usize = 4 << 20;
/// The table of states that a pattern keeps between matches.
pub const MAX_TABLE_BYTES: usize = 128 << 10;
const MAX_SOURCE_BYTES: usize = 8 << 10;
/// A match cannot be interrupted, and at worst visits each state at each byte.
const MAX_STEPS: usize = 10_000_000;
/// The same, with all of that done again at each backtrack, which hardly ever happens.
const MAX_BACKTRACKING_STEPS: usize = 500_000_000;

/// Each part must give its verdict. A lookahead that follows `^` is a part of its own.
pub struct Pattern(Vec<(Engine, bool)>);

enum Engine {
    /// Such as `^[a-z]{1,9999}$`, for which characters are counted.
    Counted(RepeatedClass),
    /// `table` takes text of any length, and gives up when it is full.
    Linear {
        regex: meta::Regex,
        table: Box<DFA>,
    },
    Backtracking {
        regex: Box<fancy_regex::Regex>,
        states: usize,
    },
}

impl Pattern {
    pub fn new(source: &str, budget: &mut SchemaBudget) -> Result<Self, String> {
        let refusal = |problem: &str| format!("the pattern {:?} {problem}", clipped(source));
        if source.len() > MAX_SOURCE_BYTES {
            return Err(refusal(&format!("is over {} KiB", MAX_SOURCE_BYTES >> 10)));
        }
        let parts = split(source).unwrap_or_else(|| vec![(source.into(), true)]);
        let compile = |(part, verdict): (String, bool)| {
            let compiled = Engine::new(&part);
            budget.spend_pattern(compiled.as_ref().map_or(0, |(_, bytes)| *bytes))?;
            match compiled {
                Ok((engine, _)) => Ok((engine, verdict)),
                Err(Unfit::Invalid) => Err(refusal("is not valid JSON Schema")),
                Err(Unfit::TooLarge) => Err(refusal(&format!(
                    "would compile to over {} MiB; use `maxLength` in place of a count",
                    MAX_COMPILED_BYTES >> 20
                ))),
            }
        };
        parts.into_iter().map(compile).collect::<Result<_, String>>().map(Self)
    }

    /// `None` if the text is too long to try.
    pub fn matches(&self, text: &str) -> Option<bool> {
        for (engine, verdict) in &self.0 {
            if engine.matches(text)? != *verdict {
                return Some(false);
            }
        }
        Some(true)
    }
}

/// The parts of `^(?!a)(?=b)c`, if none of them needs backtracking.
fn split(source: &str) -> Option<Vec<(String, bool)>> {
    let parts = split_leading_lookaheads(&source.replace("(?!", "(?="))?;
    let mut rest = &source[1..];
    let mut found = Vec::new();
    for part in &parts {
        // `(?=a)` became `^(?:a)`. The body is cut from the source, which the swap has not touched.
        let (body, verdict);
        if found.len() + 1 == parts.len() {
            (body, verdict) = (rest, true);
        } else {
            let (lookahead, after) = rest.split_at(part.len() - 1);
            (body, verdict) = (&lookahead[3..lookahead.len() - 1], lookahead.starts_with("(?="));
            rest = after;
        }
        let part = format!("^(?:{body})");
        regex_syntax::parse(&to_standard_regex(&part).ok()?).ok()?;
        found.push((part, verdict));
    }
    Some(found)
}

enum Unfit {
    Invalid,
    TooLarge,
}

impl Engine {
    /// With the bytes that it keeps.
    fn new(source: &str) -> Result<(Self, usize), Unfit> {
        let standard = to_standard_regex(source).map_err(|()| Unfit::Invalid)?;
        if regex_syntax::parse(&standard).is_err() {
            return Self::backtracking(source);
        }
        if let Some(class) = RepeatedClass::from_translated(&standard) {
            return Ok((Self::Counted(class), 0));
        }
        let limits = meta::Config::new()
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .hybrid_cache_capacity(MAX_TABLE_BYTES);
        let regex = meta::Builder::new().configure(limits).build(&standard);
        let regex = regex.map_err(|_| Unfit::TooLarge)?;
        let give_up = DFA::config().minimum_cache_clear_count(Some(0));
        let table = DFA::builder()
            .configure(give_up.skip_cache_capacity_check(true))
            .build_from_nfa(automaton(&standard)?)
            .map_err(|_| Unfit::Invalid)?;
        let bytes = regex.memory_usage() + table.get_nfa().memory_usage();
        Ok((Self::Linear { regex, table: table.into() }, bytes))
    }

    fn backtracking(source: &str) -> Result<(Self, usize), Unfit> {
        let source = to_rust_regex(source).map_err(|()| Unfit::Invalid)?;
        // The library limits each plain piece of the pattern, so their sum is measured here.
        let mut tree = Expr::parse_tree(&source).map_err(|_| Unfit::Invalid)?.expr;
        keep_plain_pieces(&mut tree)?;
        let mut pieces = String::new();
        tree.to_str(&mut pieces, 0);
        let pieces = automaton(&pieces)?;
        let regex = RegexBuilder::new(&source)
            .backtrack_limit(MAX_BACKTRACKS)
            .delegate_size_limit(MAX_COMPILED_BYTES)
            .delegate_dfa_size_limit(MAX_TABLE_BYTES)
            .build()
            .map_err(|_| Unfit::Invalid)?;
        let engine = Self::Backtracking { regex: regex.into(), states: pieces.states().len() };
        // Each piece is compiled forwards and, at twice the size, backwards.
        Ok((engine, 3 * pieces.memory_usage()))
    }

    fn matches(&self, text: &str) -> Option<bool> {
        let steps = |states: usize| states.saturating_mul(text.len());
        match self {
            Self::Counted(class) => Some(class.is_match(text)),
            Self::Linear { regex, table } if steps(table.get_nfa().states().len()) <= MAX_STEPS => {
                Some(regex.is_match(text))
            }
            Self::Linear { table, .. } => {
                let input = Input::new(text).earliest(true);
                table.try_search_fwd(&mut table.create_cache(), &input).ok().map(|it| it.is_some())
            }
            Self::Backtracking { regex, states } => {
                let worst = steps(*states).saturating_mul(text.len() + MAX_BACKTRACKS);
                (worst <= MAX_BACKTRACKING_STEPS).then(|| regex.is_match(text).unwrap_or(false))
            }
        }
    }
}

fn automaton(source: &str) -> Result<NFA, Unfit> {
    let limit = thompson::Config::new().nfa_size_limit(Some(MAX_COMPILED_BYTES));
    let built = NFA::compiler().configure(limit).build(source);
    built.map_err(|error| error.size_limit().map_or(Unfit::Invalid, |_| Unfit::TooLarge))
}

/// Replaces each lookaround, backreference and the like by what it holds.
fn keep_plain_pieces(expr: &mut Expr) -> Result<(), Unfit> {
    expr.children_iter_mut().try_for_each(keep_plain_pieces)?;
    match expr {
        Expr::SubroutineCall(_) => return Err(Unfit::Invalid),
        Expr::Repeat { hi, .. } => *hi = (*hi).max(1),
        Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => {}
        Expr::Concat(_) | Expr::Alt(_) | Expr::Assertion(Assertion::StartText) => {}
        other => *other = Expr::Concat(other.children_iter().cloned().collect()),
    }
    Ok(())
}
