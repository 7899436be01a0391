//! Who is calling, and what they may do.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use url::Url;
use wildmatch::WildMatch;

use crate::config::{Rate, Secret};
use crate::throttle::Throttle;

/// By name: each secret, or why it cannot be read.
pub type CallerSecrets = BTreeMap<String, Result<Secret, String>>;

/// The JWT that a caller came with, once `[oauth]` has validated it.
#[derive(Clone)]
pub struct PresentedToken {
    pub jwt: Arc<str>,
    pub digest: [u8; 32],
    /// The only token servers that may see it.
    pub token_urls: Arc<[Url]>,
}

impl PresentedToken {
    pub fn may_be_exchanged_at(&self, url: &Url) -> bool {
        self.token_urls.contains(url)
    }
}

/// What the settings give a named caller, or all of a token's scopes together.
#[derive(Clone, Default, PartialEq)]
pub struct CallerRights {
    pub tools: Vec<String>,
    pub rate: Option<Rate>,
    pub read_only: bool,
    pub approver: bool,
    pub secrets: CallerSecrets,
}

/// It holds the caller's rate, so keep one across requests.
#[derive(Clone, Default)]
pub struct Caller {
    /// Set for a caller that authenticated.
    pub name: Option<Arc<str>>,
    pub is_operator: bool,
    pub read_only: bool,
    /// Whether it may decide the writes that are held for others.
    pub is_approver: bool,
    pub throttle: Option<Throttle>,
    pub secrets: CallerSecrets,
    pub token: Option<PresentedToken>,
    /// With none, it may use nothing.
    patterns: Vec<WildMatch>,
}

impl Caller {
    pub fn named(name: &str, rights: &CallerRights) -> Self {
        Self {
            name: Some(name.into()),
            throttle: rights.rate.map(Throttle::new),
            read_only: rights.read_only,
            is_approver: rights.approver,
            secrets: rights.secrets.clone(),
            patterns: rights.tools.iter().map(|pattern| WildMatch::new(pattern)).collect(),
            ..Self::default()
        }
    }

    /// The person at the command line or the console.
    pub fn operator() -> Arc<Self> {
        Arc::new(Self { is_operator: true, is_approver: true, ..Self::with_every_tool() })
    }

    /// A stdio client, or any client of a server without authentication.
    pub fn anonymous() -> Arc<Self> {
        static ANONYMOUS: LazyLock<Arc<Caller>> =
            LazyLock::new(|| Caller::with_every_tool().into());
        ANONYMOUS.clone()
    }

    fn with_every_tool() -> Self {
        Self { patterns: vec![WildMatch::new("*")], ..Self::default() }
    }

    /// Whether its patterns cover this name or URI.
    pub fn matches(&self, name: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(name))
    }
}
