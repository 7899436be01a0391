//! What one regular expression can cost: memory once compiled, and time for each string.

use std::collections::HashSet;

use fancy_regex::{Assertion, Expr};
use jsonschema_regex::{Search, search_form, split_leading_lookaheads, to_rust_regex};
use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;
use regex_syntax::hir::{Class, HirKind};

use super::budget::SchemaBudget;
use super::mismatch::clipped;

pub const MAX_BACKTRACKS: usize = 10_000;
pub const MAX_COMPILED_BYTES: usize = 4 << 20;
/// The engine builds a table of states as it matches, and slows down once that is full.
pub const MAX_TABLE_BYTES: usize = 128 << 10;
const MAX_SOURCE_BYTES: usize = 8 << 10;

/// Compiled, for a character or for one range in a class.
const BYTES_PER_RANGE: usize = 128;
const RANGES_IN_ANY_CHARACTER: usize = 8;
const MAX_BYTES_PER_CHARACTER: usize = 4;
/// Larger patterns take too long to tabulate.
const MAX_TABULATED_POSITIONS: usize = 128;
/// Without `^` the engine may search backwards, with a table of 2 to this power states.
const MAX_TABULATED_UNANCHORED_POSITIONS: usize = 8;

/// Times are in nanoseconds of an optimised build, roughly.
const TIME_TO_START: usize = 20;
const TIME_PER_POSITION: usize = 10;
const TABULATED: Price = Price::Linear { per_byte: 2, reach: usize::MAX };

/// The longest that one match can take.
#[derive(Clone, Copy)]
pub enum Price {
    /// Reads at most `reach` bytes, once.
    Linear { per_byte: usize, reach: usize },
    /// May read the rest of the string again, from each byte and at each backtrack.
    Backtracking { positions: usize },
}

impl Price {
    /// One for each pass that the validator makes: a leading lookahead is a pass of its own.
    pub fn of(pattern: &str, budget: &mut SchemaBudget) -> Result<Vec<Self>, String> {
        if pattern.len() > MAX_SOURCE_BYTES {
            let limit = MAX_SOURCE_BYTES >> 10;
            return Err(format!("the pattern {:?} is over {limit} KiB", clipped(pattern)));
        }
        // A negative lookahead costs what a positive one does.
        let passes = split_leading_lookaheads(&pattern.replace("(?!", "(?="));
        let is_plain = |pass| to_rust_regex(pass).is_ok_and(|it| regex_syntax::parse(&it).is_ok());
        if let Some(passes) = &passes
            && passes.iter().map(String::as_str).all(is_plain)
        {
            return passes.iter().map(|pass| Self::of_pass(pass, budget)).collect();
        }
        // The validator counts the characters for `^[a-z]{1,9999}$`, and compiles nothing.
        let form = to_rust_regex(pattern).ok().and_then(|source| search_form(pattern, &source));
        if let Some(Search::RepeatedClass(_)) = form {
            return budget.spend_pattern(0).map(|()| vec![TABULATED]);
        }
        Ok(vec![Self::of_pass(pattern, budget)?])
    }

    fn of_pass(pattern: &str, budget: &mut SchemaBudget) -> Result<Self, String> {
        let invalid =
            || format!("it is not valid JSON Schema: {:?} is not a pattern", clipped(pattern));
        let source = to_rust_regex(pattern).map_err(|()| invalid())?;
        let tree = Expr::parse_tree(&source).map_err(|_| invalid())?.expr;
        let Extent { positions, ranges, unbounded, backtracks } = Extent::of(&tree);
        let bytes = ranges.saturating_mul(BYTES_PER_RANGE);
        if bytes > MAX_COMPILED_BYTES {
            return Err(format!(
                "the pattern {:?} would compile to over {} MiB; use `maxLength` in place of a count",
                clipped(pattern),
                MAX_COMPILED_BYTES >> 20
            ));
        }
        budget.spend_pattern(bytes)?;

        let per_byte = (positions + 3) * TIME_PER_POSITION;
        let anchored = is_anchored(&tree);
        let most =
            if anchored { MAX_TABULATED_POSITIONS } else { MAX_TABULATED_UNANCHORED_POSITIONS };
        Ok(if backtracks {
            Self::Backtracking { positions }
        } else if positions <= most && has_small_table(&source) {
            TABULATED
        } else if anchored && !unbounded {
            Self::Linear { per_byte, reach: positions * MAX_BYTES_PER_CHARACTER }
        } else {
            Self::Linear { per_byte, reach: usize::MAX }
        })
    }

    pub fn time_for(self, bytes: usize) -> usize {
        TIME_TO_START.saturating_add(match self {
            Self::Linear { per_byte, reach } => per_byte.saturating_mul(bytes.min(reach)),
            Self::Backtracking { positions } => {
                let tries = bytes.saturating_mul(positions).saturating_add(MAX_BACKTRACKS);
                tries.saturating_mul(bytes.saturating_add(TIME_PER_POSITION))
            }
        })
    }
}

/// A pattern's size with each counted repeat written out.
#[derive(Default)]
struct Extent {
    positions: usize,
    ranges: usize,
    unbounded: bool,
    backtracks: bool,
}

impl Extent {
    fn of(expr: &Expr) -> Self {
        let plain = |positions, ranges| Self { positions, ranges, ..Self::default() };
        let mut own = match expr {
            Expr::Literal { val, .. } => plain(val.chars().count(), val.len()),
            Expr::Any { .. } => plain(1, RANGES_IN_ANY_CHARACTER),
            Expr::Delegate { inner, .. } => plain(1, ranges_in(inner)),
            Expr::Empty | Expr::Assertion(Assertion::StartText | Assertion::EndText) => plain(1, 1),
            Expr::Concat(_) | Expr::Alt(_) | Expr::Group(_) | Expr::Repeat { .. } => plain(0, 0),
            _ => Self { backtracks: true, ..plain(1, 1) },
        };
        let copies = match *expr {
            Expr::Repeat { lo, hi: usize::MAX, .. } => {
                own.unbounded = true;
                lo.max(1)
            }
            Expr::Repeat { hi, .. } => hi,
            _ => 1,
        };
        for child in expr.children_iter().map(Self::of) {
            own.positions = own.positions.saturating_add(child.positions.saturating_mul(copies));
            own.ranges = own.ranges.saturating_add(child.ranges.saturating_mul(copies));
            own.unbounded |= child.unbounded;
            own.backtracks |= child.backtracks;
        }
        own
    }
}

fn ranges_in(class: &str) -> usize {
    match regex_syntax::parse(class).map(|class| class.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => {
            let ascii = class.is_ascii();
            class.ranges().len().max(if ascii { 1 } else { RANGES_IN_ANY_CHARACTER })
        }
        _ => 1,
    }
}

fn is_anchored(expr: &Expr) -> bool {
    match expr {
        Expr::Assertion(Assertion::StartText) => true,
        Expr::Concat(parts) => parts.first().is_some_and(is_anchored),
        Expr::Alt(choices) => choices.iter().all(is_anchored),
        Expr::Group(inner) => is_anchored(inner),
        _ => false,
    }
}

/// Whether every state fits the engine's table, so that no string can slow it down.
fn has_small_table(source: &str) -> bool {
    let fill = || {
        let config =
            DFA::config().cache_capacity(MAX_TABLE_BYTES / 2).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build(source).ok()?;
        let mut table = dfa.create_cache();
        let mut waiting = vec![dfa.start_state_forward(&mut table, &Input::new("")).ok()?];
        let mut seen = HashSet::new();
        while let Some(state) = waiting.pop() {
            for byte in dfa.byte_classes().representatives(..).filter_map(|unit| unit.as_u8()) {
                let next = dfa.next_state(&mut table, state, byte).ok()?;
                if seen.insert(next) {
                    waiting.push(next);
                }
            }
        }
        Some(())
    };
    fill().is_some()
}
