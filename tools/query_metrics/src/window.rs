//! The times that a query asks about.

use belljar_sdk::http::RequestBuilder;
use jiff::Timestamp;

const DEFAULT_STEPS: u64 = 60;
/// Prometheus's own limit.
const MAX_STEPS: f64 = 11_000.0;

/// Times are Unix seconds.
#[derive(Debug, PartialEq)]
pub enum Window {
    /// Without a time, the server's clock decides.
    Instant(Option<f64>),
    Range {
        start: f64,
        end: f64,
        step: f64,
    },
}

impl Window {
    /// The error names the argument that is wrong. Models often send "" for "none".
    pub fn new(
        range: Option<&str>,
        step: Option<&str>,
        time: Option<&str>,
        now: f64,
    ) -> Result<Self, String> {
        let [range, step, time] =
            [range, step, time].map(|text| text.map(str::trim).filter(|text| !text.is_empty()));
        let time = time.filter(|time| *time != "now").map(unix_time).transpose()?;
        let Some(range) = range else {
            return match step {
                Some(_) => Err("step: needs a range too, such as \"30m\"".into()),
                None => Ok(Self::Instant(time)),
            };
        };
        let range = seconds("range", range)?;
        let step = match step {
            Some(step) => seconds("step", step)?,
            None => (range as u64).div_ceil(DEFAULT_STEPS).max(1) as f64,
        };
        if range / step > MAX_STEPS {
            let least = (range / MAX_STEPS).ceil();
            return Err(format!(
                "step: gives over {MAX_STEPS} points; use at least {least}s, or leave it out"
            ));
        }
        let end = time.unwrap_or(now);
        Ok(Self::Range { start: end - range, end, step })
    }

    pub fn request(&self, api: RequestBuilder) -> RequestBuilder {
        match *self {
            Self::Instant(None) => api.segment("query"),
            Self::Instant(Some(time)) => api.segment("query").query("time", time),
            Self::Range { start, end, step } => api
                .segment("query_range")
                .query("start", start)
                .query("end", end)
                .query("step", step),
        }
    }
}

fn seconds(argument: &str, text: &str) -> Result<f64, String> {
    let seconds = upstream::duration(text).map(|duration| duration.as_secs_f64());
    seconds.ok_or_else(|| {
        format!("{argument}: expected a positive duration such as \"30s\", \"15m\" or \"7d\"")
    })
}

fn unix_time(text: &str) -> Result<f64, String> {
    let time = text.parse::<f64>().map_or_else(|_| text.parse().ok(), timestamp);
    time.map(|time: Timestamp| time.as_millisecond() as f64 / 1000.0).ok_or_else(|| {
        "time: expected Unix seconds, or RFC 3339 with a zone, such as \"2026-03-01T09:30:00Z\""
            .into()
    })
}

fn timestamp(seconds: f64) -> Option<Timestamp> {
    Timestamp::from_millisecond((seconds * 1000.0).round() as i64)
        .ok()
        .filter(|_| seconds.is_finite())
}

/// Unix seconds as RFC 3339.
pub fn written(seconds: f64) -> String {
    timestamp(seconds).map_or_else(|| seconds.to_string(), |time| time.to_string())
}
