//! Who may reach the host over HTTP, and within what limits: `[http]`, `[callers]` and `[oauth]`.

mod callers;
mod http;
mod oauth;

use std::collections::BTreeMap;

pub use self::callers::CallerSettings;
pub use self::http::HttpSettings;
pub use self::oauth::{OauthSettings, ScopeSettings};

/// Sets a token's subject apart from a named caller, in telemetry and as the owner of state.
pub const SUBJECT_PREFIX: &str = "oauth:";

/// The settings that `serve --http` reads.
#[derive(Clone, Default, PartialEq)]
pub struct Access {
    pub http: HttpSettings,
    pub callers: BTreeMap<String, CallerSettings>,
    pub oauth: Option<OauthSettings>,
    /// For each caller whose token's file cannot be used, why. Those are not among `callers`.
    pub shut_out: Vec<String>,
}

/// The patterns that match every tool.
pub fn everything() -> Vec<String> {
    vec!["*".into()]
}

impl Access {
    pub fn new(
        http: HttpSettings,
        mut callers: BTreeMap<String, CallerSettings>,
        oauth: Option<OauthSettings>,
    ) -> Result<Self, String> {
        let mut shut_out = Vec::new();
        callers.retain(|name, caller| {
            shut_out
                .extend(caller.token.problem().map(|why| format!("`callers.{name}.token`: {why}")));
            caller.token.problem().is_none()
        });
        let access = Self { http, callers, oauth, shut_out };
        access.check().map(|()| access)
    }

    pub(super) fn gives_no_more_than(&self, before: &Self) -> bool {
        let narrows = |(name, caller): (_, &CallerSettings)| {
            before.callers.get(name).is_some_and(|before| caller.gives_no_more_than(before))
        };
        self.http == before.http && self.oauth == before.oauth && self.callers.iter().all(narrows)
    }

    /// Whether a request needs a token.
    pub fn authenticates(&self) -> bool {
        !self.callers.is_empty() || !self.shut_out.is_empty() || self.oauth.is_some()
    }

    /// Finds the mistakes that parsing cannot. No message quotes a value, which may be a secret.
    fn check(&self) -> Result<(), String> {
        self.http.check()?;
        let mut owners = BTreeMap::new();
        for (name, caller) in &self.callers {
            if name.starts_with(SUBJECT_PREFIX) {
                return Err(format!(
                    "rename the caller `{name}`: `{SUBJECT_PREFIX}` marks OAuth subjects"
                ));
            }
            if let Some(other) = owners.insert(caller.token.expose(), name) {
                return Err(format!(
                    "callers `{other}` and `{name}` have the same token; give each its own"
                ));
            }
        }
        self.oauth.as_ref().map_or(Ok(()), OauthSettings::check)
    }
}
