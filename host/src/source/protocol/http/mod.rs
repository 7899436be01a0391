//! A client for Streamable HTTP, in either era, whether the server is far away or in an instance.

mod headers;
mod incoming;
mod link;
mod rounds;
mod trouble;
mod wire;

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, json};

pub use self::link::Link;
pub use self::trouble::Trouble;
pub use self::wire::{Address, Delivery, Route, SESSION_ID};
use self::wire::{MODERN, Session};
use super::replies::parse;
use super::{Listing, greeting, notify, request};
use crate::sandbox::{Environment, Rights};

const MAX_SESSIONS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// Locked while its session opens, so that one caller's calls open only one.
type Place = Arc<tokio::sync::Mutex<Option<KeptSession>>>;

/// A session that outlives its calls.
pub struct KeptSession {
    session: Session,
    /// Of its latest call, since ending it takes that caller's credentials.
    pub rights: Rights,
}

impl KeptSession {
    pub async fn end(self, environment: &Environment, address: Address) {
        let mut link = Link::new(environment, address, &[]);
        (link.session, link.ends_session) = (self.session, true);
        link.close().await;
    }
}

/// What is remembered of one server between calls.
pub struct Client {
    /// None until the server has been asked.
    is_modern: Mutex<Option<bool>>,
    by_owner: Mutex<LruCache<Arc<str>, Place>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Hello {
    supported_versions: Vec<String>,
    protocol_version: Option<String>,
}

impl Default for Client {
    fn default() -> Self {
        Self { is_modern: Mutex::default(), by_owner: Mutex::new(LruCache::sparse(MAX_SESSIONS)) }
    }
}

impl Client {
    /// All that the server offers, in a session of its own.
    pub async fn survey(&self, link: &mut Link<'_>) -> Result<Listing, Trouble> {
        let (environment, hello) = (link.environment, self.greet(link).await?);
        let listing = Listing::fetch(link, environment, &hello).await?;
        link.close().await;
        listing.map_err(Trouble::error)
    }

    /// Puts `link` in the session of `owner`, or with none, in one that ends with it. The server
    /// gives its `list` now, such as "tools". So a lost session is found before a call is sent,
    /// and no call has to be sent twice.
    pub async fn connect(
        &self,
        link: &mut Link<'_>,
        owner: Option<&Arc<str>>,
        list: Option<&str>,
    ) -> Result<Listing, Trouble> {
        let place = owner
            .map(|owner| self.by_owner.lock().get_or_insert(owner.clone(), Place::default).clone());
        let is_fresh = self.enter(link, place.as_ref(), None).await?;
        match probe(link, list, is_fresh).await {
            Err(trouble) if !is_fresh && trouble.may_be_lost_session() => {
                // A server that was restarted may be of the other era now.
                *self.is_modern.lock() = None;
                let lost = std::mem::take(&mut link.session);
                self.enter(link, place.as_ref(), Some(&lost)).await?;
                probe(link, list, true).await
            }
            probed => probed,
        }
    }

    /// Hands over every session that has opened.
    pub fn take_sessions(&self) -> Vec<KeptSession> {
        let places = self.by_owner.lock();
        places.iter().filter_map(|(_, place)| place.try_lock().ok()?.take()).collect()
    }

    /// True if the server was heard from just now.
    async fn enter(
        &self,
        link: &mut Link<'_>,
        place: Option<&Place>,
        lost: Option<&Session>,
    ) -> Result<bool, Trouble> {
        let Some(place) = place else { return self.open(link).await };
        let mut kept = place.lock().await;
        let is_fresh = match kept.as_ref().map(|it| &it.session).filter(|kept| Some(*kept) != lost)
        {
            Some(kept) => {
                link.session = kept.clone();
                false
            }
            None => self.open(link).await?,
        };
        let (session, rights) = (link.session.clone(), link.environment.rights.clone());
        (*kept, link.ends_session) = (Some(KeptSession { session, rights }), false);
        Ok(is_fresh)
    }

    async fn open(&self, link: &mut Link<'_>) -> Result<bool, Trouble> {
        if *self.is_modern.lock() == Some(true) {
            link.session = Session::modern();
            return Ok(false);
        }
        self.greet(link).await.map(|_| true)
    }

    /// Returns the server's account of itself.
    async fn greet(&self, link: &mut Link<'_>) -> Result<String, Trouble> {
        let was_modern = self.is_modern.lock().take();
        let discovered = if was_modern == Some(false) { None } else { discover(link).await? };
        let is_modern = discovered.is_some();
        let hello = match discovered {
            Some(hello) => hello,
            None => initialize(link).await?,
        };
        *self.is_modern.lock() = Some(is_modern);
        Ok(hello)
    }
}

/// None from a server of the earlier era.
async fn discover(link: &mut Link<'_>) -> Result<Option<String>, Trouble> {
    link.session = Session::modern();
    let environment = link.environment;
    let is_modern = |hello: &String| {
        parse(hello).is_ok_and(|it: Hello| it.supported_versions.iter().any(|it| it == MODERN))
    };
    match request(link, environment, "server/discover", json!({})).await {
        Ok(reply) => Ok(reply.ok().filter(is_modern)),
        Err(Trouble::Status { .. } | Trouble::Ended) => Ok(None),
        Err(trouble) => Err(trouble),
    }
}

async fn initialize(link: &mut Link<'_>) -> Result<String, Trouble> {
    (link.session, link.ends_session) = (Session::default(), true);
    let (environment, params) = (link.environment, greeting(link.capabilities()));
    let hello = request(link, environment, "initialize", params).await?.map_err(Trouble::error)?;
    let version = parse(&hello).ok().and_then(|it: Hello| it.protocol_version);
    let version = version.filter(|it| it.starts_with("20") && it.as_str() < MODERN);
    link.session.version = version.and_then(|it| it.try_into().ok());
    if link.session.version.is_none() {
        return Err(Trouble::nonsense(&hello));
    }
    notify(link, "notifications/initialized").await?;
    Ok(hello)
}

async fn probe(
    link: &mut Link<'_>,
    list: Option<&str>,
    is_fresh: bool,
) -> Result<Listing, Trouble> {
    let environment = link.environment;
    if list.is_none() && !is_fresh && link.session.id.is_some() {
        // Any reply shows that the session lives.
        request(link, environment, "ping", json!({})).await?.ok();
    }
    let capabilities = Map::from_iter(list.map(|it| (it.into(), json!({}))));
    let empty = Listing { capabilities, ..Listing::default() };
    empty.fill(link, environment).await?.map_err(Trouble::error)
}
