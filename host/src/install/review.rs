//! What `belljar inspect` says about a component.

use std::fmt::{self, Formatter};

use belljar_npm::{Hints, Label};
use belljar_telemetry::terminal::{inert, inert_lines};
use bytesize::ByteSize;
use console::style;
use rmcp::model::{Prompt, Tool};
use serde::Serialize;
use serde_json::Value;
use toml_edit::DocumentMut;

use super::npm::StartedServer;
use super::openapi::ApiFile;
use super::outline::outline;
use super::surface::{Hidden, Surface};
use super::wants::{self, Want};
use super::{Access, Stem};
use crate::catalog::{Inspection, Pin};
use crate::source::Skipped;

/// What any npm server can use.
const ENGINE_IMPORTS: [&str; 4] = [
    "belljar:tool/client",
    "wasi:cli/environment",
    "wasi:filesystem/",
    "wasi:http/outgoing-handler",
];

#[derive(Serialize)]
pub struct Review {
    file: String,
    size: u64,
    sha256: String,
    #[serde(flatten)]
    server: Option<Server>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<String>,
    tools: Vec<Tool>,
    prompts: Vec<Prompt>,
    resources: Vec<Value>,
    skipped: Vec<Skipped>,
    imports: Vec<String>,
    wants: Vec<&'static Want>,
    invisible: Vec<Hidden>,
    pub manifest: String,
}

/// What only an npm server has.
#[derive(Serialize)]
struct Server {
    source: String,
    hints: Hints,
    /// Why it lists nothing.
    start_up_error: Option<String>,
}

impl Review {
    pub fn new(file: String, component: Inspection) -> Self {
        let wants = wants::of(&component.imports);
        let pin = format!("## Refuses any other bytes.\nsha256 = \"{}\"", component.digest);
        let invisible = Surface::of(&component).hidden();
        Self {
            file,
            manifest: wants::starter_manifest(&pin, &wants),
            server: None,
            instructions: component.instructions,
            size: component.size,
            sha256: component.digest,
            tools: component.tools,
            prompts: component.prompts,
            resources: component.resources.into_iter().map(|(_, listing)| listing).collect(),
            skipped: component.skipped,
            imports: component.imports,
            wants,
            invisible,
        }
    }

    pub fn of_api(file: String, api: &ApiFile, stem: &Stem) -> anyhow::Result<Self> {
        let found = api.inspect(stem, &Pin::default())?;
        let mut manifest = DocumentMut::new();
        manifest["sha256"] = toml_edit::value(&found.digest);
        api.configure(&mut manifest, stem, None, &Access::default())?;
        let advice =
            "## `belljar add openapi:FILE --base-url URL` writes this, and grants that URL.";
        let (manifest, size) = (format!("{advice}\n{manifest}"), api.file.bytes.len() as u64);
        Ok(Self { manifest, size, ..Self::new(file, found) })
    }

    pub fn of_server(
        file: String,
        Label { source, hints, .. }: Label,
        started: StartedServer,
    ) -> Self {
        let pin = format!("## Its lock pins it.\nsource = {}", toml_edit::value(&source));
        let wants = wants::of(&ENGINE_IMPORTS.map(String::from));
        let start_up_error = started.wanting.map(|it| it.to_string());
        Self {
            server: Some(Server { source, hints, start_up_error }),
            manifest: wants::starter_manifest(&pin, &wants),
            wants,
            ..Self::new(file, started.found)
        }
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}, {}", style(inert(&self.file)).bold(), ByteSize(self.size))?;
        writeln!(f, "sha256 {}", self.sha256)?;
        if let Some(Server { source, hints, start_up_error }) = &self.server {
            writeln!(f, "{}", inert(source))?;
            let lines =
                |all: &[String]| Vec::from_iter(all.iter().map(|it| inert(it).into_owned()));
            section(f, "Start-up", lines(start_up_error.as_slice()).into_iter())?;
            section(f, "Hosts that it mentions", lines(&hints.hosts).into_iter())?;
            section(f, "Variables that it mentions", lines(&hints.variables).into_iter())?;
        }
        let instructions = self.instructions.iter().map(|it| indented(&inert_lines(it), "| "));
        section(f, "Instructions", instructions)?;
        section(f, "Tools", self.tools.iter().map(tool))?;
        let prompts = self.prompts.iter().map(|it| described(&it.name, it.description.as_deref()));
        section(f, "Prompts", prompts)?;
        section(f, "Resources", self.resources.iter().map(resource))?;
        let skipped = self.skipped.iter().map(|it| described(&it.name, Some(&it.reason)));
        section(f, "Skipped", skipped)?;
        section(f, "Imports", self.imports.iter().map(|name| inert(name).into()))?;
        let wants = self.wants.iter().map(|it| format!("{:<12} {}", it.capability, it.remedy));
        section(f, "Could want", wants)?;
        section(f, "Starter manifest", [self.manifest.clone()].into_iter())?;
        section(f, "Warnings", self.invisible.iter().map(|it| style(it).red().to_string()))
    }
}

fn section(f: &mut Formatter, title: &str, entries: impl Iterator<Item = String>) -> fmt::Result {
    let body: String = entries.map(|entry| indented(&entry, "  ")).collect();
    if body.is_empty() { Ok(()) } else { write!(f, "\n{}\n{body}", style(title).bold()) }
}

fn tool(tool: &Tool) -> String {
    let output = tool.output_schema.as_ref().map(|schema| outline("output", schema, 1));
    described(&tool.name, tool.description.as_deref())
        + &outline("input", &tool.input_schema, 1)
        + &output.unwrap_or_default()
}

fn resource(listing: &Value) -> String {
    let address = listing["uri"].as_str().or(listing["uriTemplate"].as_str());
    described(address.unwrap_or_default(), listing["description"].as_str())
}

/// The margin keeps a description from passing for a part of the report.
fn described(name: &str, description: Option<&str>) -> String {
    let description = inert_lines(description.unwrap_or_default());
    format!("{}\n{}", style(inert(name)).cyan(), indented(&description, "  | "))
}

fn indented(text: &str, margin: &str) -> String {
    text.lines().map(|line| format!("{margin}{line}").trim_end().to_owned() + "\n").collect()
}
