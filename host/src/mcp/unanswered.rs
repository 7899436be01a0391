//! The requests that have been read and not yet answered.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rmcp::model::RequestId;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::delivery::Delivery;

/// With a token if it is not rmcp that would cancel it.
type Waiting = (Arc<Delivery>, Option<CancellationToken>);

#[derive(Default)]
pub struct Unanswered {
    requests: Mutex<HashMap<RequestId, Waiting>>,
    emptied: Notify,
}

impl Unanswered {
    pub fn add(&self, id: RequestId, delivery: Arc<Delivery>, cancel: Option<CancellationToken>) {
        self.requests.lock().insert(id, (delivery, cancel));
    }

    pub fn remove(&self, id: &RequestId) -> Option<Arc<Delivery>> {
        self.take(id).map(|(delivery, _)| delivery)
    }

    /// A cancelled request gets no answer.
    pub fn cancel(&self, id: &RequestId) {
        self.take(id).and_then(|(_, cancel)| cancel).inspect(CancellationToken::cancel);
    }

    pub fn count(&self) -> usize {
        self.requests.lock().len()
    }

    pub fn cancel_all(&self) {
        let requests = self.requests.lock();
        requests.values().filter_map(|(_, cancel)| cancel.as_ref()).for_each(|it| it.cancel());
    }

    fn take(&self, id: &RequestId) -> Option<Waiting> {
        let mut requests = self.requests.lock();
        let request = requests.remove(id);
        if requests.is_empty() {
            self.emptied.notify_waiters();
        }
        request
    }

    pub async fn is_empty(&self) {
        loop {
            let emptied = self.emptied.notified();
            if self.requests.lock().is_empty() {
                return;
            }
            emptied.await;
        }
    }
}
