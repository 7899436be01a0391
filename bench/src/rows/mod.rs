//! Every row, by name and set.

mod api;
mod commands;
mod history;
mod limits;
mod npm;
mod overload;
mod speed;
mod start;
mod wide;

use anyhow::Result;

use crate::lab::Lab;
use crate::row::Row;

type Named = (&'static str, fn(&Lab) -> Result<Row>);

const HEADLINE: &[Named] = &[
    ("stdio", speed::stdio),
    ("node", speed::node),
    ("latency", speed::latency),
    ("http", speed::http),
    ("large", speed::large),
    ("upstream", speed::upstream),
    ("cores", speed::cores),
    ("hundred", start::hundred),
    ("languages", speed::languages),
    ("tracing", speed::tracing),
    ("idle", limits::idle),
    ("fairness", limits::fairness),
    ("timeout", limits::timeout),
    ("overload", overload::open_loop),
    ("history", history::cost),
    ("million", history::million),
    ("approvals", speed::approvals),
    ("python-start", start::python),
    ("api", api::github),
    ("npm-add", npm::add),
    ("npm-start", npm::start),
    ("npm-calls", npm::calls),
];

const WIDE: &[Named] = &[
    ("pipes", wide::pipes),
    ("sockets", wide::sockets),
    ("modern", wide::modern),
    ("http-modern", wide::http_modern),
    ("http-legacy", wide::http_legacy),
    ("token", wide::token),
    ("jwt", wide::jwt),
    ("nested", wide::nested),
    ("nested-sdk", wide::nested_sdk),
    ("numbers", wide::numbers),
    ("unicode", wide::unicode),
    ("image", wide::image),
    ("spans", wide::spans),
    ("lines", wide::lines),
    ("tools", wide::tools),
    ("call", commands::call),
    ("list", commands::list),
    ("inspect", commands::inspect),
    ("add", commands::add),
    ("compile", commands::compile),
];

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
