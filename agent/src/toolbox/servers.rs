//! Which MCP servers to use: a host to start, a URL, or an `mcpServers` file.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use serde::Deserialize;
use url::Url;

use crate::{secrets, text, variable};

const HOST: &str = "belljar";
const SECRET_WORDS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];

#[derive(Args)]
#[command(next_help_heading = "Tools")]
pub struct ServerArgs {
    /// Start a host that serves this folder [default, with no other server: tools]
    #[arg(long, value_name = "DIR")]
    tools: Option<PathBuf>,
    /// Use the MCP server at this URL; MCP_TOKEN is its bearer token
    #[arg(long)]
    url: Option<String>,
    /// Use every server in this `mcpServers` file
    #[arg(long, value_name = "FILE")]
    servers: Option<PathBuf>,
    /// The host's program [default: belljar, from beside this program]
    #[arg(long, env = "BELLJAR_BIN", value_name = "PATH")]
    belljar_bin: Option<PathBuf>,
    /// The `service.name` of the host that is started
    #[arg(long, value_name = "NAME")]
    host_service: Option<String>,
    /// How long a tool call may take, not counting waits for a person
    #[arg(long, env = "AGENT_TOOL_TIMEOUT", default_value = "1m", value_name = "DURATION")]
    #[arg(value_parser = humantime::parse_duration)]
    tool_timeout: Duration,
}

pub struct Server {
    pub(super) name: String,
    pub(super) address: Address,
    /// What to try if it cannot be reached.
    pub(super) remedy: String,
    pub(super) timeout: Duration,
}

pub(super) enum Address {
    Command { program: PathBuf, args: Vec<OsString>, env: BTreeMap<String, String> },
    Url { url: Url, headers: HashMap<HeaderName, HeaderValue> },
}

/// Other clients keep their own keys in the same file, so unknown ones are passed over.
#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    disabled: bool,
}

impl ServerArgs {
    pub fn servers(&self) -> Result<Vec<Server>> {
        let mut servers = Vec::new();
        if let Some(path) = &self.servers {
            servers = self.read(path).with_context(|| format!("cannot use {}", path.display()))?;
        }
        if let Some(url) = &self.url {
            let url = http_url(url).context("--url is not valid")?;
            let name = format!("{}{}", url.origin().ascii_serialization(), url.path());
            let token = secrets::header(secrets::MCP_TOKEN, "Bearer ")?;
            let headers = token.map(|token| (AUTHORIZATION, token)).into_iter().collect();
            let remedy = "check that it runs, and --url and MCP_TOKEN".into();
            servers.push(self.server(name, Address::Url { url, headers }, remedy));
        }
        if self.tools.is_some() || servers.is_empty() {
            servers.push(self.host(self.tools.as_deref().unwrap_or(Path::new("tools")))?);
        }
        Ok(servers)
    }

    fn server(&self, name: String, address: Address, remedy: String) -> Server {
        Server { name, address, remedy, timeout: self.tool_timeout }
    }

    fn host(&self, folder: &Path) -> Result<Server> {
        let shown = folder.display();
        ensure!(folder.is_dir(), "there is no folder {shown}; give --tools, --url or --servers");
        let program = match &self.belljar_bin {
            Some(program) => program.clone(),
            None => std::env::current_exe()?.with_file_name(HOST),
        };
        let remedy = format!("check that {} runs, or set BELLJAR_BIN", program.display());
        let env = self.host_service.iter().map(|name| ("OTEL_SERVICE_NAME".into(), name.clone()));
        let args = vec!["serve".into(), "--".into(), folder.into()];
        Ok(self.server(HOST.into(), Address::Command { program, args, env: env.collect() }, remedy))
    }

    fn read(&self, path: &Path) -> Result<Vec<Server>> {
        let text = text::decode(&std::fs::read(path)?)?;
        let file: Option<File> = jsonc_parser::parse_to_serde_value(&text, &Default::default())?;
        let file = file.context("it is empty; list servers under `mcpServers`")?;
        let mut servers = Vec::new();
        for (name, entry) in file.servers.into_iter().filter(|(_, entry)| !entry.disabled) {
            let address =
                entry.address().with_context(|| format!("the server {name} is not valid"))?;
            servers.push(self.server(
                name,
                address,
                format!("check its entry in {}", path.display()),
            ));
        }
        ensure!(!servers.is_empty(), "`mcpServers` has no enabled server");
        Ok(servers)
    }
}

impl Entry {
    fn address(self) -> Result<Address> {
        match (self.command, self.url) {
            (Some(program), None) => {
                let args = self.args.iter().map(|arg| Ok(expand(arg)?.into()));
                let env = self.env.into_iter().map(|(name, value)| Ok((name, expand(&value)?)));
                Ok(Address::Command {
                    program: expand(&program)?.into(),
                    args: args.collect::<Result<_>>()?,
                    env: env.collect::<Result<_>>()?,
                })
            }
            (None, Some(url)) => {
                let headers = self.headers.into_iter().map(|(name, value)| {
                    Ok((HeaderName::try_from(name)?, HeaderValue::try_from(expand(&value)?)?))
                });
                Ok(Address::Url {
                    url: http_url(&expand(&url)?)?,
                    headers: headers.collect::<Result<_>>()?,
                })
            }
            _ => bail!("give it either `command` or `url`"),
        }
    }
}

impl Server {
    /// What must never be printed or exported.
    pub fn secrets(&self) -> Vec<String> {
        match &self.address {
            Address::Command { env, .. } => {
                let is_secret =
                    |name: &str| SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word));
                env.iter()
                    .filter(|(name, _)| is_secret(name))
                    .map(|(_, value)| value.clone())
                    .collect()
            }
            Address::Url { url, headers } => {
                let without_scheme =
                    headers.values().filter_map(|it| it.to_str().ok()?.rsplit(' ').next());
                without_scheme.chain(url.password()).chain(url.query()).map(String::from).collect()
            }
        }
    }
}

fn http_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("expected a URL such as http://127.0.0.1:8080/mcp")
}

fn expand(text: &str) -> Result<String> {
    belljar_telemetry::expand::variables(text, variable)
}
