//! What can be asked of a store, within which limits, and what it answers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::config::Size;

const MAX_BUCKET_BYTES: usize = 256;
const MAX_KEY_BYTES: usize = 1 << 10;
const MAX_VALUE_BYTES: usize = 1 << 20;
/// Of a batch, and of a page of keys.
pub(super) const MAX_KEYS: usize = 1000;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// One transaction.
pub struct Operation {
    pub action: Action,
    pub bucket: String,
    pub keys: Vec<String>,
    /// One for each key, where the action sets them.
    pub values: Vec<Vec<u8>>,
}

pub enum Action {
    Open,
    /// Replies with a value for each key.
    Get,
    /// Replies with a number, if the key is there.
    Exists,
    /// Replies with keys as values, and with the number to go on after, if there are more.
    List {
        after: i64,
    },
    Set,
    Delete,
    /// Replies with the new number.
    Increment {
        by: i64,
    },
    /// Replies with the key's value, if that is not the one expected.
    Swap {
        expected: Option<Vec<u8>>,
    },
}

#[derive(Default)]
pub struct Reply {
    pub values: Vec<Option<Vec<u8>>>,
    pub number: Option<i64>,
}

/// Why nothing was done, in words for the tool.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("the sandbox does not allow it")]
    Denied,
    #[error("the store is full, at {}; delete keys to make room", Size(*.0))]
    Full(u64),
    #[error("{0}")]
    Invalid(String),
    #[error("the store cannot be used just now; the host's log says why")]
    Unusable,
}

impl Operation {
    pub fn is_change(&self) -> bool {
        use Action::{Delete, Increment, Set, Swap};
        matches!(self.action, Set | Delete | Increment { .. } | Swap { .. })
    }

    pub fn check_limits(&self) -> Result<(), Refusal> {
        within("a bucket's name", self.bucket.len(), MAX_BUCKET_BYTES)?;
        if self.keys.len() > MAX_KEYS {
            return Err(Refusal::Invalid(format!("a batch may have {MAX_KEYS} keys at most")));
        }
        self.keys.iter().try_for_each(|key| within("a key", key.len(), MAX_KEY_BYTES))?;
        self.values.iter().try_for_each(|value| within("a value", value.len(), MAX_VALUE_BYTES))?;
        check_batch(self.values.iter().map(Vec::len).sum())
    }
}

pub(super) fn check_batch(bytes: usize) -> Result<(), Refusal> {
    within("a batch's values", bytes, MAX_BATCH_BYTES)
}

fn within(what: &str, bytes: usize, limit: usize) -> Result<(), Refusal> {
    let too_large = || Refusal::Invalid(format!("{what} may take {} at most", Size(limit as u64)));
    (bytes <= limit).then_some(()).ok_or_else(too_large)
}

/// Without its values.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "store {:?}: ", self.bucket)?;
        match self.action {
            Action::Open => f.write_str("open"),
            Action::Get => f.write_str("get"),
            Action::Exists => f.write_str("look for"),
            Action::List { after } => write!(f, "list after {after}"),
            Action::Set => f.write_str("set"),
            Action::Delete => f.write_str("delete"),
            Action::Increment { by } => write!(f, "add {by} to"),
            Action::Swap { .. } => f.write_str("swap"),
        }?;
        self.keys.iter().try_for_each(|key| write!(f, " {key:?}"))
    }
}

impl Reply {
    /// What a store that was never written says to a read.
    pub(super) fn of_nothing(operation: &Operation) -> Self {
        Self { values: vec![None; operation.keys.len()], number: None }
    }
}
