//! Noticing that a sequence of tool calls goes in circles.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use serde_json::{Map, Value};

use crate::names;

const LONGEST_CYCLE: usize = 4;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// A tool and its arguments, whatever the order of keys or the spelling of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(tool: &str, arguments: &Map<String, Value>) -> Self {
        Self(HASHER.hash_one((tool, hash_object(arguments))))
    }
}

fn hash_object(object: &Map<String, Value>) -> u64 {
    let members = object.iter().map(|(key, value)| HASHER.hash_one((key, Canonical(value))));
    members.fold(0, u64::wrapping_add)
}

struct Canonical<'a>(&'a Value);

impl Hash for Canonical<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self.0).hash(state);
        match self.0 {
            Value::Null => {}
            Value::Bool(flag) => flag.hash(state),
            Value::String(text) => text.hash(state),
            Value::Number(number) => {
                match (number.as_i128(), number.as_f64().unwrap_or_default()) {
                    (Some(integer), _) => integer.hash(state),
                    (None, float) if float as i128 as f64 == float => (float as i128).hash(state),
                    (None, float) => float.to_bits().hash(state),
                }
            }
            Value::Array(items) => {
                items.len().hash(state);
                items.iter().for_each(|item| Canonical(item).hash(state));
            }
            Value::Object(object) => hash_object(object).hash(state),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// The same as the call before, which succeeded.
    Repeat,
    /// The same as the call before, which failed.
    Retry,
    /// Part of two to four calls that keep coming round.
    Cycle,
}

impl Mark {
    pub const ALL: [Self; 3] = [Self::Repeat, Self::Retry, Self::Cycle];

    /// The metric label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Repeat => "repeat",
            Self::Retry => "retry",
            Self::Cycle => "cycle",
        }
    }

    /// The span attribute to set to `true`.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Repeat => names::AGENT_TOOL_REPEAT,
            Self::Retry => names::AGENT_TOOL_RETRY,
            Self::Cycle => names::AGENT_TOOL_CYCLE,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Looping {
    pub mark: Mark,
    /// Which time round this is: 4 for a fourth identical call, or a cycle's fourth round.
    pub round: u32,
}

/// The last few calls of one caller, in fixed space.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Newest first.
    recent: [Option<Fingerprint>; LONGEST_CYCLE],
    /// `streaks[n]`: how many calls in a row have equalled the call `n + 1` before them.
    streaks: [u32; LONGEST_CYCLE],
    last_failed: bool,
}

impl History {
    /// Notes a call as it starts.
    pub fn observe(&mut self, call: Fingerprint) -> Option<Looping> {
        for (streak, earlier) in self.streaks.iter_mut().zip(self.recent) {
            *streak = if earlier == Some(call) { streak.saturating_add(1) } else { 0 };
        }
        self.recent.rotate_right(1);
        self.recent[0] = Some(call);
        self.last_failed &= self.streaks[0] > 0;

        let (period, streak) = (1..).zip(self.streaks).find(|(period, streak)| streak >= period)?;
        let mark = match (period, self.last_failed) {
            (1, false) => Mark::Repeat,
            (1, true) => Mark::Retry,
            _ => Mark::Cycle,
        };
        Some(Looping { mark, round: streak.div_ceil(period).saturating_add(1) })
    }

    /// Notes how a call ended.
    pub fn finish(&mut self, call: Fingerprint, succeeded: bool) {
        if self.recent[0] == Some(call) {
            self.last_failed = !succeeded;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// One letter per call, upper case if it fails; one character per mark.
    fn marks(calls: &str) -> String {
        let mut history = History::default();
        let mark = |name: char| {
            let call = Fingerprint::of(&name.to_lowercase().to_string(), &Map::new());
            let looping = history.observe(call);
            history.finish(call, name.is_lowercase());
            match looping.map(|it| (it.mark, it.round)) {
                None => '.',
                Some((Mark::Retry, _)) => 'r',
                Some((Mark::Repeat, _)) => '=',
                Some((Mark::Cycle, round)) => char::from_digit(round, 10).unwrap(),
            }
        };
        calls.chars().map(mark).collect()
    }

    #[test]
    fn repeats_retries_and_cycles_are_told_apart() {
        assert_eq!(marks("aaaab"), ".===.");
        assert_eq!(marks("AAaab"), ".rr=.");
        assert_eq!(marks("abababa"), "...2334");
        assert_eq!(marks("abcdabcda"), ".......23");
        assert_eq!(marks("abcdeabcde"), "..........");
        assert_eq!(marks("abacad"), "......");
    }

    #[test]
    fn arguments_are_compared_by_meaning() {
        let of = |arguments: Value| Fingerprint::of("t", arguments.as_object().unwrap());
        assert_eq!(of(json!({"a": 1, "b": [2.0]})), of(json!({"b": [2], "a": 1.0})));
        assert_ne!(of(json!({"a": 1, "b": 2})), of(json!({"a": 2, "b": 1})));
        assert_ne!(of(json!({"a": u64::MAX})), of(json!({"a": u64::MAX - 1})));
    }
}
