//! Stopping in good order, so that telemetry is flushed.

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Cancelled by the first of these signals.
pub fn on_signals(kinds: &[SignalKind]) -> CancellationToken {
    let stop = CancellationToken::new();
    for kind in kinds {
        let (mut signals, stop) = (signal(*kind).expect("it can be handled"), stop.clone());
        tokio::spawn(async move { signals.recv().await.inspect(|()| stop.cancel()) });
    }
    stop
}
