//! Every row, by name and set.

mod api;
mod approvals;
mod commands;
mod compile;
mod echo;
mod fetch;
mod heavy;
mod history;
mod limits;
mod npm;
mod overload;
mod past;
mod remote;
mod start;
mod store;
mod tenfold;
mod wide;

use anyhow::Result;

use crate::lab::Lab;
use crate::row::Row;

type Named = (&'static str, fn(&Lab) -> Result<Vec<Row>>);

/// Each function gives a row, or several.
macro_rules! named {
    ($($name:literal => $build:path,)*) => {
        &[$(($name, |lab| $build(lab).map(Into::into)),)*]
    };
}

const HEADLINE: &[Named] = named! {
    "stdio" => echo::stdio,
    "latency" => echo::latency,
    "fetch" => fetch::json,
    "http" => echo::http,
    "sessions" => echo::sessions,
    "large" => echo::large,
    "clients" => echo::clients,
    "python" => echo::python,
    "javascript" => echo::javascript,
    "api-call" => api::call,
    "remote" => remote::call,
    "npm-ten" => npm::ten,
    "edit" => compile::edit,
    "bytes" => heavy::bytes,
    "runbooks" => heavy::runbooks,
    "upstream" => fetch::upstream,
    "cores" => heavy::cores,
    "tracing" => echo::tracing,
    "history" => history::cost,
    "million" => history::million,
    "approvals" => fetch::approvals,
    "hundred" => start::hundred,
    "python-start" => start::python,
    "first-list" => compile::first_list,
    "api" => api::github,
    "npm-add" => npm::add,
    "npm-start" => npm::start,
    "npm-calls" => npm::calls,
    "idle" => limits::idle,
    "fairness" => limits::fairness,
    "timeout" => limits::timeout,
    "overload" => overload::open_loop,
};

const WIDE: &[Named] = named! {
    "pipes" => wide::pipes,
    "sockets" => wide::sockets,
    "modern" => wide::modern,
    "http-modern" => wide::http_modern,
    "http-legacy" => wide::http_legacy,
    "token" => wide::token,
    "jwt" => wide::jwt,
    "nested" => wide::nested,
    "nested-sdk" => wide::nested_sdk,
    "numbers" => wide::numbers,
    "unicode" => wide::unicode,
    "image" => wide::image,
    "spans" => wide::spans,
    "lines" => wide::lines,
    "tools" => wide::tools,
    "npm-sizes" => npm::sizes,
    "api-sizes" => api::responses,
    "descriptions" => api::descriptions,
    "remote-sizes" => remote::sizes,
    "served" => wide::served,
    "store-values" => store::values,
    "store-keys" => store::keys,
    "approve" => approvals::by_client,
    "operator" => approvals::by_operator,
    "recordings" => past::recordings,
    "calls" => past::lists,
    "traces" => past::traces,
    "call" => commands::call,
    "list" => commands::list,
    "inspect" => commands::inspect,
    "add" => commands::add,
    "compile" => commands::compile,
    "grant" => commands::grant,
    "import" => remote::import,
};

const SETS: [(&str, &[Named]); 2] = [("headline", HEADLINE), ("wide", WIDE)];

pub fn names() -> impl Iterator<Item = &'static str> {
    SETS.into_iter().flat_map(|(set, rows)| [set].into_iter().chain(rows.iter().map(|row| row.0)))
}

/// The rows that are named, or in a named set.
pub fn select(names: &[String]) -> impl Iterator<Item = Named> {
    SETS.into_iter().flat_map(move |(set, rows)| {
        rows.iter().copied().filter(move |row| names.iter().any(|it| it == set || it == row.0))
    })
}
