//! Telling clients that a list or a resource changed, in the way of either era.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, ServerNotification, ToolListChangedNotification,
};
use rmcp::service::SubscriptionContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::{broadcast, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::caller::Caller;
use crate::catalog::{Index, Listed, Snapshot};
use crate::invoke::Host;

/// The changes that one caller may know of.
pub(super) struct Changes {
    host: Arc<Host>,
    caller: Arc<Caller>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    updates: broadcast::Receiver<String>,
    /// None until there is a list to have seen.
    seen: Option<Arc<Snapshot>>,
}

impl Changes {
    pub fn follow(host: Arc<Host>, caller: Arc<Caller>) -> Self {
        let (snapshots, updates) = (host.catalog().changes(), host.updates.subscribe());
        let seen = Some(host.catalog().snapshot()).filter(|snapshot| snapshot.ready);
        Self { host, caller, snapshots, updates, seen }
    }

    /// The earlier revisions: unasked, until the guard is dropped.
    pub fn push_to(
        mut self,
        peer: Peer<RoleServer>,
        subscribed: Arc<Mutex<HashSet<String>>>,
    ) -> DropGuard {
        let ended = CancellationToken::new();
        tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
            loop {
                for notification in self.next().await {
                    let wanted = match &notification {
                        ServerNotification::ResourceUpdatedNotification(update) => {
                            subscribed.lock().contains(&update.params.uri)
                        }
                        _ => true,
                    };
                    if wanted {
                        peer.send_notification(notification).await.ok();
                    }
                }
            }
        }));
        ended.drop_guard()
    }

    /// 2026-07-28: on a stream, whose sink refuses what was not asked for.
    pub async fn stream_to(mut self, subscription: &SubscriptionContext) {
        let draining = self.host.draining.clone();
        let forward = async {
            loop {
                for notification in self.next().await {
                    subscription.sink().send(notification).await.ok();
                }
            }
        };
        tokio::select! {
            () = subscription.cancelled() => {}
            () = draining.cancelled() => {}
            () = forward => {}
        }
    }

    async fn next(&mut self) -> Vec<ServerNotification> {
        let before = match self.seen.clone() {
            Some(seen) => seen,
            None => self.seen.insert(self.host.catalog().first_listed().await).clone(),
        };
        let caller = &*self.caller;
        let now = tokio::select! {
            Ok(()) = self.snapshots.changed() => self.snapshots.borrow_and_update().clone(),
            updated = self.updates.recv() => {
                let visible = |uri: &String| before.resource(uri).is_some_and(|it| it.is_open_to(caller));
                let update = |uri| ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into();
                return updated.into_iter().filter(visible).map(update).collect();
            }
        };
        let resources = differs(&before.resources, &now.resources, caller)
            || differs(&before.templates, &now.templates, caller);
        let notifications = [
            differs(&before.tools, &now.tools, caller)
                .then(|| ToolListChangedNotification::default().into()),
            differs(&before.prompts, &now.prompts, caller)
                .then(|| PromptListChangedNotification::default().into()),
            resources.then(|| ResourceListChangedNotification::default().into()),
        ];
        self.seen = Some(now);
        notifications.into_iter().flatten().collect()
    }
}

/// New bytes count as a change, even under the same listing.
fn differs<L: PartialEq>(
    before: &Index<Listed<L>>,
    now: &Index<Listed<L>>,
    caller: &Caller,
) -> bool {
    let [before, now] = [before, now].map(|index| {
        let visible = index.values().filter(|item| item.is_open_to(caller));
        visible.map(|item| (&item.listing, item.component.digest()))
    });
    !before.eq(now)
}
