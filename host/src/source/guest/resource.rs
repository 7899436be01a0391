//! A guest's resources, and the patterns of their addresses.

use belljar_schema::SchemaBudget;
use percent_encoding::percent_decode_str;
use regex::{Regex, RegexBuilder};
use rmcp::model::ResourceTemplate;
use wasmtime::Store;
use wasmtime::component::Instance;

use super::{Guest, content};
use crate::sandbox::bindings::{resources, types};
use crate::sandbox::{State, Work};
use crate::source::{Answer, Fault};

const MAX_PATTERN_BYTES: usize = 2048;
const MAX_COMPILED_BYTES: usize = 256 << 10;
/// What a byte of a URI template compiles to, roughly.
const BYTES_PER_TEMPLATE_BYTE: usize = 256;

pub(super) fn template(info: types::ResourceInfo) -> ResourceTemplate {
    let resource = content::resource(info);
    let mut template = ResourceTemplate::new(resource.uri, resource.name);
    template.title = resource.title;
    template.description = resource.description;
    template.mime_type = resource.mime_type;
    template
}

/// A URI template in which `{name}` is one path segment and `{+name}` is any text.
pub struct Pattern {
    written: String,
    names: Vec<String>,
    regex: Regex,
}

impl Pattern {
    pub fn new(written: &str, budget: &mut SchemaBudget) -> Result<Self, String> {
        budget.spend_pattern(written.len() * BYTES_PER_TEMPLATE_BYTE)?;
        if written.len() > MAX_PATTERN_BYTES {
            return Err(format!("its template is over the limit of {MAX_PATTERN_BYTES} bytes"));
        }
        let mut pieces = written.split('{');
        let mut source = regex::escape(pieces.next().unwrap_or_default());
        let mut names = Vec::new();
        for piece in pieces {
            let (variable, literal) = piece.split_once('}').ok_or("its template lacks a `}`")?;
            let (name, group) =
                variable.strip_prefix('+').map_or((variable, "([^/?#]+)"), |it| (it, "(.+)"));
            if !name.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
                return Err(format!("templates take {{name}} and {{+name}}, not {{{variable}}}"));
            }
            names.push(name.to_owned());
            source += &(group.to_owned() + &regex::escape(literal));
        }
        let regex =
            RegexBuilder::new(&format!("^{source}$")).size_limit(MAX_COMPILED_BYTES).build();
        let regex = regex.map_err(|_| "its template has too many variables")?;
        Ok(Self { written: written.into(), names, regex })
    }

    pub fn matches(&self, uri: &str) -> bool {
        self.regex.is_match(uri)
    }

    fn variables(&self, uri: &str) -> Vec<(String, String)> {
        let Some(captures) = self.regex.captures(uri) else { return Vec::new() };
        let values = captures.iter().skip(1).flatten();
        let values = values.map(|it| percent_decode_str(it.as_str()).decode_utf8_lossy().into());
        self.names.iter().cloned().zip(values).collect()
    }
}

pub struct ReadResource {
    exports: Option<resources::GuestIndices>,
    uri: String,
    template: Option<String>,
    variables: Vec<(String, String)>,
}

impl ReadResource {
    pub fn new(guest: &Guest, uri: String, pattern: Option<&Pattern>) -> Self {
        Self {
            exports: guest.exports.resources.clone(),
            template: pattern.map(|pattern| pattern.written.clone()),
            variables: pattern.map(|pattern| pattern.variables(&uri)).unwrap_or_default(),
            uri,
        }
    }
}

impl Work for ReadResource {
    type Output = Result<Answer, Fault>;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Self::Output> {
        let Self { exports, uri, template, variables } = self;
        let Some(exports) = exports else { return Ok(Err(Fault::NotFound)) };
        let resources = exports.load(&mut *store, &instance)?;
        let read = resources.call_read(store, &uri, template.as_deref(), &variables).await?;
        Ok(read
            .map(|all| Answer::Resource(all.into_iter().map(content::contents).collect()))
            .map_err(Fault::from))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_variable_stops_at_a_slash_and_values_are_decoded() {
        let pattern =
            Pattern::new("notes://{team}/a.b/{+path}", &mut SchemaBudget::default()).unwrap();
        let variables = pattern.variables("notes://on%20call/a.b/x/y");
        assert_eq!(variables, [("team".into(), "on call".into()), ("path".into(), "x/y".into())]);
        assert!(!pattern.matches("notes://a/b/a.b/x") && !pattern.matches("notes://a/aXb/x"));
    }
}
