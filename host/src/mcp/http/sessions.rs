//! The sessions of clients older than 2026-07-28: whose each is, and how many there may be.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use parking_lot::RwLock;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};

use super::auth::Principal;
use super::refusal::Refusal;

pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    /// May still list sessions that have ended; they are swept out when room is needed.
    owners: RwLock<HashMap<SessionId, Arc<Principal>>>,
}

impl Sessions {
    pub fn new(timeout: Duration) -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(timeout);
        // Keeping answers for replay would hold a minute of results, and scan them at each message.
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        manager.session_config.sse_retry = None;
        Self { manager: Arc::new(manager), owners: RwLock::default() }
    }

    /// To anyone but its owner, a session does not exist. It ends if its owner comes with other
    /// patterns, since its notifications, sent and waiting, follow those that opened it.
    pub async fn check(&self, id: &HeaderValue, principal: &Principal) -> Result<(), Refusal> {
        let id = id.to_str().map_err(|_| Refusal::UnknownSession)?;
        let owner = self.owners.read().get(id).cloned().ok_or(Refusal::UnknownSession)?;
        if owner.is_same_as(principal) {
            return Ok(());
        }
        if owner.name == principal.name {
            self.manager.close_session(&id.into()).await.ok();
        }
        Err(Refusal::UnknownSession)
    }

    /// Records who opened a session, or closes it again if there is no room.
    pub async fn adopt(
        &self,
        id: SessionId,
        principal: Arc<Principal>,
        limit: usize,
    ) -> Result<(), Refusal> {
        if self.make_room(&id, principal, limit).await {
            return Ok(());
        }
        self.manager.close_session(&id).await.ok();
        Err(Refusal::Overloaded("max_sessions"))
    }

    async fn make_room(&self, id: &SessionId, principal: Arc<Principal>, limit: usize) -> bool {
        let share = principal.share_of(limit as u64) as usize;
        let live = self.manager.sessions.read().await;
        let mut owners = self.owners.write();
        if owners.len() >= share {
            owners.retain(|id, _| live.contains_key(id));
            if owners.len() >= limit
                || owners.values().filter(|owner| owner.name == principal.name).count() >= share
            {
                return false;
            }
        }
        owners.insert(id.clone(), principal);
        true
    }
}
