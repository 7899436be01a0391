//! How a client starts one server, and so where it can go.

use serde::Serialize;
use serde_json::Value;

pub type Pairs = Vec<(String, String)>;

const OVER_HTTP: &str = "run it in a container with its Streamable HTTP transport, then: \
    belljar add mcp:http://127.0.0.1:PORT/mcp";
/// Commands that fetch a package from npm and run it.
const RUNNERS: [&[&str]; 7] = [
    &["npx"],
    &["bunx"],
    &["pnpx"],
    &["bun", "x"],
    &["npm", "exec"],
    &["pnpm", "dlx"],
    &["yarn", "dlx"],
];
/// The runners' own flags that make no difference to what is run.
const IDLE_FLAGS: &str =
    "-y --yes -q --quiet -s --silent --prefer-online --prefer-offline --no-install --bun --";

/// In the file's own words, secrets and all.
pub enum Launch {
    Npm { package: String, bin: Option<String>, args: Vec<String>, env: Pairs },
    Remote { url: String, headers: Pairs },
}

/// Why an entry cannot move, and what to do about it.
#[derive(Serialize)]
pub struct Stays {
    pub reason: String,
    pub route: String,
}

fn stays<T>(reason: impl Into<String>, route: impl Into<String>) -> Result<T, Stays> {
    Err(Stays { reason: reason.into(), route: route.into() })
}

impl Launch {
    pub fn of(entry: &Value) -> Result<Self, Stays> {
        if entry["disabled"] == true || entry["enabled"] == false {
            return stays("it is disabled", "enable it, and import the file again");
        }
        if let Some(key) = ["envFile", "headersHelper", "oauth", "auth"]
            .into_iter()
            .find(|it| !entry[it].is_null())
        {
            let route =
                "put what that supplies under `env` or `headers`, and import the file again";
            return stays(format!("its `{key}` is the client's own feature"), route);
        }
        if let Some(url) = entry["url"].as_str().or(entry["serverUrl"].as_str()) {
            return Self::remote(url, entry["type"] == "sse", pairs(&entry["headers"]));
        }
        let Some(command) = entry["command"].as_str() else {
            return stays("it has neither a `command` nor a `url`", "mend it, or remove it");
        };
        let args = entry["args"].as_array().into_iter().flatten().map(text);
        // Cursor takes a whole command line there.
        let line = shlex::split(command)
            .filter(|_| !command.contains('\\') && entry["args"].get(0).is_none());
        let words: Vec<_> =
            line.unwrap_or_else(|| vec![command.into()]).into_iter().chain(args).collect();
        Self::command(&words, pairs(&entry["env"]))
    }

    fn remote(url: &str, is_sse: bool, headers: Pairs) -> Result<Self, Stays> {
        let path = url.split('?').next().unwrap_or_default().trim_end_matches('/');
        if is_sse || path.ends_with("/sse") {
            return stays(
                "it uses the old HTTP+SSE transport",
                "most such servers also serve Streamable HTTP, at /mcp: belljar add mcp:URL",
            );
        }
        Ok(Self::Remote { url: url.into(), headers })
    }

    fn command(words: &[String], env: Pairs) -> Result<Self, Stays> {
        let file =
            words.first().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
        let program = file.trim_end_matches(".cmd").trim_end_matches(".exe");
        let second = words.get(1).map_or("", String::as_str);
        if let Some(runner) = RUNNERS.iter().find(|it| [program, second].starts_with(it)) {
            return Self::npm(&words[runner.len()..], env);
        }
        match program {
            "cmd" if second.eq_ignore_ascii_case("/c") => Self::command(&words[2..], env),
            "belljar" => stays("it is Belljar", "keep it, unless it serves this same folder"),
            "docker" | "podman" => stays(
                "it is a container, and Belljar starts no native program",
                "start it yourself with its Streamable HTTP transport, then: belljar add \
                 mcp:http://127.0.0.1:PORT/mcp",
            ),
            "uvx" | "uv" | "pipx" | "python" | "python3" => {
                stays("it is a Python program, and Belljar starts no native program", OVER_HTTP)
            }
            "node" => stays(
                "it is a script on this machine, which has no pinned package",
                format!("if it is published, belljar add npm:PACKAGE; or else {OVER_HTTP}"),
            ),
            _ => stays("it is a native program, and Belljar starts none", OVER_HTTP),
        }
    }

    fn npm(words: &[String], env: Pairs) -> Result<Self, Stays> {
        let (mut words, mut named) = (words.iter(), None);
        let first = loop {
            let Some(word) = words.next() else {
                return stays("it names no package", "mend it, or remove it");
            };
            let (flag, value) = word.split_once('=').unzip();
            match flag.unwrap_or(word) {
                "-p" | "--package" if named.is_none() => {
                    named = value.or_else(|| words.next().map(String::as_str));
                }
                flag if IDLE_FLAGS.split(' ').any(|it| it == flag) => {}
                flag if flag.starts_with('-') => {
                    let route = "put npm's settings in .npmrc, then: belljar add npm:PACKAGE";
                    return stays(format!("it gives npm the option `{flag}`"), route);
                }
                _ => break word.as_str(),
            }
        };
        let package = named.unwrap_or(first);
        if package.contains(':') || package.contains('/') && !package.starts_with('@') {
            let reason = "its package comes from a path, a URL or git, and so cannot be pinned";
            return stays(reason, format!("publish it to a registry; or else {OVER_HTTP}"));
        }
        let args: Vec<_> = words.skip_while(|it| *it == "--").cloned().collect();
        if package.split('@').next() == Some("mcp-remote") {
            return Self::bridged(&args, &env);
        }
        Ok(Self::Npm { package: package.into(), bin: named.map(|_| first.into()), args, env })
    }

    /// `mcp-remote` only carries a client's stdio to a URL, as Belljar does itself.
    fn bridged(args: &[String], env: &Pairs) -> Result<Self, Stays> {
        let Some(url) = args.iter().find(|it| it.starts_with("http")) else {
            return stays("it gives mcp-remote no URL", "mend it, or remove it");
        };
        let filled = |text: &str| {
            env.iter().fold(text.trim().to_owned(), |text, (name, value)| {
                text.replace(&format!("${{{name}}}"), value)
            })
        };
        let given = args.windows(2).filter(|pair| pair[0] == "--header");
        let headers = given.filter_map(|pair| pair[1].split_once(':'));
        let headers = headers.map(|(name, value)| (name.trim().into(), filled(value)));
        Self::remote(url, args.iter().any(|it| it == "sse-only"), headers.collect())
    }
}

fn pairs(object: &Value) -> Pairs {
    let members = object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    members.map(|(name, value)| (name.clone(), text(value))).collect()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
