//! Prompts and their completion.

use belljar_sdk::{Content, Message, completion, prompt};

use crate::PIXEL;

/// A prompt with no blanks.
#[prompt]
fn test_simple_prompt() -> &'static str {
    "This is a simple prompt for testing."
}

/// A prompt that repeats its two arguments.
#[prompt]
fn test_prompt_with_arguments(
    /// The first text.
    arg1: &str,
    /// The second text.
    arg2: &str,
) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

#[completion(prompt = "test_prompt_with_arguments")]
fn complete_arg1(arg1: &str) -> Vec<String> {
    let words = ["paris", "park", "party", "test", "testing"];
    words.into_iter().filter(|word| word.starts_with(arg1)).map(String::from).collect()
}

/// A prompt that includes a resource.
#[prompt]
#[expect(non_snake_case, reason = "the suite names the argument")]
fn test_prompt_with_embedded_resource(
    /// The address to give the resource.
    resourceUri: &str,
) -> Vec<Message> {
    let text = "Embedded resource content for testing.";
    vec![
        Message::user(Content::embedded(resourceUri, "text/plain", text)),
        Message::user("Please process the embedded resource above."),
    ]
}

/// A prompt that includes an image.
#[prompt]
fn test_prompt_with_image() -> Vec<Message> {
    vec![
        Message::user(Content::image(PIXEL, "image/png")),
        Message::user("Please analyze the image above."),
    ]
}
