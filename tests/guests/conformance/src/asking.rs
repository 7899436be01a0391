//! Questions for the client. The same code serves clients of every revision.

use belljar_sdk::client::{self, Elicited, InputKind, Question};
use belljar_sdk::{Error, Json, Result, json, prompt, tool};

const CAPITAL: &str = "What is the capital of France?";
const NAME: &str = "What is your name?";

/// Asks the user's name, and greets them.
#[tool]
fn test_input_required_result_elicitation() -> Result<String> {
    Ok(format!("Hello, {}!", ask_text("user_name", NAME, "name")?))
}

/// Reports progress, then asks the user's name.
#[tool]
fn test_streaming_elicitation() -> Result<String> {
    client::progress(0.0, Some(1.0), Some("Asking"));
    test_input_required_result_elicitation()
}

/// Asks the client's model a question.
#[tool]
fn test_input_required_result_sampling() -> Result<String> {
    client::sample("capital_question", CAPITAL, 100)
}

/// Asks the client's model, whether or not the client has one.
#[tool]
fn test_missing_capability() -> Result<String> {
    test_input_required_result_sampling()
}

/// Lists the client's folders.
#[tool]
fn test_input_required_result_list_roots() -> Result<String> {
    let uris: Vec<_> = client::roots("client_roots")?.into_iter().map(|root| root.uri).collect();
    Ok(format!("Roots: {}", uris.join(", ")))
}

/// Asks for a confirmation, and sends state with the question.
#[tool]
fn test_input_required_result_request_state() -> Result<String> {
    let reply = client::elicit("confirm", "Please confirm", form("ok", "boolean"))?;
    Ok(format!("state-ok: {}", report(reply)))
}

/// Asks for a confirmation. The host must refuse the answer if the state was changed.
#[tool]
fn test_input_required_result_tampered_state() -> Result<String> {
    test_input_required_result_request_state()
}

/// Asks the user, the model and the client in one round.
#[tool]
fn test_input_required_result_multiple_inputs() -> Result<String> {
    let answers = client::ask([
        Question::elicit("user_name", NAME, form("name", "string")),
        Question::sample("greeting", "Generate a greeting", 50),
        Question::roots("client_roots"),
    ])?;
    let name = accepted_text(answers[0].elicited()?, "name")?;
    Ok(format!("{} {name} has {} root(s).", answers[1].sampled()?, answers[2].roots()?.len()))
}

/// Asks two questions, one after the other.
#[tool]
fn test_input_required_result_multi_round() -> Result<String> {
    let name = ask_text("step1", "Step 1: What is your name?", "name")?;
    let color = ask_text("step2", "Step 2: What is your favorite color?", "color")?;
    Ok(format!("{name} likes {color}."))
}

/// Asks only what the client can answer.
#[tool]
fn test_input_required_result_capabilities() -> Result<String> {
    let questions = [
        (InputKind::Elicitation, Question::elicit("user_name", NAME, form("name", "string"))),
        (InputKind::Sampling, Question::sample("capital_question", CAPITAL, 100)),
        (InputKind::Roots, Question::roots("client_roots")),
    ];
    let askable = questions.into_iter().filter(|(kind, _)| client::can_ask(*kind));
    let answers = client::ask(askable.map(|(_, question)| question))?;
    Ok(format!("Got {} answer(s).", answers.len()))
}

/// A prompt that asks the user for its context.
#[prompt]
fn test_input_required_result_prompt() -> Result<String> {
    let context = ask_text("user_context", "What context should the prompt use?", "context")?;
    Ok(format!("Answer in this context: {context}"))
}

/// Passes a prompt to the client's model.
#[tool]
fn test_sampling(
    /// What to ask the model.
    prompt: &str,
) -> Result<String> {
    Ok(format!("LLM response: {}", client::sample("reply", prompt, 100)?))
}

/// Asks the user for a name and an address.
#[tool]
fn test_elicitation(
    /// What to show the user.
    message: &str,
) -> Result<String> {
    let schema = json!({
        "type": "object",
        "properties": {
            "username": {"type": "string", "description": "Your name"},
            "email": {"type": "string", "description": "Your email address"},
        },
        "required": ["username", "email"],
    });
    Ok(format!("User response: {}", report(client::elicit("user", message, schema)?)))
}

/// Shows a form in which each type of field has a default.
#[tool]
fn test_elicitation_sep1034_defaults() -> Result<String> {
    let statuses = ["active", "inactive", "pending"];
    show_form(json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": statuses, "default": "active"},
        "verified": {"type": "boolean", "default": true},
    }))
}

/// Shows a form with each of the five ways to offer a choice.
#[tool]
fn test_elicitation_sep1330_enums() -> Result<String> {
    let untitled = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = json!([
        {"const": "value1", "title": "First"},
        {"const": "value2", "title": "Second"},
        {"const": "value3", "title": "Third"},
    ]);
    show_form(json!({
        "untitledSingle": untitled,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {
            "type": "string",
            "enum": ["opt1", "opt2", "opt3"],
            "enumNames": ["One", "Two", "Three"],
        },
        "untitledMulti": {"type": "array", "items": untitled},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }))
}

fn show_form(fields: Json) -> Result<String> {
    let schema = json!({"type": "object", "properties": fields});
    let reply = client::elicit("form", "Please fill this in", schema)?;
    Ok(format!("Elicitation completed: {}", report(reply)))
}

/// A form with one required field.
fn form(field: &str, kind: &str) -> Json {
    json!({"type": "object", "properties": {field: {"type": kind}}, "required": [field]})
}

fn ask_text(key: &str, message: &str, field: &str) -> Result<String> {
    accepted_text(client::elicit(key, message, form(field, "string"))?, field)
}

fn accepted_text(reply: Elicited, field: &str) -> Result<String> {
    let Elicited::Accept(values) = reply else {
        return Err(Error::new("Declined", format!("the user gave no {field}")));
    };
    let missing = || Error::invalid_arguments(format!("{field}: expected text"));
    values[field].as_str().map(String::from).ok_or_else(missing)
}

fn report(reply: Elicited) -> String {
    match reply {
        Elicited::Accept(values) => format!("action=accept, content={values}"),
        Elicited::Decline => "action=decline".into(),
        Elicited::Cancel => "action=cancel".into(),
    }
}
