//! How an API says that it is authenticated. The manifest supplies it; no argument does.

use http::HeaderName;

use super::site::short;
use crate::document::{Document, Node};
use crate::operation::Place;

const MAX_SCHEMES: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Credential {
    /// Also for OAuth and OpenID Connect, whose tokens are sent this way.
    Bearer,
    Basic,
    Header(String),
    Query(String),
    Cookie(String),
}

impl Credential {
    pub(super) fn is_at(&self, place: Place, name: &str) -> bool {
        match (self, place) {
            (Self::Header(own), Place::Header) => own.eq_ignore_ascii_case(name),
            (Self::Query(own), Place::Query) | (Self::Cookie(own), Place::Cookie) => own == name,
            _ => false,
        }
    }
}

pub fn credentials(document: &Document) -> Vec<Credential> {
    let root = &document.root;
    let schemes = root["components"]["securitySchemes"].members();
    let mut found = Vec::new();
    for (_, scheme) in schemes.chain(root["securityDefinitions"].members()).take(MAX_SCHEMES) {
        let credential = document.follow(scheme).ok().and_then(credential);
        found.extend(credential.filter(|credential| !found.contains(credential)));
    }
    found
}

fn credential(scheme: &Node) -> Option<Credential> {
    let is_basic = scheme["scheme"].text().is_some_and(|it| it.eq_ignore_ascii_case("basic"));
    match scheme["type"].text()? {
        "basic" => Some(Credential::Basic),
        "http" if is_basic => Some(Credential::Basic),
        "http" | "oauth2" | "openIdConnect" => Some(Credential::Bearer),
        "apiKey" => {
            // The name goes into a manifest, so it must be a plain token.
            let name = short(&scheme["name"]).filter(|name| HeaderName::try_from(*name).is_ok())?;
            match scheme["in"].text()? {
                "header" => Some(Credential::Header(name.into())),
                "query" => Some(Credential::Query(name.into())),
                "cookie" => Some(Credential::Cookie(name.into())),
                _ => None,
            }
        }
        _ => None,
    }
}
