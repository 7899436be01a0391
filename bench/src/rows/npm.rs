//! Published npm servers, in the sandbox and under Node.

use std::path::{Path, PathBuf, absolute};
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use super::tenfold::each_interface;
use crate::folder::Folder;
use crate::lab::Lab;
use crate::line::Target::{self, AtMost, RatioAtMost};
use crate::measure::{call_time, listing};
use crate::mock::{USER, USERS};
use crate::row::Row;
use crate::server::Server;
use crate::stats::millis;
use crate::work::Work;

/// Its name here, its package, its number of tools, and the variables that it needs to start.
struct Package(&'static str, &'static str, usize, &'static [&'static str]);

const NOTION: Package = Package("notion", "@notionhq/notion-mcp-server@2.5.2", 24, &[]);
#[rustfmt::skip]
const TEN: [Package; 10] = [
    NOTION,
    Package("context7", "@upstash/context7-mcp@4.7.1", 2, &[]),
    Package("everything", "@modelcontextprotocol/server-everything@2026.8.31", 13, &[]),
    Package("github", "@modelcontextprotocol/server-github@2025.4.8", 26, &[]),
    Package("hubspot", "@hubspot/mcp-server@0.4.0", 21, &["PRIVATE_APP_ACCESS_TOKEN"]),
    Package("memory", "@modelcontextprotocol/server-memory@2026.8.31", 9, &[]),
    Package("perplexity", "@perplexity-ai/mcp-server@1.2.1", 4, &["PERPLEXITY_API_KEY"]),
    Package("slack", "@modelcontextprotocol/server-slack@2025.4.25", 8, &["SLACK_BOT_TOKEN", "SLACK_TEAM_ID"]),
    Package("tavily", "tavily-mcp@0.2.22", 5, &["TAVILY_API_KEY"]),
    Package("thinking", "@modelcontextprotocol/server-sequential-thinking@2026.8.31", 1, &[]),
];

impl Package {
    fn adding(&self, lab: &Lab, folder: &Folder) -> Server {
        lab.command("add", folder).args([&format!("npm:{}", self.1), "--name", self.0])
    }

    /// Copies it into `folder`, from one that lasts between runs. `more` ends its `[env]`.
    fn install(&self, lab: &Lab, folder: &Folder, more: &str) -> Result<()> {
        let Self(name, package, _, variables) = self;
        let set: String = variables.iter().map(|it| format!("{it} = 'unused'\n")).collect();
        let manifest = format!("source = 'npm:{package}'\n[env]\n{set}");
        let lasting = Folder::at(lab.caches.join("npm").join(package))?;
        if lasting.component(name).exists() {
            lab.belljar().arg("sync").arg(lasting.path()).output()?;
        } else {
            lasting.write(&format!("{name}.toml"), &manifest)?;
            self.adding(lab, &lasting).arg("--yes").output()?;
        }
        for file in [format!("{name}.wasm"), format!("{name}.lock")] {
            std::fs::copy(lasting.path().join(&file), folder.path().join(&file))?;
        }
        folder.write(&format!("{name}.toml"), &(manifest + more)).map(drop)
    }

    /// Installed apart, as `npx` would. It gets no network at all, and only its own variables.
    fn under_node(&self, lab: &Lab) -> Result<Server> {
        let Self(_, package, _, variables) = self;
        let prefix = lab.caches.join("node").join(package);
        if !prefix.join("package-lock.json").exists() {
            let install = ["install", "--ignore-scripts", "--no-audit", package, "--prefix"];
            lab.program("npm").args(install).arg(&prefix).output()?;
        }
        let unversioned = package.rsplit_once('@').map_or(*package, |(name, _)| name);
        Ok(lab
            .program("unshare")
            .args(["--map-root-user", "--net", "env", "--ignore-environment"])
            .arg(format!("HOME={}", lab.folder()?.path().display()))
            .args(variables.iter().map(|name| format!("{name}=unused")))
            .arg(absolute(".peers/bin/node")?)
            .arg(program(&prefix.join("node_modules").join(unversioned))?))
    }
}

fn program(package: &Path) -> Result<PathBuf> {
    let about: Value = serde_json::from_slice(&std::fs::read(package.join("package.json"))?)?;
    let first = about["bin"].as_object().and_then(|programs| programs.values().next());
    Ok(package.join(first.unwrap_or(&about["bin"]).as_str().context("it has no program")?))
}

/// The rehearsal downloads the packages and makes the engine.
pub fn add(lab: &Lab) -> Result<Row> {
    let folder = lab.folder()?;
    let command = NOTION.adding(lab, &folder);
    let run = move || {
        std::fs::remove_dir_all(folder.path())?;
        // Other arguments each time, so that no snapshot is found in the cache.
        let unique = format!("--unused={:?}", Instant::now());
        Ok(vec![millis(|| command.clone().args(["--", &unique]).output())? / 1e3])
    };
    let row = Row::new("belljar add npm:", &[("s", AtMost(15.0))]);
    Ok(row.subject("Belljar", run).rehearsed().rounds(2))
}

fn starting(lab: &Lab, title: &str, packages: &[Package], targets: [Target; 2]) -> Result<Row> {
    let folder = lab.folder()?;
    packages.iter().try_for_each(|package| package.install(lab, &folder, ""))?;
    // Taking the snapshots can take longer than the first list waits.
    lab.belljar().arg("list").arg(folder.path()).output()?;
    let nodes = packages.iter().map(|package| package.under_node(lab)).collect::<Result<_>>()?;
    let tools = packages.iter().map(|package| package.2).sum();
    let run = |servers| listing(servers, tools, |it| it.process.proportional_memory());
    Ok(Row::new(title, &[("ms until listed", targets[0]), ("MiB", targets[1])])
        .subject("Belljar", run(vec![lab.serve(&folder)]))
        .reference("Node", run(nodes))
        .rehearsed())
}

pub fn start(lab: &Lab) -> Result<Row> {
    starting(lab, "An npm server, warm start", &[NOTION], [RatioAtMost(0.33), RatioAtMost(1.0)])
}

pub fn ten(lab: &Lab) -> Result<Row> {
    starting(lab, "Ten npm servers, warm start", &TEN, [RatioAtMost(0.2), RatioAtMost(0.5)])
}

/// Notion's server, with the mock as its API.
fn notion(lab: &Lab) -> Result<Folder> {
    let (folder, url) = (lab.folder()?, lab.mock.url(USERS));
    NOTION.install(lab, &folder, &format!("BASE_URL = '{url}'\n[[http]]\nallow = '{url}/'\n"))?;
    lab.belljar().arg("list").arg(folder.path()).output()?;
    Ok(folder)
}

/// The server puts arguments that it does not know into the query.
fn get_users(records: usize) -> Work {
    Work::new("notion_API-get-self").with("records", records).recording(1, 0)
}

pub fn calls(lab: &Lab) -> Result<Row> {
    let server = lab.serve(&notion(lab)?);
    let runs = [1, (1 << 20) / USER.len()].map(|it| call_time(lab, server.clone(), get_users(it)));
    let run = move || runs.iter().map(|run| Ok(run()?[0])).collect();
    let metrics = [("ms, small", AtMost(5.0)), ("ms, 1 MiB of JSON", AtMost(100.0))];
    Ok(Row::new("An npm server's call to its API", &metrics).subject("Belljar", run).rounds(3))
}

pub fn sizes(lab: &Lab) -> Result<Vec<Row>> {
    each_interface(lab, "An npm server's call", &notion(lab)?, (100, "records"), get_users)
}
