//! The sessions of clients older than 2026-07-28: whose each is, and how many there may be.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::HeaderValue;
use parking_lot::{Mutex, RwLock};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};
use tokio::time::sleep;

use super::auth::Principal;
use super::refusal::Refusal;
use crate::mcp::unanswered::Unanswered;

pub struct Session {
    pub id: SessionId,
    /// Its calls that took the shortcut, of which rmcp knows nothing.
    pub unanswered: Unanswered,
    owner: Arc<Principal>,
    last_used: Mutex<Instant>,
}

impl Session {
    /// None while it is in use.
    fn idle_since(self: &Arc<Self>) -> Option<Instant> {
        (Arc::strong_count(self) == 1).then(|| *self.last_used.lock())
    }
}

/// Keeps a session from counting as idle, while a request or a stream of its is open.
#[derive(Clone)]
pub struct InUse(Arc<Session>);

impl Deref for InUse {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        *self.0.last_used.lock() = Instant::now();
    }
}

pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    /// May still list sessions that never began; they are swept out when room is needed.
    known: RwLock<HashMap<SessionId, Arc<Session>>>,
}

impl Sessions {
    pub fn new(timeout: Duration) -> Arc<Self> {
        let mut manager = LocalSessionManager::default();
        // rmcp does not see every call, so it cannot tell when a session is idle.
        manager.session_config.keep_alive = None;
        // Keeping answers for replay would hold a minute of results, and scan them at each message.
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        manager.session_config.sse_retry = None;
        let sessions = Arc::new(Self { manager: Arc::new(manager), known: RwLock::default() });
        tokio::spawn(sessions.clone().close_idle(timeout));
        sessions
    }

    async fn close_idle(self: Arc<Self>, timeout: Duration) {
        loop {
            let longest = (self.known.read().values())
                .filter_map(|it| Some((it.idle_since()?, it.id.clone())))
                .min();
            match longest {
                Some((since, id)) if since.elapsed() >= timeout => self.close(&id).await,
                Some((since, _)) => sleep(timeout.saturating_sub(since.elapsed())).await,
                None => sleep(timeout).await,
            }
        }
    }

    async fn close(&self, id: &SessionId) {
        self.forget(id);
        self.manager.close_session(id).await.ok();
    }

    /// For a session that has ended.
    pub fn forget(&self, id: &SessionId) {
        self.known.write().remove(id).inspect(|session| session.unanswered.cancel_all());
    }

    /// None at a moment when they are changing.
    pub fn count(&self) -> Option<u64> {
        Some(self.manager.sessions.try_read().ok()?.len() as u64)
    }

    /// To anyone but its owner, a session does not exist. It ends if its owner comes with other
    /// patterns, since its notifications, sent and waiting, follow those that opened it.
    pub async fn enter(&self, id: &HeaderValue, principal: &Principal) -> Result<InUse, Refusal> {
        let id = id.to_str().map_err(|_| Refusal::UnknownSession)?;
        let session = self.known.read().get(id).cloned().ok_or(Refusal::UnknownSession)?;
        if session.owner.is_same_as(principal) {
            return Ok(InUse(session));
        }
        if session.owner.name() == principal.name() {
            self.close(&session.id).await;
        }
        Err(Refusal::UnknownSession)
    }

    /// Records who opened a session. Many clients leave without closing theirs, so if there is no
    /// room, the caller's longest-idle one gives way. With none idle, the new one is closed again.
    pub async fn adopt(
        &self,
        id: SessionId,
        owner: Arc<Principal>,
        limit: usize,
    ) -> Result<(), Refusal> {
        let closing = self.make_room(&id, owner, limit).await;
        if let Some(closing) = &closing {
            self.close(closing).await;
        }
        if closing == Some(id) { Err(Refusal::Overloaded("max_sessions")) } else { Ok(()) }
    }

    /// Gives the session that must close.
    async fn make_room(
        &self,
        id: &SessionId,
        owner: Arc<Principal>,
        limit: usize,
    ) -> Option<SessionId> {
        let share = owner.share_of(limit as u64) as usize;
        let live = self.manager.sessions.read().await;
        let mut known = self.known.write();
        let mut closing = None;
        if known.len() >= share {
            known.retain(|id, _| live.contains_key(id));
            let mut counts = HashMap::<_, usize>::new();
            known.values().for_each(|it| *counts.entry(it.owner.name()).or_default() += 1);
            let own = counts.get(&owner.name()).copied().unwrap_or(0);
            if own >= share || known.len() >= limit {
                // When others have filled the host, whoever has the most gives way.
                let most =
                    counts.iter().filter(|(_, count)| **count > own + 1).max_by_key(|it| it.1);
                let giver = most.filter(|_| own < share).map_or(owner.name(), |(name, _)| *name);
                let givers = known.values().filter(|it| it.owner.name() == giver);
                let Some((_, longest)) =
                    givers.filter_map(|it| Some((it.idle_since()?, &it.id))).min()
                else {
                    return Some(id.clone());
                };
                closing = Some(longest.clone());
            }
        }
        closing.iter().for_each(|id| drop(known.remove(id)));
        let (unanswered, last_used) = (Unanswered::default(), Instant::now().into());
        known.insert(id.clone(), Session { id: id.clone(), unanswered, owner, last_used }.into());
        closing
    }
}
