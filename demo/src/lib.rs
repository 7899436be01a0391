//! The demo: a pretend shop for the tools to query, and the scenarios that are played on it.

pub mod scenario;
pub mod shop;
