//! Holding a write until a person has agreed to it.

use belljar_telemetry::otlp::KeyValue;
use belljar_telemetry::{attribute, names};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use tokio::sync::oneshot;

use super::{Environment, Need};
use crate::recorder::Decision;

/// Who must agree. A later one is stricter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Approve {
    #[default]
    No,
    /// The calling client's user, or else the operator.
    Client,
    Operator,
}

/// What a person is asked to agree to.
pub struct HeldWrite {
    /// One line that holds no content, such as a method and a URL without its query.
    pub summary: String,
    /// All that would be sent, without the host's credentials.
    pub details: String,
}

/// How one approval ended.
pub struct Approval {
    pub decision: Decision,
    /// None if nobody decided.
    pub approver: Option<String>,
}

impl Approval {
    pub fn attributes(&self) -> Vec<KeyValue> {
        let approver = self.approver.as_ref().map(|name| attribute(names::BELLJAR_APPROVER, name));
        [attribute(names::BELLJAR_DECISION, self.decision.name())]
            .into_iter()
            .chain(approver)
            .collect()
    }
}

impl Environment {
    /// Waits for a decision. On false, the write must not be made, and the call's result says why.
    pub async fn approve(&self, who: Approve, write: HeldWrite) -> bool {
        let (reply, approved) = oneshot::channel();
        self.need(Need::Approval(who, write, reply));
        approved.await.unwrap_or(false)
    }
}

impl<'de> Deserialize<'de> for Approve {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Boolean(approve) => Ok(if approve { Self::Client } else { Self::No }),
            toml::Value::String(text) if text == "operator" => Ok(Self::Operator),
            _ => Err(de::Error::custom("expected true, false or \"operator\"")),
        }
    }
}

impl JsonSchema for Approve {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Approve".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"enum": [true, false, "operator"]})
    }
}
