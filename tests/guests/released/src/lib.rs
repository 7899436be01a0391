//! Uses each interface of `belljar:tool@0.1.0`. The copy in `wit/` is frozen: never edit it.

#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "wit-bindgen generates it")]

use belljar::tool::client;
use belljar::tool::tracing::{self, Level, Span, SpanKind, Status};
use belljar::tool::types::{Body, Content, Error, InputKind, ResourceContents, ResourceInfo};
use exports::belljar::tool::{completion, prompts, resources, tools};

wit_bindgen::generate!({ world: "server" });

const NOTE: &str = "released://note";

struct Released;
export!(Released);

impl tools::Guest for Released {
    fn describe() -> Vec<tools::ToolInfo> {
        let annotations = tools::Annotations {
            read_only: Some(true),
            destructive: None,
            idempotent: None,
            open_world: None,
        };
        let tool = |name: &str| tools::ToolInfo {
            name: name.into(),
            title: None,
            description: "A tool of the first release.".into(),
            input_schema: "{}".into(),
            output_schema: None,
            annotations,
        };
        vec![tool("greet"), tool("lost")]
    }

    fn call(name: String, _: String) -> Result<tools::Output, Error> {
        if name == "lost" {
            return Err(Error::NotFound);
        }
        let span = Span::start("greeting", SpanKind::Internal, Some(&Span::new("outer")));
        span.set_attributes(&[]);
        span.add_event("began", &[]);
        span.add_link(&tracing::current_context(), &[]);
        span.set_status(&Status::Ok);
        tracing::log(Level::Info, &span.context().span_id, &[]);
        span.end();
        client::progress(1.0, None, None);
        client::notify(Level::Debug, "greeting");
        client::resource_updated(NOTE);
        let known = (
            client::can_ask(InputKind::Roots),
            client::answer("a"),
            client::state(),
            tracing::baggage(),
        );
        Ok(tools::Output {
            content: vec![Content::Text(format!("hello {known:?}"))],
            structured: None,
        })
    }
}

impl resources::Guest for Released {
    fn describe() -> resources::Listing {
        let note = ResourceInfo {
            uri: NOTE.into(),
            name: "note".into(),
            title: None,
            description: None,
            mime_type: None,
        };
        resources::Listing { resources: vec![note], templates: Vec::new() }
    }

    fn read(
        uri: String,
        _: Option<String>,
        _: Vec<(String, String)>,
    ) -> Result<Vec<ResourceContents>, Error> {
        Ok(vec![ResourceContents { uri, mime_type: None, body: Body::Text("a note".into()) }])
    }
}

impl prompts::Guest for Released {
    fn describe() -> Vec<prompts::PromptInfo> {
        vec![prompts::PromptInfo {
            name: "ask".into(),
            title: None,
            description: "A prompt.".into(),
            arguments: Vec::new(),
        }]
    }

    fn get(name: String, _: Vec<(String, String)>) -> Result<Vec<prompts::Message>, Error> {
        Ok(vec![prompts::Message { role: prompts::Role::User, content: Content::Text(name) }])
    }
}

impl completion::Guest for Released {
    fn complete(
        _: completion::Target,
        _: String,
        typed: String,
        _: Vec<(String, String)>,
    ) -> Result<Vec<String>, Error> {
        Ok(vec![typed + "!"])
    }
}
