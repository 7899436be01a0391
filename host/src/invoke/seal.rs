//! `requestState`, signed for one caller and one call, so that any replica can trust it.

use std::sync::LazyLock;
use std::time::Duration;

use rmcp::model::{RequestStateCodec, SealOptions};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::call::Accepted;
use crate::source::Request;

/// How long a person may take to answer.
pub(super) const ANSWER_TIME: Duration = Duration::from_secs(15 * 60);

#[derive(Serialize, Deserialize)]
pub(super) enum Sealed {
    /// The call's id, and a component's own state for its next round.
    Own(u64, Option<String>),
    /// The id of a call that is waiting on this host.
    Parked(u64),
}

pub(super) struct Seal {
    codec: RequestStateCodec,
    binding: String,
}

impl Seal {
    pub fn new(call: &Accepted, request: &Request) -> Self {
        static OWN_KEY: LazyLock<[u8; 32]> = LazyLock::new(rand::random);
        let shared_key = call.snapshot.settings.state_key.as_ref();
        let key = shared_key.map_or(OWN_KEY.to_vec(), |key| key.expose().as_bytes().into());
        let uri = if let Request::ReadResource { uri } = request { Some(uri) } else { None };
        let mut binding = json!([
            call.info.caller_name(),
            request.method(),
            call.item.key,
            request.arguments(),
            uri
        ]);
        binding.sort_all_objects();
        Self { codec: RequestStateCodec::new_unchecked(key), binding: binding.to_string() }
    }

    pub fn open(&self, state: &str) -> Result<Sealed, &'static str> {
        self.codec.open_json_with(state, self.binding.as_bytes()).map_err(|_| {
            "requestState has expired, was changed, or is from another call; start again without it"
        })
    }

    pub fn close(&self, sealed: &Sealed) -> String {
        let options = SealOptions::new().associated_data(self.binding.as_bytes()).ttl(ANSWER_TIME);
        self.codec.seal_with(json!(sealed).to_string().as_bytes(), &options)
    }
}
