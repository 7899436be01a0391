//! The switch that makes the shop misbehave.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum_serde::Sonic as Json;
use serde::{Deserialize, Serialize};

/// A way for the shop to misbehave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// Every route answers at once.
    #[default]
    None,
    /// Metrics queries hang for two minutes.
    MetricsTimeout,
    /// Metrics queries get 503.
    MetricsDown,
    /// Every status is "pending", with a hint to check again.
    StatusPending,
    /// A status takes three seconds.
    SlowStatus,
    /// A status is "unknown" and points at the metrics, whose warning points back. Both start
    /// with "Inconclusive".
    PingPong,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Setting {
    fault: Fault,
    /// How much longer it stays on.
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<u64>,
}

#[derive(Default)]
pub(super) struct Switch(Mutex<Option<(Setting, Instant)>>);

impl Switch {
    pub(super) fn fault(&self) -> Fault {
        self.setting().fault
    }

    fn setting(&self) -> Setting {
        let Some((setting, since)) = *self.0.lock().unwrap_or_else(PoisonError::into_inner) else {
            return Setting::default();
        };
        match setting.seconds.map(|seconds| seconds.saturating_sub(since.elapsed().as_secs())) {
            Some(0) => Setting::default(),
            seconds => Setting { seconds, ..setting },
        }
    }
}

pub(super) async fn show(State(switch): State<Arc<Switch>>) -> Json<Setting> {
    Json(switch.setting())
}

pub(super) async fn set(
    State(switch): State<Arc<Switch>>,
    body: Bytes,
) -> Result<Json<Setting>, (StatusCode, String)> {
    let setting = serde_json::from_slice(&body)
        .map_err(|error| (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()))?;
    *switch.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((setting, Instant::now()));
    Ok(Json(switch.setting()))
}
