//! The contract's errors as faults.

use crate::sandbox::bindings::types;
use crate::sandbox::{Ask, Question};
use crate::source::{Fault, Questions};

const MAX_QUESTION_BYTES: usize = 1 << 20;
const MAX_KIND_CHARS: usize = 64;

impl Fault {
    /// The guest broke its own contract.
    pub(super) fn broken(message: String) -> Self {
        Self::Failed { kind: None, message }
    }
}

impl From<types::Error> for Fault {
    fn from(error: types::Error) -> Self {
        match error {
            types::Error::Failed(types::Failure { kind, message }) => {
                Self::Failed { kind: kind.filter(|kind| is_name(kind)), message }
            }
            types::Error::InvalidArguments(message) => Self::InvalidArguments(message),
            types::Error::NotFound => Self::NotFound,
            types::Error::InputRequired(types::InputRequired { requests, state }) => {
                let sizes = requests.iter().map(|it| it.key.len() + it.params.len());
                let size = sizes.chain(state.as_ref().map(String::len)).sum();
                if size > MAX_QUESTION_BYTES {
                    return Self::TooLarge;
                }
                match requests.into_iter().map(question).collect() {
                    Ok(questions) => Self::InputRequired(Questions { questions, state, size }),
                    Err(error) => {
                        Self::broken(format!("The tool asked a malformed question: {error}"))
                    }
                }
            }
        }
    }
}

/// A kind is exported, so it must not be able to carry error text.
fn is_name(kind: &str) -> bool {
    (1..=MAX_KIND_CHARS).contains(&kind.len())
        && kind.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

fn question(asked: types::InputRequest) -> serde_json::Result<Question> {
    let kind = Ask::from(asked.kind);
    let request = kind.request(serde_json::from_str(&asked.params)?)?;
    Ok(Question { key: asked.key, kind, request })
}
