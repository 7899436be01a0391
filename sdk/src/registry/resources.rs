//! `#[resource]` functions.

use super::texts::Texts;
use super::{find, run, sorted};
use crate::bindings::Component;
use crate::bindings::resources::{Guest, Listing};
use crate::bindings::types::{self, Body, ResourceContents, ResourceInfo};
use crate::error::Result;

pub struct Resource {
    /// A fixed address or a pattern.
    pub uri: &'static str,
    pub describe: fn() -> ResourceInfo,
    pub read: fn(&str, &Texts) -> Result<Vec<ResourceContents>>,
}

inventory::collect!(Resource);

impl Guest for Component {
    fn describe() -> Listing {
        let (templates, resources) = sorted(|resource: &Resource| resource.uri)
            .map(|resource| (resource.describe)())
            .partition(|info| info.uri.contains('{'));
        Listing { resources, templates }
    }

    fn read(
        uri: String,
        template: Option<String>,
        variables: Vec<(String, String)>,
    ) -> Result<Vec<ResourceContents>, types::Error> {
        let listed = template.as_deref().unwrap_or(&uri);
        let resource = find(|resource: &Resource| resource.uri == listed)?;
        run(|| (resource.read)(&uri, &Texts(variables)))
    }
}

#[diagnostic::on_unimplemented(
    message = "a resource returns text, bytes or `Vec<ResourceContents>`"
)]
pub trait IntoContents {
    fn into_contents(self, uri: &str, mime_type: Option<String>) -> Vec<ResourceContents>;
}

impl IntoContents for Vec<ResourceContents> {
    fn into_contents(self, _: &str, _: Option<String>) -> Vec<ResourceContents> {
        self
    }
}

impl<T: Into<Body>> IntoContents for T {
    fn into_contents(self, uri: &str, mime_type: Option<String>) -> Vec<ResourceContents> {
        vec![ResourceContents { uri: uri.to_owned(), mime_type, body: self.into() }]
    }
}
