//! The tools that the benchmark calls. Each answer holds `text`, which tells the calls apart.

use std::time::Duration;

use belljar_sdk::{Content, Result, http, span, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Names this build. The soak rewrites the digits in the file, to see its replacements serve.
#[tool]
fn build(text: &str) -> String {
    format!("{text} build-00000000")
}

/// Runs a random number generator for a number of steps.
#[tool]
fn compute(text: &str, steps: u64) -> String {
    let state = (0..steps).fold(1_u64, |mut state, _| {
        state ^= state << 13;
        state ^= state >> 7;
        state ^ (state << 17)
    });
    format!("{text} {state}")
}

/// Returns the body of `url`, with `text` as its last segment.
#[tool]
fn fetch(text: &str, url: &str) -> Result<String> {
    Ok(http::get(url).segment(text).send()?.error_for_status()?.text().into_owned())
}

/// Posts `body` to `url`, with `text` as its last segment, and returns the response's.
#[tool]
fn post(text: &str, url: &str, body: &str) -> Result<String> {
    Ok(http::post(url).segment(text).body(body).send()?.error_for_status()?.text().into_owned())
}

#[derive(Deserialize)]
struct Users {
    path: String,
    users: Vec<User>,
}

#[derive(Deserialize)]
struct User {
    active: bool,
}

/// Fetches a list of users as JSON, and counts the active ones.
#[tool]
fn status(text: &str, url: &str) -> Result<String> {
    let Users { path, users } = http::get(url).segment(text).send()?.error_for_status()?.json()?;
    Ok(format!("{path}: {} active", users.iter().filter(|user| user.active).count()))
}

/// Spins for ever.
#[tool]
fn spin(text: &str) {
    loop {
        std::hint::black_box(text);
    }
}

/// Sleeps for an hour.
#[tool]
fn sleep(text: String) -> String {
    std::thread::sleep(Duration::from_secs(3600));
    text
}

/// Sleeps for a while.
#[tool]
fn wait(text: String, milliseconds: u64) -> String {
    std::thread::sleep(Duration::from_millis(milliseconds));
    text
}

/// Panics.
#[tool]
fn trap(text: &str) {
    panic!("{text}");
}

/// Opens and ends spans.
#[tool]
fn spans(text: String, count: u32) -> String {
    for index in 0..count {
        span("step").set("index", index);
    }
    text
}

/// Prints lines.
#[tool]
fn print(text: String, count: u32) -> String {
    for index in 0..count {
        println!("finished step {index}");
    }
    text
}

/// Returns an image block of zeros.
#[tool]
fn image(text: String, bytes: usize) -> Vec<Content> {
    vec![Content::text(text), Content::image(vec![0; bytes], "image/png")]
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Item {
    sku: String,
    count: u32,
    tags: Vec<String>,
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Order {
    customer: String,
    items: Vec<Item>,
}

#[derive(JsonSchema, Serialize)]
struct Orders {
    text: String,
    orders: Vec<Order>,
}

/// Returns its arguments.
#[tool]
fn orders(text: String, orders: Vec<Order>) -> Orders {
    Orders { text, orders }
}
