//! What of its manifest a server sees as it starts, and so what its snapshot is good for.

use serde_json::json;

use crate::sandbox::{Ask, Grants, Mount};
use crate::source::protocol::greeting;

#[derive(Clone, PartialEq)]
pub(super) struct Given {
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    ask: Vec<Ask>,
    mounts: Vec<Mount>,
    /// The values that the manifest does not spell out, any of which may be a secret.
    pub private: Vec<String>,
}

impl Given {
    pub fn by(grants: &Grants) -> Self {
        let expanded = grants.args.iter().filter(|it| it.as_str() != format!("{it}"));
        let secrets = grants.env.values().filter(|it| it.holds_secret()).map(|it| it.value());
        Self {
            args: grants.args.iter().map(|it| it.as_str().into()).collect(),
            env: grants.env.iter().map(|(name, it)| (name.clone(), it.value())).collect(),
            ask: grants.ask.clone(),
            mounts: grants.mounts.clone(),
            private: expanded.map(|it| it.as_str().into()).chain(secrets).collect(),
        }
    }

    /// The client's side of `initialize`.
    pub fn hello(&self) -> serde_json::Value {
        greeting(self.ask.iter().map(|it| (it.name(), json!({}))).collect())
    }

    /// Where the snapshot of the component with this digest is cached, if it may be.
    pub fn cache_key(&self, digest: &str) -> Option<String> {
        let mounts: Vec<_> = self.mounts.iter().map(Mount::as_seen_by_tool).collect();
        let seen = json!([digest, self.args, self.env, mounts, self.hello()]).to_string();
        self.private.is_empty().then(|| belljar_npm::fingerprint([seen.as_bytes()]))
    }
}
