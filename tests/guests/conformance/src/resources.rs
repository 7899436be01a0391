//! Fixed resources and a template.

use belljar_sdk::{client, completion, json, resource, tool};

use crate::PIXEL;

/// A fixed text.
#[resource(uri = "test://static-text", mime_type = "text/plain")]
fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// One red pixel.
#[resource(uri = "test://static-binary", mime_type = "image/png")]
fn static_binary() -> &'static [u8] {
    PIXEL
}

/// A text to subscribe to.
#[resource(uri = "test://watched-resource", mime_type = "text/plain")]
fn watched_resource() -> &'static str {
    "Call test_update_watched_resource to be told that this changed."
}

/// Tells subscribers that test://watched-resource changed.
#[tool]
fn test_update_watched_resource() {
    client::resource_updated("test://watched-resource");
}

/// A record for any id.
#[resource(uri = "test://template/{id}/data", mime_type = "application/json")]
fn template_data(id: &str) -> String {
    json!({"id": id, "templateTest": true, "data": format!("Data for ID: {id}")}).to_string()
}

/// Suggests 150 ids, which is more than one reply may hold.
#[completion(template = "test://template/{id}/data")]
fn complete_id(id: &str) -> Vec<String> {
    (1..=150).map(|number: u32| number.to_string()).filter(|known| known.starts_with(id)).collect()
}
