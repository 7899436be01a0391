//! An operation's parameters: which of them a caller gives, and how each is written.

use std::collections::HashSet;

use http::HeaderName;

use super::Credential;
use super::path::Template;
use super::schema::{Object, TooLarge, Writer};
use super::site::{Site, short};
use crate::document::Node;
use crate::operation::{Place, Style};
use crate::{clipped, essence, is_json};

const MAX_PARAMETERS: usize = 1000;
const STEPS_PER_PARAMETER: usize = 256;
/// They route, frame or authenticate a request, so no argument sets them, declared or not.
const RESERVED_HEADERS: &str = "accept accept-encoding authorization connection content-encoding \
    content-length content-type cookie expect forwarded host keep-alive proxy-authorization \
    proxy-connection te trailer transfer-encoding upgrade x-forwarded-host x-forwarded-prefix";

pub struct Declared<'a> {
    pub name: &'a str,
    pub place: Place,
    pub style: Style,
    pub required: bool,
    node: &'a Node,
}

impl<'a> Declared<'a> {
    fn new(name: &'a str, place: Place, node: &'a Node) -> Self {
        let by_default =
            Style::Joined { by: ',', explode: matches!(place, Place::Query | Place::Cookie) };
        let style = match node["content"].members().next() {
            Some((media_type, _)) if is_json(&essence(&clipped(media_type, 200))) => Style::Json,
            _ => style(node, place).unwrap_or(by_default),
        };
        let required = place == Place::Path || node["required"].is_true();
        Self { name, place, style, required, node }
    }

    /// Whether the description says that its value may be several segments of the path.
    pub fn takes_slashes(&self) -> bool {
        bare(self.name) != self.name
            || self.node["allowReserved"].is_true()
            || self.node["x-multi-segment"].is_true()
    }

    pub fn schema(&self, writer: &mut Writer) -> Result<Object, TooLarge> {
        let content = self.node["content"].members().next();
        let holder = content.map_or(self.node, |(_, media)| media);
        // Swagger writes a schema's keywords on the parameter itself.
        let schema = if holder["schema"].is_given() { &holder["schema"] } else { self.node };
        let mut written = writer.argument(schema, self.node["description"].prose())?;
        if !self.node.is_given() {
            written.insert("type".into(), ["string", "integer"].as_slice().into());
        }
        Ok(written)
    }
}

/// The style that a parameter or a form's field states, in either version's words.
pub fn style(node: &Node, place: Place) -> Option<Style> {
    let joined = |by, explode| Some(Style::Joined { by, explode });
    if node["type"].text() == Some("array") {
        return match node["collectionFormat"].text() {
            Some("multi") => joined(',', true),
            Some("ssv") => joined(' ', false),
            Some("tsv") => joined('\t', false),
            Some("pipes") => joined('|', false),
            _ => joined(',', false),
        };
    }
    let explode = node["explode"].is_true();
    match (node["style"].text(), place) {
        (Some("label"), Place::Path) => Some(Style::Label { explode }),
        (Some("matrix"), Place::Path) => Some(Style::Matrix { explode }),
        (Some("deepObject"), Place::Query) => Some(Style::DeepObject),
        (Some("spaceDelimited"), _) => joined(' ', explode),
        (Some("pipeDelimited"), _) => joined('|', explode),
        (Some("simple"), _) => joined(',', explode),
        (Some("form"), _) => joined(',', node["explode"].flag().unwrap_or(true)),
        _ => joined(',', node["explode"].flag()?),
    }
}

/// The operation's own, then those of its path that it does not override.
pub fn of<'a>(site: &Site<'a>) -> Result<Vec<&'a Node>, String> {
    let (own, shared) = (site.node()["parameters"].items(), site.item["parameters"].items());
    if own.len() + shared.len() > MAX_PARAMETERS {
        return Err(format!("it is over the limit of {MAX_PARAMETERS} parameters"));
    }
    site.document.spend((own.len() + shared.len()) * STEPS_PER_PARAMETER);
    let followed = own.iter().chain(shared).map(|node| site.document.follow(node));
    let mut all: Vec<_> = followed.collect::<Result<_, _>>()?;
    let mut seen = HashSet::new();
    all.retain(|node| seen.insert((short(&node["name"]), short(&node["in"]))));
    Ok(all)
}

/// Those that become arguments, with the path's first.
pub fn arguments<'a>(
    all: &[&'a Node],
    template: &'a Template,
    credentials: &[Credential],
) -> Result<Vec<Declared<'a>>, String> {
    let (mut arguments, mut seen) = (Vec::new(), HashSet::new());
    for variable in template.variables().filter(|variable| seen.insert(*variable)) {
        let declares = |node: &&Node| {
            let name = node["name"].text().map(bare);
            node["in"].text() == Some("path") && name == Some(bare(variable))
        };
        let node = all.iter().copied().find(declares).unwrap_or(&Node::Null);
        arguments.push(Declared::new(variable, Place::Path, node));
    }
    for node in all {
        let Some(name) = short(&node["name"]) else { continue };
        let place = match node["in"].text() {
            Some("query") => Place::Query,
            Some("header") => Place::Header,
            Some("cookie") => Place::Cookie,
            _ => continue,
        };
        let is_header = place == Place::Header;
        let reserved =
            is_header && RESERVED_HEADERS.split(' ').any(|it| it.eq_ignore_ascii_case(name));
        if reserved || credentials.iter().any(|credential| credential.is_at(place, name)) {
            continue;
        }
        let parameter = Declared::new(name, place, node);
        if !is_header || HeaderName::try_from(name).is_ok() {
            arguments.push(parameter);
        } else if parameter.required {
            return Err(format!("it requires the header {name:?}, which is no header's name"));
        }
    }
    Ok(arguments)
}

/// Without the marks of `{+path}` and `{path*}`.
fn bare(name: &str) -> &str {
    name.trim_matches(['+', '*'])
}
