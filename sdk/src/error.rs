//! Every way for a tool to end without a result.

use std::fmt;

use crate::bindings::types::{self, Failure};

/// The result of a tool, prompt, resource or completion.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no result. `?` makes one, with no kind, from any standard error or text.
#[derive(Debug, Clone, PartialEq)]
pub struct Error(pub(crate) types::Error);

impl Error {
    /// The work failed.
    ///
    /// `kind` is a fixed name, such as `UpstreamTimeout`. It is always exported, so put no data
    /// in it. `message` tells the caller what happened and what would mend it.
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self::failed(Some(kind.to_owned()), message.into())
    }

    /// The arguments are wrong. Name the field and what was expected.
    pub fn invalid_arguments(message: impl Into<String>) -> Self {
        Self(types::Error::InvalidArguments(message.into()))
    }

    /// There is no such thing, as when a URI fits a resource template but names nothing.
    pub fn not_found() -> Self {
        Self(types::Error::NotFound)
    }

    /// The kind given to [`Error::new`].
    pub fn kind(&self) -> Option<&str> {
        match &self.0 {
            types::Error::Failed(failure) => failure.kind.as_deref(),
            _ => None,
        }
    }

    /// What the caller is told.
    pub fn message(&self) -> &str {
        match &self.0 {
            types::Error::Failed(Failure { message, .. })
            | types::Error::InvalidArguments(message) => message,
            types::Error::NotFound => "not found",
            types::Error::InputRequired(_) => "the client must answer first",
        }
    }

    /// Whether this came from [`Error::invalid_arguments`].
    pub fn is_invalid_arguments(&self) -> bool {
        matches!(self.0, types::Error::InvalidArguments(_))
    }

    /// Whether this is a question for the client, which must be returned to reach it.
    pub fn is_input_required(&self) -> bool {
        matches!(self.0, types::Error::InputRequired(_))
    }

    /// Puts `context` and a colon before the message, and keeps the kind.
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        if let types::Error::Failed(Failure { message, .. })
        | types::Error::InvalidArguments(message) = &mut self.0
        {
            *message = format!("{context}: {message}");
        }
        self
    }

    fn failed(kind: Option<String>, message: String) -> Self {
        Self(types::Error::Failed(Failure { kind, message }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

// This conversion is the reason why `Error` cannot itself implement `std::error::Error`.
impl<E> From<E> for Error
where
    Box<dyn std::error::Error + Send + Sync>: From<E>,
{
    fn from(error: E) -> Self {
        let error: Box<dyn std::error::Error + Send + Sync> = error.into();
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
            message = format!("{message}: {cause}");
        }
        Self::failed(None, message)
    }
}
