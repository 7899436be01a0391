//! Noticing that the token which opened a stream no longer admits it.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use tokio::time::sleep;

use super::{Authenticator, Principal};

/// For what no change of the settings announces: an expiry, or a key that its issuer withdraws.
const RECHECK: Duration = Duration::from_secs(1);

/// A request's token, kept away from all that handles the request.
pub struct Credentials<'a> {
    authenticator: &'a Arc<Authenticator>,
    credentials: HeaderMap,
    pub principal: Arc<Principal>,
}

impl<'a> Credentials<'a> {
    /// Takes the token out of `headers`.
    pub fn new(
        authenticator: &'a Arc<Authenticator>,
        principal: Arc<Principal>,
        headers: &mut HeaderMap,
    ) -> Self {
        let token = headers.remove(AUTHORIZATION).map(|token| (AUTHORIZATION, token));
        Self { authenticator, credentials: token.into_iter().collect(), principal }
    }

    /// Ends when the token would be refused, or would be given other patterns.
    pub fn revoked(self) -> impl Future<Output = ()> + use<> {
        let Self { authenticator, credentials, principal } = self;
        let (authenticator, mut snapshots) =
            (authenticator.clone(), authenticator.host.catalog().changes());
        async move {
            while let Ok(now) = authenticator.callers().identify(&credentials).await
                && now.is_same_as(&principal)
            {
                tokio::select! {
                    Ok(()) = snapshots.changed() => {}
                    () = sleep(RECHECK) => {}
                }
            }
        }
    }
}
