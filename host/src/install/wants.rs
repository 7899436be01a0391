//! What a component's imports could be used for, and the manifest lines that would allow it.

use serde::Serialize;

#[derive(Serialize)]
pub struct Want {
    pub capability: &'static str,
    pub remedy: &'static str,
    #[serde(skip)]
    imports: &'static [&'static str],
    #[serde(skip)]
    example: &'static str,
}

static WANTS: [Want; 6] = [
    Want {
        capability: "client",
        remedy: "asks the client only what `ask` lists",
        imports: &["belljar:tool/client"],
        // First, because a key after a table would belong to that table.
        example: r#"
## What it may ask of the client.
# ask = ["elicitation"]
"#,
    },
    Want {
        capability: "environment",
        remedy: "sees only what [env] sets",
        imports: &["wasi:cli/environment", "wasi:config/"],
        example: r#"
## The variables that it sees.
# [env]
# UNITS = "metric"
"#,
    },
    Want {
        capability: "files",
        remedy: "sees only what [[mount]] shares",
        imports: &["wasi:filesystem/"],
        example: r#"
## A folder that it sees. The host's path starts at this file's folder.
# [[mount]]
# host = "../data"
# guest = "/data"
# write = false
"#,
    },
    Want {
        capability: "http",
        remedy: "reaches only what [[http]] allows",
        imports: &["wasi:http/outgoing-handler"],
        example: r#"
## Where it may send requests. The host adds the headers, so the tool never holds the token.
# [[http]]
# allow = "https://api.example.com/v1/"
# methods = ["GET"]
# headers = { Authorization = "Bearer ${API_TOKEN}" }
"#,
    },
    Want {
        capability: "store",
        remedy: "keeps data only with [store]",
        imports: &["wasi:keyvalue/"],
        example: r#"
## Keys and values of its own, which last between calls and updates.
# [store]
# size = "16MiB"
"#,
    },
    Want {
        capability: "sockets",
        remedy: "is always refused",
        imports: &["wasi:sockets/"],
        example: "",
    },
];

const LIMITS: &str = r#"
## Its limits, if the host's do not suit.
# [limits]
# timeout = "30s"
# memory = "256MiB"
"#;

pub fn of(imports: &[String]) -> Vec<&'static Want> {
    let imported = |prefix: &&str| imports.iter().any(|name| name.starts_with(prefix));
    WANTS.iter().filter(|want| want.imports.iter().any(imported)).collect()
}

/// A manifest that pins the component and, as it stands, grants nothing.
pub fn starter_manifest(pin: &str, wants: &[&Want]) -> String {
    let examples: String = wants.iter().map(|want| want.example).collect();
    format!("{pin}\n{examples}{LIMITS}")
}
