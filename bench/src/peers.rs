//! The servers that Belljar is compared with. Each of the constants has the tool `echo`.

use std::ffi::OsString;

use crate::folder::ACT_ECHO;
use crate::lab::Lab;
use crate::row::Role::{self, Beside, Reference};
use crate::server::Server;

#[derive(Clone, Copy)]
pub struct Peer {
    pub name: &'static str,
    pub role: Role,
    pub server: fn(&Lab) -> Server,
}

pub const NODE_2: Peer =
    Peer { name: "TypeScript SDK 2", role: Reference, server: |lab| node(lab, "2") };
pub const NODE_1: Peer =
    Peer { name: "TypeScript SDK 1", role: Reference, server: |lab| node(lab, "1") };
pub const PYTHON: Peer =
    Peer { name: "Python SDK", role: Reference, server: |lab| python(lab, ["echo"]) };
pub const ACT: Peer = Peer { name: "ACT", role: Reference, server: |lab| act(lab, ACT_ECHO) };
pub const RMCP: Peer = Peer { name: "Native rmcp", role: Beside, server: rmcp };

pub const ALL: &[Peer] = &[NODE_2, NODE_1, ACT, PYTHON, RMCP];
/// Those that speak 2026-07-28.
pub const MODERN: &[Peer] = &[NODE_2, ACT, PYTHON, RMCP];
/// These also have `workload_status`.
pub const NODE: &[Peer] = &[NODE_2, NODE_1];

fn peer(lab: &Lab, program: impl Into<OsString>, http_flags: &'static [&'static str]) -> Server {
    lab.program(program).with_http_flags(http_flags).into_peer()
}

fn node(lab: &Lab, major: &str) -> Server {
    peer(lab, ".peers/bin/node", &["--http"]).args(["tests/bench/server.js", major])
}

pub fn python(lab: &Lab, tools: impl IntoIterator<Item = impl Into<OsString>>) -> Server {
    let python = peer(lab, ".peers/bench/venv/bin/python", &["--http"]);
    python.arg("bench/peers/echo_server.py").args(tools)
}

pub fn act(lab: &Lab, component: impl Into<OsString>) -> Server {
    let act = peer(lab, ".peers/bench/venv/bin/act", &["--http", "-l", "127.0.0.1:0"]);
    act.env("XDG_CACHE_HOME", &lab.caches).args(["run", "--no-audit", "--mcp"]).arg(component)
}

fn rmcp(lab: &Lab) -> Server {
    peer(lab, std::env::current_exe().unwrap_or_default().with_file_name("rmcp-peer"), &["--http"])
}

/// The operations of an OpenAPI description, whose requests go to the mock.
pub fn fastmcp(lab: &Lab, description: impl Into<OsString>) -> Server {
    let python = peer(lab, ".peers/bench/fastmcp/bin/python", &[]);
    let server = python.env("FASTMCP_CHECK_FOR_UPDATES", "off").arg("bench/peers/api_server.py");
    server.arg(description).arg(lab.mock.url(""))
}
