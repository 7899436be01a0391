//! The one place where stops, limit hits, denials and tool errors become an error type and a
//! message that says what would mend it.

use std::time::Duration;

use belljar_telemetry::redact::{Redactor, clip};
use belljar_telemetry::repeats::{Looping, Mark};
use rmcp::model::CallToolResult;

use crate::config::{Rate, Size, Timeout};
use crate::recorder::{ErrorType, Limit};
use crate::sandbox::{
    Incidents, MAX_BLOCKED_FILES, MAX_QUEUED_CALLS, NoTurn, Sandbox, Shortage, Stop, StoppedWrite,
    http_budget,
};

const MESSAGE_CHARS: usize = 16_384;
const CANCELLED: &str = "The call was cancelled.";

/// What went wrong, as it was met.
pub(super) enum Cause {
    InvalidArguments(String),
    Looping(Looping),
    RateLimited {
        whose: &'static str,
        rate: Rate,
        wait: Duration,
    },
    Overloaded(Overload),
    /// No amount of waiting would make room for it.
    InputTooLarge {
        weight: u64,
        share: u64,
    },
    Cancelled,
    /// The incidents say why.
    NotApproved,
    Stopped(Stop),
    /// With its bytes, if it was worth counting them.
    TooLarge(Option<usize>),
    Tool {
        kind: Option<String>,
        message: String,
    },
    /// A whole result that says `isError`.
    ErrorResult(Box<CallToolResult>),
}

#[derive(Clone, Copy)]
pub(super) enum Overload {
    Queue(NoTurn),
    Inputs,
    Memory,
}

pub struct Failure {
    pub error_type: ErrorType,
    /// The tool's own name for it.
    pub kind: Option<String>,
    pub message: String,
    /// Whatever the tool's own result held beside text.
    pub rest: Option<Box<CallToolResult>>,
}

/// What else is known of a call that failed.
pub(super) struct Circumstances<'a> {
    pub sandbox: &'a Sandbox,
    pub shortage: Option<Shortage>,
    pub incidents: &'a Incidents,
    pub panic_text: &'a str,
    pub redactor: &'a Redactor,
}

impl Cause {
    pub fn limit(&self) -> Option<Limit> {
        match self {
            Self::RateLimited { .. } => Some(Limit::Rate),
            Self::Overloaded(Overload::Queue(_)) | Self::Stopped(Stop::NoSlot) => {
                Some(Limit::Concurrency)
            }
            Self::Overloaded(_) | Self::InputTooLarge { .. } => Some(Limit::Memory),
            Self::Stopped(Stop::Timeout) => Some(Limit::Timeout),
            Self::TooLarge(_) | Self::Stopped(Stop::TooMuchData) => Some(Limit::Output),
            Self::Stopped(Stop::TooManyHandles | Stop::FilesBlocked) => Some(Limit::Handles),
            _ => None,
        }
    }

    /// For a request that was waiting for its component to load.
    pub fn before_any_component(self) -> Failure {
        let (error_type, message) = match self {
            Self::Overloaded(overload) => (ErrorType::Overloaded, overload.explain()),
            _ => (ErrorType::Cancelled, CANCELLED.into()),
        };
        Failure { error_type, kind: None, message, rest: None }
    }

    pub fn into_failure(mut self, known: &Circumstances) -> Failure {
        let Circumstances { sandbox, shortage, incidents, redactor, .. } = *known;
        let (mut error_type, message) = self.explain(known);
        // Redacted first, so that the cut cannot leave half a secret.
        let mut message = clip(&redactor.hide_secrets(&message), MESSAGE_CHARS).into_owned();
        // The guest knows only that an allocation or a request failed, not why.
        if matches!(
            error_type,
            ErrorType::ToolError | ErrorType::Trap | ErrorType::InvalidArguments
        ) {
            if let Some(shortage) = shortage {
                error_type = ErrorType::MemoryLimit;
                message = format!("{}\n{message}", memory(shortage, sandbox.limits.memory));
            } else if !incidents.denials.is_empty() {
                error_type = ErrorType::Denied;
            }
        }
        if let Some(stopped) =
            incidents.stopped_write.as_ref().filter(|_| error_type != ErrorType::Cancelled)
        {
            error_type = stopped_write_type(stopped);
        }
        if incidents.limits.contains(&Limit::Http) {
            message += &format!("\nThe call reached its limit of {}. Ask for less.", http_budget());
        }
        message.extend(refusals(incidents).map(|refused| format!("\n{refused}")));
        let (kind, rest) = match self {
            Self::Tool { kind, .. } => (kind, None),
            Self::ErrorResult(rest) => (None, Some(rest)),
            _ => (None, None),
        };
        Failure { error_type, kind, message: message.trim_start().into(), rest }
    }

    fn explain(&mut self, known: &Circumstances) -> (ErrorType, String) {
        let limits = &known.sandbox.limits;
        let too_large = |size: String| {
            let limit = limits.output;
            let message = format!(
                "The result is {size}over the tool's output limit of {limit}. Ask for less."
            );
            (ErrorType::OutputLimit, message)
        };
        match self {
            Self::InvalidArguments(why) => {
                (ErrorType::InvalidArguments, format!("Invalid arguments: {why}"))
            }
            Self::Looping(Looping { mark, round }) => {
                let what = match mark {
                    Mark::Cycle => "the same cycle of calls",
                    Mark::Repeat | Mark::Retry => "the same call",
                };
                let message = format!(
                    "Refused as a loop: this would be {what} {round} times in a row. Use the \
                     results so far, or try something else."
                );
                (ErrorType::LoopDetected, message)
            }
            Self::RateLimited { whose, rate, wait } => {
                let wait = Timeout(Duration::from_millis(wait.as_millis() as u64 + 1));
                let message =
                    format!("The {whose}'s rate limit of {rate} is used up. Retry in {wait}.");
                (ErrorType::RateLimited, message)
            }
            Self::NotApproved => (ErrorType::Declined, String::new()),
            Self::Overloaded(overload) => (ErrorType::Overloaded, overload.explain()),
            Self::InputTooLarge { weight, share } => {
                let (weight, share) = (Size(*weight), Size(*share));
                let message = format!(
                    "The arguments would take {weight}, over the tool's {share} share of the host's \
                     total_memory. Send less."
                );
                (ErrorType::MemoryLimit, message)
            }
            Self::Stopped(Stop::NoSlot) => (
                ErrorType::Overloaded,
                "The host is running all the calls that it can. Retry later.".into(),
            ),
            Self::Stopped(Stop::FilesBlocked) => {
                let message = format!(
                    "{MAX_BLOCKED_FILES} of the tool's file operations have not returned, as on a \
                     FIFO or a stuck mount. It gets no files until they do. Retry later."
                );
                (ErrorType::Overloaded, message)
            }
            Self::Stopped(Stop::Timeout) => {
                let limit = limits.timeout;
                (
                    ErrorType::Timeout,
                    format!("The tool was stopped at its timeout of {limit}. Ask for less."),
                )
            }
            Self::Cancelled => (ErrorType::Cancelled, CANCELLED.into()),
            Self::Stopped(Stop::TooManyHandles) => {
                let limit = known.sandbox.handles;
                (
                    ErrorType::Trap,
                    format!(
                        "The tool was stopped at its limit of {limit} open handles. Ask for less."
                    ),
                )
            }
            Self::TooLarge(None) | Self::Stopped(Stop::TooMuchData) => too_large(String::new()),
            Self::TooLarge(Some(bytes)) => too_large(format!("{}, ", Size(*bytes as u64))),
            Self::Stopped(Stop::Trap(cause)) => (
                ErrorType::Trap,
                format!("The tool crashed: {cause}\n{}", known.panic_text).trim_end().into(),
            ),
            Self::Tool { message, .. } => (ErrorType::ToolError, std::mem::take(message)),
            Self::ErrorResult(result) => {
                let texts = result.content.extract_if(.., |block| block.as_text().is_some());
                let texts: Vec<_> =
                    texts.filter_map(|block| Some(block.as_text()?.text.clone())).collect();
                (ErrorType::ToolError, texts.join("\n"))
            }
        }
    }
}

impl Overload {
    fn explain(self) -> String {
        let why = match self {
            Self::Queue(NoTurn::Full) => {
                &format!("The tool's queue is full, at {MAX_QUEUED_CALLS} calls")
            }
            Self::Queue(NoTurn::TooLate) => {
                "The tool is busy, and the call could not have finished within its timeout"
            }
            Self::Inputs => {
                "The queue is full: waiting calls hold all of total_memory that they may"
            }
            Self::Memory => "The tool's share of the host's total_memory is in use",
        };
        format!("{why}. Retry later.")
    }
}

fn memory(shortage: Shortage, limit: Size) -> String {
    match shortage {
        Shortage::Instance => {
            format!("The tool reached its memory limit of {limit}. Ask for less.")
        }
        Shortage::Host => {
            "The tool's share of the host's total_memory is used up. Retry later, or ask for less."
                .into()
        }
    }
}

fn stopped_write_type(stopped: &StoppedWrite) -> ErrorType {
    match stopped {
        StoppedWrite::ReadOnly(_) => ErrorType::ReadOnly,
        StoppedWrite::Declined(_) => ErrorType::Declined,
    }
}

/// What the model is told of all that the sandbox refused. How to grant it is for the operator.
pub(super) fn refusals(incidents: &Incidents) -> impl Iterator<Item = String> {
    let what: Vec<_> = incidents.denials.iter().map(|denial| denial.what.as_str()).collect();
    let denied = (!what.is_empty()).then(|| {
        format!(
            "The sandbox denied the tool: {}. Only the operator can allow this.",
            what.join("; ")
        )
    });
    let stopped = incidents.stopped_write.as_ref().map(|stopped| match stopped {
        StoppedWrite::ReadOnly(what) => {
            format!(
                "This call is read-only, so the sandbox refused {what}. Do not try another way."
            )
        }
        StoppedWrite::Declined(why) => why.clone(),
    });
    denied.into_iter().chain(stopped).chain(incidents.no_token.clone())
}
