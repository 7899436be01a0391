//! A failed model call, and when to try it again.

use std::fmt;
use std::time::{Duration, SystemTime};

use http::HeaderMap;

use crate::conversation::Usage;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// Somebody on call will not wait longer than this for a rate limit to lift.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Failure {
    /// An HTTP status, or a word from a fixed list.
    pub error_type: String,
    pub message: String,
    pub transient: bool,
    pub retry_after: Option<Duration>,
    /// Whether the request was too long for the model's context.
    pub overflow: bool,
    /// What the provider counted before it failed.
    pub usage: Usage,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    pub fn new(error_type: impl Into<String>, message: impl Into<String>) -> Self {
        let (error_type, message) = (error_type.into(), message.into());
        Self {
            error_type,
            message,
            transient: false,
            retry_after: None,
            overflow: false,
            usage: Usage::default(),
        }
    }

    /// How long to wait after this many earlier failures; `None` if waiting will not help.
    pub fn wait(&self, attempt: u32) -> Option<Duration> {
        let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(attempt));
        let jittered = backoff.min(LONGEST_BACKOFF).mul_f64(1.0 - fastrand::f64() / 4.0);
        let wait = self.retry_after.unwrap_or(jittered);
        (self.transient && wait <= LONGEST_WAIT).then_some(wait)
    }
}

/// Reads `retry-after-ms`, or `retry-after` as seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str, per_second: f64| {
        Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    number("retry-after-ms", 1e3).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(text("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &'static str, value: &str) -> Option<Duration> {
        retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
    }

    #[test]
    fn retry_after_is_seconds_milliseconds_or_a_date() {
        assert_eq!(read("retry-after", "2"), Some(Duration::from_secs(2)));
        assert_eq!(read("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(read("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(7200));
        assert!(read("retry-after", &later).unwrap() > Duration::from_secs(3600));
        for nonsense in ["-1", "NaN", "soon"] {
            assert_eq!(read("retry-after", nonsense), None);
        }
    }

    #[test]
    fn backoff_doubles_up_to_a_limit_unless_the_server_names_a_wait() {
        let mut failure = Failure { transient: true, ..Failure::new("529", "") };
        for (attempt, most) in [(0, 0.5), (1, 1.0), (2, 2.0), (99, 8.0)] {
            assert!((0.75 * most..=most).contains(&failure.wait(attempt).unwrap().as_secs_f64()));
        }
        failure.retry_after = Some(LONGEST_WAIT);
        assert_eq!(failure.wait(0), Some(LONGEST_WAIT));
        failure.retry_after = Some(LONGEST_WAIT * 2);
        assert_eq!(failure.wait(0), None);
    }
}
