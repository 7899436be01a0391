//! How a tool call ended, in words for the model and a type for telemetry.

use belljar_telemetry::names;
use rmcp::ServiceError;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::report::Status;

const MAX_ERROR_TYPE: usize = 32;
const NO_RIGHT: &str = "this agent may not make that call.";

pub struct Outcome {
    pub text: String,
    pub status: Status,
    pub error_type: Option<String>,
    /// Whether the run cannot go on.
    pub fatal: bool,
}

impl Outcome {
    pub fn ok(text: String) -> Self {
        Self { text, status: Status::Ok, error_type: None, fatal: false }
    }

    pub fn error(error_type: &str, text: String) -> Self {
        Self { text, status: Status::Error, error_type: Some(error_type.into()), fatal: false }
    }

    pub fn refused(error_type: &str, text: String) -> Self {
        Self { status: Status::Refused, ..Self::error(error_type, text) }
    }

    pub fn fatal(error_type: &str, text: String) -> Self {
        Self { fatal: true, ..Self::error(error_type, text) }
    }

    pub(super) fn of_result(result: &CallToolResult) -> Self {
        let blocks: Vec<_> = result.content.iter().map(describe).collect();
        let mut text = blocks.join("\n");
        if text.trim().is_empty() {
            text = result
                .structured_content
                .as_ref()
                .map_or("(no output)".into(), |it| it.to_string());
        }
        if result.is_error != Some(true) {
            return Self::ok(text);
        }
        // It becomes a metric's label, so it has to look like one.
        let is_label = |text: &&str| {
            (1..=MAX_ERROR_TYPE).contains(&text.len())
                && text.chars().all(|c| c.is_ascii_lowercase() || c == '_')
        };
        let stated =
            result.meta.as_ref().and_then(|meta| meta.get(names::meta::ERROR_TYPE)?.as_str());
        Self::error(stated.filter(is_label).unwrap_or("tool_error"), text)
    }

    /// A server that answers with a status is still there.
    fn answered(status: u16, advice: &str) -> Self {
        Self::error(&status.to_string(), format!("The server answered {status}; {advice}"))
    }

    pub(super) fn of_error(server: &str, error: ServiceError) -> Self {
        let lost = |why: String| {
            Self::fatal("connection_error", format!("the MCP server {server} went away ({why})"))
        };
        match error {
            ServiceError::McpError(error) => {
                Self::error(&error.code.0.to_string(), error.message.into())
            }
            ServiceError::TransportClosed => lost("it closed the connection".into()),
            ServiceError::TransportSend(failure) => {
                match failure.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
                    Some(StreamableHttpError::HttpStatus(busy)) => {
                        Self::answered(busy.status, "try again later.")
                    }
                    Some(StreamableHttpError::AuthRequired(_)) => Self::answered(401, NO_RIGHT),
                    Some(StreamableHttpError::InsufficientScope(_)) => {
                        Self::answered(403, NO_RIGHT)
                    }
                    Some(StreamableHttpError::UnexpectedServerResponse(said)) => {
                        let status = said.strip_prefix("HTTP ").and_then(|it| it.get(..3));
                        let error_type = status.unwrap_or("_OTHER");
                        Self::error(error_type, format!("The server answered {said}"))
                    }
                    Some(
                        error @ (StreamableHttpError::UnexpectedContentType(_)
                        | StreamableHttpError::Deserialize(_)),
                    ) => Self::error("_OTHER", format!("The server sent no result: {error}")),
                    Some(error @ StreamableHttpError::ResponseBodyTooLarge { .. }) => {
                        Self::error("output_limit", error.to_string())
                    }
                    _ => lost(failure.error.to_string()),
                }
            }
            ServiceError::ResponseTooLarge { max_line_length } => Self::error(
                "output_limit",
                format!("The result is over {max_line_length} bytes. Ask for less."),
            ),
            other => Self::error("_OTHER", other.to_string()),
        }
    }

    pub fn clip(&mut self, chars: usize) {
        if let Some((end, _)) = self.text.char_indices().nth(chars) {
            let all = self.text.chars().count();
            self.text.truncate(end);
            self.text += &format!(
                "\n[Clipped: these are the first {chars} of {all} characters. Ask for less.]"
            );
        }
    }
}

fn describe(block: &ContentBlock) -> String {
    let left_out = |what: &str| format!("[{what} left out: this agent reads only text]");
    match block {
        ContentBlock::Text(block) => block.text.clone(),
        ContentBlock::Image(image) => left_out(&image.mime_type),
        ContentBlock::Audio(audio) => left_out(&audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[{}]({})", link.name, link.uri),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("{uri}:\n{text}"),
            _ => left_out("a binary resource"),
        },
        _ => left_out("a block"),
    }
}
