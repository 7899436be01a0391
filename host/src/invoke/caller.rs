//! Who is calling, and by what way.

use std::sync::Arc;
use std::time::Duration;

use belljar_telemetry::{Remote, SpanContext};
use tokio_util::sync::CancellationToken;
use wildmatch::WildMatch;

use crate::catalog::Listed;
use crate::config::Rate;
use crate::sandbox::Throttle;

/// An authenticated caller. It holds that caller's rate, so keep one across requests.
pub struct Caller {
    pub name: Arc<str>,
    patterns: Vec<WildMatch>,
    pub(super) throttle: Option<Throttle>,
}

impl Caller {
    pub fn new(name: &str, patterns: &[String], rate: Option<Rate>) -> Self {
        let patterns = patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
        Self { name: name.into(), patterns, throttle: rate.map(Throttle::new) }
    }

    /// How long until its next call is allowed, if not now.
    pub fn wait(&self) -> Option<Duration> {
        self.throttle.as_ref()?.wait()
    }

    /// A resource is allowed by its name or by its URI.
    pub fn may_use<L, D>(caller: Option<&Self>, item: &Listed<L, D>) -> bool {
        let allows =
            |pattern: &WildMatch| pattern.matches(&item.name) || pattern.matches(&item.key);
        caller.is_none_or(|caller| caller.patterns.iter().any(allows))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Transport {
    /// The command line or the console.
    #[default]
    Operator,
    Stdio,
    Http,
}

/// All that is known of a request beside what it asks for.
#[derive(Default)]
pub struct Origin {
    pub transport: Transport,
    pub request_id: Option<String>,
    pub protocol: Option<rmcp::model::ProtocolVersion>,
    pub session: Option<Arc<str>>,
    pub caller: Option<Arc<Caller>>,
    pub remote: Remote,
    /// The HTTP request's own context, when `_meta` gave the parent.
    pub link: Option<SpanContext>,
    pub cancel: CancellationToken,
}

impl Origin {
    pub fn may_use<L, D>(&self, item: &Listed<L, D>) -> bool {
        Caller::may_use(self.caller.as_deref(), item)
    }

    pub fn caller_name(&self) -> Option<&Arc<str>> {
        self.caller.as_ref().map(|caller| &caller.name)
    }
}
