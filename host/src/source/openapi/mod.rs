//! A REST API, whose operations are tools. No foreign code runs: the host makes each request.

mod call;
mod narrowing;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use belljar_openapi::{Api, BaseUrl, Budget, Operation};
use http::Method;
use rmcp::model::{Tool, ToolAnnotations};

use self::call::ApiCall;
pub use self::narrowing::{NARROW_COMMAND, narrow_standard_input};
use super::{Description, Invocation, Offered, OwnTool, Request, Skipped, Source};
use crate::config::{FilePath, Text};

/// What a manifest says of its API.
#[derive(Clone, PartialEq)]
pub struct ApiSettings {
    pub description: FilePath,
    pub base_url: Option<Text>,
    pub slashes_in: Vec<String>,
    pub budget: Budget,
}

pub struct ApiSource {
    description: Description,
    operations: Vec<Operation>,
    base_url: Option<BaseUrl>,
    budget: Budget,
}

impl ApiSource {
    pub fn load(bytes: &[u8], digest: String, settings: &ApiSettings) -> Result<Arc<dyn Source>> {
        let base_url = settings.base_url.as_ref().map(|url| url.as_str().parse()).transpose();
        let base_url = base_url.map_err(|why| anyhow!("its `base_url` is refused: {why}"))?;
        let mut api =
            Api::read(bytes).map_err(|why| anyhow!("its description is refused: {why}"))?;
        let is_chosen = |name: &str| settings.slashes_in.iter().any(|it| it == name || it == "*");
        api.operations.iter_mut().for_each(|operation| operation.allow_slashes(is_chosen));
        let description = describe(&api, digest);
        Ok(Arc::new(Self {
            description,
            operations: api.operations,
            base_url,
            budget: settings.budget,
        }))
    }
}

pub fn describe(api: &Api, digest: String) -> Description {
    let tools = api.operations.iter().map(|it| OwnTool { listing: listing(it), interface: None });
    let skipped =
        api.skipped.iter().map(|it| Skipped { name: it.name.clone(), reason: it.reason.clone() });
    Description {
        digest,
        tools: tools.collect(),
        skipped: skipped.collect(),
        ..Description::default()
    }
}

fn listing(operation: &Operation) -> Tool {
    let Operation { name, description, method, schema, .. } = operation;
    let mut listing = Tool::new(name.clone(), description.clone(), schema.clone());
    let idempotent = [Method::PUT, Method::DELETE].contains(method).then_some(true);
    listing.annotations =
        Some(ToolAnnotations::from_raw(None, Some(method.is_safe()), None, idempotent, None));
    listing
}

impl Source for ApiSource {
    fn describe(&self) -> &Description {
        &self.description
    }

    fn prepare(&self, offered: Offered, request: Request) -> Result<Box<dyn Invocation>, String> {
        let (Offered::Tool(index), Request::CallTool { arguments, .. }) = (offered, request) else {
            return Err("an API has only tools".into());
        };
        let (operation, mut arguments) = (&self.operations[index], arguments.into());
        operation.check(&mut arguments)?;
        let request = self
            .base_url
            .as_ref()
            .map(|base| operation.request(base, &arguments, &self.operations));
        let select = arguments[belljar_openapi::SELECT].as_str().map(str::trim);
        Ok(Box::new(ApiCall {
            request: request.transpose()?,
            select: select.filter(|it| !it.is_empty()).map(String::from),
            budget: self.budget,
        }))
    }
}
