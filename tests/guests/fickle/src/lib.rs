//! A tool whose result depends on HTTP, clocks and randomness.

#![cfg(target_arch = "wasm32")]

use std::time::{Duration, Instant, SystemTime};

use belljar_sdk::{Json, Result, http, json, tool};
use wasip2::random::random::get_random_u64;

/// A test makes an upgrade by changing the last byte in the built file.
static EDITION: &[u8] = b"fickle edition 0";

/// Posts a random number to `url`, and returns the answer with the time.
#[tool]
fn roll(url: &str, patience_ms: Option<u64>) -> Result<Json> {
    let (started, number) = (Instant::now(), get_random_u64());
    let key = std::env::var("KEY").unwrap_or_default();
    let mut request = http::post(url).query("key", &key).json(&json!({"number": number}));
    match std::hint::black_box(EDITION).last() {
        Some(b'1') => drop(http::get(url).segment("planted").send()),
        Some(b'2') => request = request.header("x-planted", "yes"),
        Some(b'3') => request = request.body("planted"),
        Some(b'4') => return Ok(json!({"mended": true})),
        _ => {}
    }
    let response = request.timeout(Duration::from_millis(patience_ms.unwrap_or(60_000))).send()?;
    Ok(json!({
        "answer": String::from_utf8_lossy(&response.body),
        "now": SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string(),
        "took": started.elapsed().as_nanos().to_string(),
        "number": get_random_u64(),
    }))
}
