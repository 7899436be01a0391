//! One call of an operation: its request, and its response as a result.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use belljar_openapi::{ApiResponse, Budget, Content, Narrowing, add_to_query};
use belljar_telemetry::redact::Redactor;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use http::Request;
use http::response::Parts;
use http_body_util::{BodyExt, Full};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use wasmtime_wasi_http::Error;

use super::narrowing;
use crate::sandbox::{Environment, Reservation};
use crate::source::{Answer, Fault, Invocation};

pub struct ApiCall {
    /// None if the manifest does not say where the API is.
    pub request: Option<Request<Vec<u8>>>,
    pub select: Option<String>,
    pub budget: Budget,
}

impl Invocation for ApiCall {
    fn weight(&self) -> usize {
        self.request.as_ref().map_or(0, |request| request.body().len())
    }

    fn invoke(self: Box<Self>, environment: &Environment) -> BoxFuture<'_, Result<Answer, Fault>> {
        Box::pin(async move { self.run(environment).await.map(Answer::Tool) })
    }
}

impl ApiCall {
    async fn run(self, environment: &Environment) -> Result<CallToolResult, Fault> {
        let Self { request, select, budget } = self;
        let mut request = request.ok_or_else(|| {
            let message =
                "The API has no `base_url` in its manifest. Only the operator can set one.";
            failed("no_base_url", message.into())
        })?;
        if let Some(filter) = &select {
            let refused = |why| {
                Fault::InvalidArguments(format!("`select` is not a jq filter that can run: {why}"))
            };
            narrowing::check(filter).await.map_err(refused)?;
        }
        // An API whose key goes in the query gets the placeholder there, as a tool would put it.
        let mut keys = Vec::new();
        for secret in environment.sandbox.grants.env.values().filter_map(|it| it.send_to()) {
            if let Some(name) = secret.query() {
                add_to_query(&mut request, name, secret.placeholder())
                    .map_err(Fault::InvalidArguments)?;
                keys.push(secret.placeholder().to_owned());
            }
        }
        let is_write = environment.is_write(request.method(), request.uri());
        let mut memory = environment.sandbox.holdings.account.charge(0);
        let uri = format!("response:{}", request.uri().path());
        let (head, body) = exchange(environment, request, &mut memory)
            .await
            .map_err(|it| unanswered(&it, is_write))?;

        // A link to the next page comes back with the placeholder, which is of no use to a model.
        let body = match String::from_utf8(body) {
            Ok(text) if keys.is_empty() => text.into(),
            Ok(text) => Redactor::new(keys).hide_secrets(&text).into_owned().into(),
            Err(binary) => binary.into_bytes(),
        };
        let ApiResponse { content, links } = ApiResponse::new(&head, body, budget);
        let mut blocks = match content {
            Content::Failure(status) => {
                let message = [status].into_iter().chain(links).collect::<Vec<_>>().join("\n");
                return Err(failed(head.status.as_str(), message));
            }
            Content::Notice(words) => vec![ContentBlock::text(words)],
            Content::Text(text) => {
                let texts =
                    narrowed(environment, Narrowing { select, budget, is_write }, text).await?;
                texts.into_iter().map(ContentBlock::text).collect()
            }
            // The output limit's own advice, to ask for less, would not suit a write.
            Content::Image { media_type, bytes }
                if bytes.len() as u64 / 3 * 4 >= environment.sandbox.limits.output.0 =>
            {
                let (status, size) = (head.status, bytes.len());
                vec![ContentBlock::text(format!(
                    "HTTP {status}: {size} bytes of {media_type}, too many to show"
                ))]
            }
            Content::Image { media_type, bytes } => {
                vec![ContentBlock::image(BASE64.encode(bytes), media_type)]
            }
            Content::File { media_type, bytes } => {
                let (mime_type, blob) = (Some(media_type), BASE64.encode(bytes));
                let file =
                    ResourceContents::BlobResourceContents { uri, mime_type, blob, meta: None };
                vec![ContentBlock::resource(file)]
            }
        };
        blocks.extend(links.map(ContentBlock::text));
        Ok(CallToolResult::success(blocks))
    }
}

/// The body counts against the host's memory as it arrives.
async fn exchange(
    environment: &Environment,
    request: Request<Vec<u8>>,
    memory: &mut Reservation,
) -> Result<(Parts, Vec<u8>), Error> {
    let request =
        request.map(|bytes| Full::from(bytes).map_err(|never| match never {}).boxed_unsync());
    let (head, body) = environment.send(request, Default::default()).await?.into_parts();
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        // Twice, since it is copied as text or base64.
        let size = (bytes.len() + chunk.len()) as u64;
        if !memory.grow_to(2 * size, &environment.precedence).await {
            return Err(Error::HttpResponseBodySize(Some(size)));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((head, bytes))
}

/// The text, and a note if a write's filter failed. That is no error, which would invite a repeat.
async fn narrowed(
    environment: &Environment,
    narrowing: Narrowing,
    text: String,
) -> Result<Vec<String>, Fault> {
    let why = match narrowing::run(environment, &narrowing, &text).await {
        Ok(narrowed) => return Ok(vec![narrowed]),
        Err(_) if narrowing.select.is_none() => return Ok(vec![narrowing.size_of(&text)]),
        Err(why) => why,
    };
    if !narrowing.is_write {
        let advice = "Mend it, or leave it out to see the response's shape.";
        return Err(failed("select", format!("`select` failed on the response: {why}. {advice}")));
    }
    let whole = Narrowing { select: None, ..narrowing };
    let text =
        narrowing::run(environment, &whole, &text).await.unwrap_or_else(|_| whole.size_of(&text));
    let note =
        format!("The request succeeded, and must not be repeated. Only `select` failed: {why}.");
    Ok(vec![text, note])
}

fn unanswered(error: &Error, is_write: bool) -> Fault {
    let message = match error {
        // The host adds which rule or person refused it.
        Error::HttpRequestDenied | Error::DestinationIpProhibited => {
            return Fault::Failed { kind: None, message: "The request was not sent.".into() };
        }
        Error::ConnectionRefused
        | Error::DnsError { .. }
        | Error::DestinationUnavailable
        | Error::TlsCertificateError => {
            format!("The API cannot be reached: {error}.")
        }
        _ if is_write => format!(
            "The API gave no whole answer: {error}. It may have carried out the request, so check \
             before you repeat it."
        ),
        _ => format!("The API gave no whole answer: {error}."),
    };
    failed("unanswered", message)
}

fn failed(kind: &str, message: String) -> Fault {
    Fault::Failed { kind: Some(kind.into()), message }
}
