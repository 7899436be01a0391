//! Tools from an OpenAPI description.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::echo::RATE;
use super::tenfold::{self, each_interface};
use crate::folder::Folder;
use crate::lab::Lab;
use crate::line::Target::{AtMost, RatioAtLeast};
use crate::measure::{listing, rate};
use crate::mock::USERS;
use crate::peers::fastmcp;
use crate::process::unbuilt;
use crate::row::Row;
use crate::work::Work;

const GITHUB: &str = ".peers/bench/api.github.com.json";
/// Belljar's first page of the list has as many. It comes only once all 1,234 have loaded.
const TOOLS_AT_LEAST: usize = 1000;
const DESCRIPTION: &str = "users.json";

/// Its tools are only listed.
pub fn github(lab: &Lab) -> Result<Row> {
    let folder = lab.folder()?.configure("github", "openapi = \"github.json\"")?;
    std::fs::copy(GITHUB, folder.path().join("github.json"))
        .with_context(|| unbuilt(GITHUB.as_ref()))?;
    let run = |server| listing(vec![server], TOOLS_AT_LEAST, |it| it.process.peak_memory());
    let metrics = [("ms to first list", AtMost(500.0)), ("peak MiB", AtMost(100.0))];
    Ok(Row::new("GitHub's description, 1,234 operations", &metrics)
        .subject("Belljar", run(lab.serve(&folder)))
        .reference("FastMCP", run(fastmcp(lab, GITHUB)))
        .rounds(3))
}

/// Describes the mock's users as the operation `list0`, with more like it.
fn description(operations: usize) -> String {
    let path = |number| {
        let id = format!("list{number}");
        let parameters = json!([
            {"name": "text", "in": "path", "required": true, "schema": {"type": "string"}},
            {"name": "records", "in": "query", "schema": {"type": "integer", "minimum": 0}},
            {"name": "order", "in": "query", "schema": {"$ref": "#/components/schemas/Order"}},
        ]);
        let get = json!({
            "operationId": id,
            "summary": format!("Lists the users of group {number}."),
            "parameters": parameters,
            "responses": {"200": {"description": "The users"}},
        });
        (format!("{USERS}/{number}/{{text}}"), json!({"get": get}))
    };
    let description = json!({
        "openapi": "3.1.0",
        "info": {"title": "Users", "version": "1"},
        "paths": (0..operations).map(path).collect::<Value>(),
        "components": {"schemas": {"Order": {"type": "string", "enum": ["name", "visits"]}}},
    });
    description.to_string()
}

fn served(lab: &Lab, operations: usize) -> Result<Folder> {
    let url = lab.mock.url("");
    let manifest =
        format!("openapi = '{DESCRIPTION}'\nbase_url = '{url}'\n[[http]]\nallow = '{url}/'\n");
    let folder = lab.folder()?.configure("users", &manifest)?;
    folder.write(DESCRIPTION, &description(operations))?;
    Ok(folder)
}

fn list_users() -> Work {
    Work::new("users_list0").recording(1, 0)
}

pub fn call(lab: &Lab) -> Result<Row> {
    let folder = served(lab, 1)?;
    let theirs = fastmcp(lab, folder.path().join(DESCRIPTION));
    Ok(Row::new("An OpenAPI tool, 32 in flight", &[(RATE, RatioAtLeast(10.0))])
        .subject("Belljar", rate(lab, lab.serve(&folder), list_users(), 32))
        .reference("FastMCP", rate(lab, theirs, Work::new("list0"), 32)))
}

pub fn responses(lab: &Lab) -> Result<Vec<Row>> {
    let folder = served(lab, 1)?;
    let work = |records| list_users().with("records", records);
    let mut rows = each_interface(lab, "An OpenAPI call", &folder, (20, "records"), work)?;
    let large = |title, work: &dyn Fn(usize) -> Work| {
        tenfold::calls(lab, title, lab.serve(&folder), 1, (1000, "records"), work)
    };
    rows.push(large("An OpenAPI call with `select`", &|it| {
        work(it).with("select", json!(".path"))
    })?);
    rows.push(large("An OpenAPI result's outline", &|it| work(it).holding("too_large"))?);
    Ok(rows)
}

pub fn descriptions(lab: &Lab) -> Result<Vec<Row>> {
    let usual = (500, "operations");
    let list = tenfold::command(lab, "belljar list, of an API", usual, |count| {
        let list = lab.belljar().arg("list").arg(served(lab, count)?.path());
        Ok(move || list.time_printing(&format!("users_list{}", count - 1)))
    });
    let add = tenfold::command(lab, "belljar add openapi:", usual, |count| {
        let folders = lab.folder()?;
        let source =
            format!("openapi:{}", folders.write(DESCRIPTION, &description(count))?.display());
        let add = lab.belljar().args(["add", &source, "--base-url", &lab.mock.url(""), "--dir"]);
        Ok(move || folders.afresh(|folder| add.clone().arg(folder).time_printing("users")))
    });
    Ok(vec![list?, add?])
}
