//! Reading a request's body within limits of size, time and memory.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;

use super::auth::Principal;
use super::refusal::Refusal;
use crate::mcp::{MAX_REQUEST_BYTES, message};
use crate::settings::access::HttpSettings;

/// The memory of one request, counted against the server and the caller until this is dropped.
pub struct Charge {
    server: Arc<AtomicU64>,
    principal: Arc<Principal>,
    bytes: u64,
}

impl Charge {
    pub fn new(server: Arc<AtomicU64>, principal: Arc<Principal>) -> Self {
        Self { server, principal, bytes: 0 }
    }

    /// Bytes are counted as they arrive, so a declared length reserves nothing. Once whole, the
    /// body counts as what it will take when parsed.
    pub async fn read(
        &mut self,
        mut body: Incoming,
        limits: &HttpSettings,
    ) -> Result<Vec<u8>, Refusal> {
        let total = limits.request_memory.0;
        let share = self.principal.share_of(total);
        let largest = share.min(MAX_REQUEST_BYTES as u64);
        let reading = async {
            let mut whole = Vec::new();
            loop {
                if self.bytes.saturating_add(body.size_hint().lower()) > largest {
                    return Err(Refusal::TooLarge(largest));
                }
                let Some(frame) = body.frame().await else { return Ok(whole) };
                let frame = frame
                    .map_err(|_| Refusal::Malformed("its body was cut short or wrongly chunked"))?;
                let Some(data) = frame.data_ref() else { continue };
                let (of_server, of_caller) = self.add(data.len() as u64);
                if self.bytes <= largest && (of_server > total || of_caller > share) {
                    return Err(Refusal::Overloaded("request_memory"));
                }
                whole.extend_from_slice(data);
            }
        };
        let in_time = tokio::time::timeout(limits.body_timeout.0, reading).await;
        let whole = in_time.map_err(|_| Refusal::TooSlow)??;
        if let Some(error) = message::too_many_values(&whole) {
            return Err(Refusal::TooManyValues(error));
        }
        // Less than the whole share, so that any legal request fits beside its caller's streams.
        let parsed = (message::weight(&whole) as u64).min(share / 4 * 3);
        let (of_server, of_caller) = self.add(parsed.saturating_sub(self.bytes));
        if of_server > total || of_caller > share {
            return Err(Refusal::Overloaded("request_memory"));
        }
        Ok(whole)
    }

    /// Gives what the server and the caller now hold.
    fn add(&mut self, bytes: u64) -> (u64, u64) {
        self.bytes += bytes;
        (
            self.server.fetch_add(bytes, Relaxed) + bytes,
            self.principal.request_bytes.fetch_add(bytes, Relaxed) + bytes,
        )
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.server.fetch_sub(self.bytes, Relaxed);
        self.principal.request_bytes.fetch_sub(self.bytes, Relaxed);
    }
}
