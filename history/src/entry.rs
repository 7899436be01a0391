//! A row of history: one request of ours, or one span of another program's.

pub type TraceId = [u8; 16];

/// The outcome of a call that succeeded.
pub const OK: &str = "ok";
/// The methods that run a component. Any other is a handshake, a list or a ping.
const CALLS: [&str; 4] = ["tools/call", "prompts/get", "resources/read", "completion/complete"];

/// What many entries have in common, and what filters look at. Empty text means none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels<Text> {
    pub method: Text,
    pub tool: Text,
    pub component: Text,
    pub caller: Text,
    pub outcome: Text,
    /// `repeat`, `retry` or `cycle`.
    pub mark: Text,
    pub denied: bool,
    /// Whether it was kept whole, for replay.
    pub recorded: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry<Text> {
    /// The id of its span.
    pub id: [u8; 8],
    pub trace_id: TraceId,
    /// Nanoseconds since the Unix epoch.
    pub started: u64,
    /// Nanoseconds.
    pub duration: u64,
    pub labels: Labels<Text>,
    /// Why it failed, as far as that may be kept.
    pub cause: Option<Text>,
    /// What the sandbox refused, in a form of the host's choosing.
    pub denials: Option<Text>,
}

impl Labels<&str> {
    pub(crate) fn owned(&self) -> Labels<String> {
        Labels {
            method: self.method.into(),
            tool: self.tool.into(),
            component: self.component.into(),
            caller: self.caller.into(),
            outcome: self.outcome.into(),
            mark: self.mark.into(),
            denied: self.denied,
            recorded: self.recorded,
        }
    }
}

impl Labels<String> {
    pub fn is_handshake(&self) -> bool {
        !self.method.is_empty() && !CALLS.contains(&self.method.as_str())
    }

    pub fn failed(&self) -> bool {
        !["", OK, "input_required"].contains(&self.outcome.as_str())
    }
}

/// An id from OTLP, where one of the wrong length means none.
pub(crate) fn id<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.try_into().unwrap_or([0; N])
}

/// Rows are stored in the order of this key: microseconds, and ten bits that part equal times.
pub(crate) fn key_at(nanoseconds: u64) -> i64 {
    ((nanoseconds / 1000).min(i64::MAX as u64 >> 11) << 10) as i64
}

pub(crate) fn time_of(key: i64) -> u64 {
    (key as u64 >> 10).saturating_mul(1000)
}

/// What the directory knows a trace by. Senders put their randomness in either half.
pub(crate) fn digest(trace_id: &TraceId) -> u64 {
    let whole = u128::from_be_bytes(*trace_id);
    ((whole >> 64) as u64).rotate_left(32) ^ whole as u64
}
