//! Content, notifications and list changes.

use std::thread::sleep;
use std::time::Duration;

use belljar_sdk::{Content, Error, Level, Result, client, http, tool};

use crate::PIXEL;

/// Long enough for each notification to travel while the call still runs.
const PAUSE: Duration = Duration::from_millis(50);

/// Returns one text block.
#[tool(read_only)]
fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Returns one red pixel.
#[tool(read_only)]
fn test_image_content() -> Content {
    Content::image(PIXEL, "image/png")
}

/// Returns a millisecond of silence.
#[tool(read_only)]
fn test_audio_content() -> Content {
    Content::audio(include_bytes!("silence.wav"), "audio/wav")
}

/// Returns a resource, included whole.
#[tool(read_only)]
fn test_embedded_resource() -> Content {
    let text = "This is an embedded resource content.";
    Content::embedded("test://embedded-resource", "text/plain", text)
}

/// Returns a pointer to a resource.
#[tool(read_only)]
fn test_resource_link() -> Content {
    Content::link("test://static-text", "static_text")
}

/// Returns text, an image and a resource together.
#[tool(read_only)]
fn test_multiple_content_types() -> Vec<Content> {
    let json = r#"{"test":"data","value":123}"#;
    vec![
        Content::text("Multiple content types test:"),
        Content::image(PIXEL, "image/png"),
        Content::embedded("test://mixed-content-resource", "application/json", json),
    ]
}

/// Always fails.
#[tool(read_only)]
fn test_error_handling() -> Result<()> {
    Err(Error::new("Intentional", "This tool intentionally returns an error for testing"))
}

/// Reports progress three times.
#[tool(read_only)]
fn test_tool_with_progress() -> &'static str {
    for done in [0.0, 50.0, 100.0] {
        client::progress(done, Some(100.0), None);
        sleep(PAUSE);
    }
    "Reported progress three times."
}

/// Sends the client three log messages.
#[tool(read_only)]
fn test_tool_with_logging() -> &'static str {
    for message in ["Tool execution started", "Tool processing data", "Tool execution completed"] {
        client::log(Level::Info, message);
        sleep(PAUSE);
    }
    "Logged three times."
}

/// Logs an error, which must reach only a client that named a log level.
#[tool(read_only)]
fn test_logging_tool() -> &'static str {
    client::log(Level::Error, "Only for clients that asked");
    "Logged once."
}

/// Makes the list of tools change.
#[tool]
fn test_trigger_tool_change() -> Result<&'static str> {
    ask_harness_to_change("tools")
}

/// Makes the list of prompts change.
#[tool]
fn test_trigger_prompt_change() -> Result<&'static str> {
    ask_harness_to_change("prompts")
}

fn ask_harness_to_change(list: &str) -> Result<&'static str> {
    http::post(std::env::var("HARNESS_URL")?).segment(list).send()?.error_for_status()?;
    Ok("The harness changed the folder.")
}
