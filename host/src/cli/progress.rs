//! Showing that a long step is alive.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Quick work shows nothing.
const QUIET: Duration = Duration::from_millis(300);
const FRAME: Duration = Duration::from_millis(100);

/// Awaits `work`, with a spinner if stderr is a terminal.
pub async fn while_working<T>(message: &str, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    if let Ok(done) = tokio::time::timeout(QUIET, &mut work).await {
        return done;
    }
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("it is valid");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(message.to_owned());
    spinner.enable_steady_tick(FRAME);
    let done = work.await;
    spinner.finish_and_clear();
    done
}
