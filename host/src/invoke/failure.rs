//! The one place where stops, limit hits, denials and tool errors become an error type and a
//! message that says what would mend it.

use std::time::Duration;

use belljar_telemetry::redact::clip;
use belljar_telemetry::repeats::{Looping, Mark};

use crate::catalog::Component;
use crate::config::{Rate, Size, Timeout};
use crate::recorder::{ErrorType, Limit};
use crate::sandbox::{Denial, Gate, Incidents, Jar, Limits, Shortage, Stop, http_budget};

const MESSAGE_CHARS: usize = 16_384;

/// What went wrong, as it was met.
pub(super) enum Cause {
    InvalidArguments(String),
    Looping(Looping),
    RateLimited {
        whose: &'static str,
        rate: Rate,
        wait: Duration,
    },
    QueueFull,
    QueueTimeout,
    /// Cancelled before it ran.
    Abandoned,
    Stopped {
        stop: Stop,
        last_words: String,
    },
    /// With its bytes, if it was worth counting them.
    TooLarge(Option<usize>),
    Tool {
        kind: Option<String>,
        message: String,
    },
}

pub struct Failure {
    pub error_type: ErrorType,
    /// The tool's own name for it.
    pub kind: Option<String>,
    pub message: String,
}

impl Cause {
    pub fn limit(&self) -> Option<Limit> {
        match self {
            Self::RateLimited { .. } => Some(Limit::Rate),
            Self::QueueFull | Self::Stopped { stop: Stop::NoSlot, .. } => Some(Limit::Concurrency),
            Self::QueueTimeout | Self::Stopped { stop: Stop::Timeout, .. } => Some(Limit::Timeout),
            Self::TooLarge(_) | Self::Stopped { stop: Stop::TooMuchData, .. } => {
                Some(Limit::Output)
            }
            Self::Stopped { stop: Stop::TooManyHandles, .. } => Some(Limit::Handles),
            _ => None,
        }
    }

    pub fn into_failure(
        self,
        component: &Component,
        shortage: Option<Shortage>,
        incidents: &Incidents,
    ) -> Failure {
        let denials = &incidents.denials;
        let limits = &component.jar.limits;
        let restarted = component.jar.persistent && matches!(self, Self::Stopped { .. });
        let kind = if let Self::Tool { kind, .. } = &self { kind.clone() } else { None };
        let (mut error_type, message) = self.explain(&component.jar);
        let mut message = clip(&message, MESSAGE_CHARS).into_owned();
        // The guest knows only that an allocation or a request failed, not why.
        if matches!(
            error_type,
            ErrorType::ToolError | ErrorType::Trap | ErrorType::InvalidArguments
        ) {
            if let Some(shortage) = shortage {
                error_type = ErrorType::MemoryLimit;
                message = format!("{}\n{message}", memory(shortage, limits.memory));
            } else if !denials.is_empty() {
                error_type = ErrorType::Denied;
            }
        }
        if incidents.limits.contains(&Limit::Http) {
            message += &format!("\nThe call reached its limit of {}. Ask for less.", http_budget());
        }
        if restarted {
            message += "\nThe tool's state was lost; the next call starts a new instance.";
        }
        message.extend(refused(denials).map(|refused| format!("\n{refused}")));
        Failure { error_type, kind, message }
    }

    fn explain(self, jar: &Jar) -> (ErrorType, String) {
        let Limits { timeout, output, .. } = jar.limits;
        let too_large = |size: String| {
            let message = format!(
                "The result is {size}over the tool's output limit of {output}. Ask for less."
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
            Self::QueueFull => (
                ErrorType::Overloaded,
                format!("The tool's queue is full, at {}. Retry later.", Gate::queue_limits()),
            ),
            Self::Stopped { stop: Stop::NoSlot, .. } => (
                ErrorType::Overloaded,
                "The host is running all the calls that it can. Retry later.".into(),
            ),
            Self::QueueTimeout => {
                let message = format!(
                    "The timeout of {timeout} passed while the call was queued. Retry later."
                );
                (ErrorType::Timeout, message)
            }
            Self::Stopped { stop: Stop::Timeout, .. } => {
                let message =
                    format!("The tool was stopped at its timeout of {timeout}. Ask for less.");
                (ErrorType::Timeout, message)
            }
            Self::Abandoned | Self::Stopped { stop: Stop::Cancelled, .. } => {
                (ErrorType::Cancelled, "The call was cancelled.".into())
            }
            Self::Stopped { stop: Stop::TooManyHandles, .. } => (
                ErrorType::Trap,
                format!(
                    "The tool was stopped at its limit of {} open handles. Ask for less.",
                    jar.handles
                ),
            ),
            Self::TooLarge(None) | Self::Stopped { stop: Stop::TooMuchData, .. } => {
                too_large(String::new())
            }
            Self::Stopped { stop: Stop::Trap(cause), last_words } => (
                ErrorType::Trap,
                format!("The tool crashed: {cause}\n{last_words}").trim_end().into(),
            ),
            Self::TooLarge(Some(bytes)) => too_large(format!("{}, ", Size(bytes as u64))),
            Self::Tool { message, .. } => (ErrorType::ToolError, message),
        }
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

/// What the model is told of denials. How to grant them is for the operator alone.
pub(super) fn refused(denials: &[Denial]) -> Option<String> {
    let what: Vec<_> = denials.iter().map(|denial| denial.what.as_str()).collect();
    (!what.is_empty()).then(|| {
        format!(
            "The sandbox denied the tool: {}. Only the operator can allow this.",
            what.join("; ")
        )
    })
}
