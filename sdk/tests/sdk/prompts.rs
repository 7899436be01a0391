use belljar_sdk::testing::{Target, TestHost};
use belljar_sdk::{Body, Error, Message, Result, completion, prompt, resource};

/// Starts a triage.
#[prompt(title = "Triage")]
fn triage(
    /// What is broken.
    service: &str,
    minutes: Option<u32>,
) -> String {
    format!("Look at the last {} minutes of {service}.", minutes.unwrap_or(15))
}

#[completion(prompt = "triage")]
fn services(service: &str, minutes: Option<u32>) -> Vec<String> {
    vec![format!("{service}-{}", minutes.unwrap_or(0))]
}

/// One note.
#[resource(uri = "notes://{id}", mime_type = "text/plain")]
fn note(id: u32) -> Result<String> {
    if id == 0 { Err(Error::not_found()) } else { Ok(format!("note {id}")) }
}

#[resource(uri = "notes://logo", name = "logo")]
fn picture() -> Vec<u8> {
    vec![1, 2]
}

#[test]
fn a_prompt_lists_and_parses_its_arguments() {
    let host = TestHost::new();
    let arguments = host.prompts().remove(0).arguments;
    assert_eq!(arguments[0].description.as_deref(), Some("What is broken."));
    assert_eq!((arguments[0].required, arguments[1].required), (true, false));

    let get = |minutes| host.prompt("triage", &[("service", "cart"), ("minutes", minutes)]);
    assert_eq!(get("5").unwrap(), [Message::user("Look at the last 5 minutes of cart.")]);
    assert_eq!(get("").unwrap(), [Message::user("Look at the last 15 minutes of cart.")]);
    assert!(get("soon").unwrap_err().message().starts_with("minutes: "));
    assert!(host.prompt("triage", &[]).unwrap_err().is_invalid_arguments());
}

#[test]
fn completion_sees_what_was_typed_and_chosen() {
    let host = TestHost::new();
    let filled = [("service", "old"), ("minutes", "5")];
    let complete =
        |argument| host.complete(Target::Prompt("triage".into()), argument, "ca", &filled);
    assert_eq!(complete("service").unwrap(), ["ca-5"]);
    assert!(complete("minutes").unwrap().is_empty());
}

#[test]
fn resources_are_fixed_or_templates() {
    let host = TestHost::new();
    let listing = host.resources();
    assert_eq!(listing.resources[0].name, "logo");
    assert_eq!(listing.templates[0].description.as_deref(), Some("One note."));

    assert_eq!(host.read("notes://logo", None, &[]).unwrap()[0].body, Body::Binary(vec![1, 2]));
    let read = |id| host.read(&format!("notes://{id}"), Some("notes://{id}"), &[("id", id)]);
    let note = read("7").unwrap().remove(0);
    assert_eq!((note.uri.as_str(), note.mime_type.as_deref()), ("notes://7", Some("text/plain")));
    assert_eq!(note.body, Body::Text("note 7".into()));
    assert_eq!(read("0"), Err(Error::not_found()));
}
