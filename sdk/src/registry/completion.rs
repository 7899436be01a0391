//! `#[completion]` functions.

use super::texts::Texts;
use super::{find, run};
use crate::bindings::{Component, completion, types};
use crate::error::Result;

#[derive(PartialEq)]
pub enum Target<'a> {
    Prompt(&'a str),
    Template(&'a str),
}

pub struct Completion {
    pub target: Target<'static>,
    pub argument: &'static str,
    pub complete: fn(&Texts) -> Result<Vec<String>>,
}

inventory::collect!(Completion);

impl completion::Guest for Component {
    fn complete(
        target: completion::Target,
        argument: String,
        typed: String,
        mut filled: Vec<(String, String)>,
    ) -> Result<Vec<String>, types::Error> {
        let target = match &target {
            completion::Target::Prompt(name) => Target::Prompt(name),
            completion::Target::Template(pattern) => Target::Template(pattern),
        };
        let Ok(completion) = find(|it: &Completion| it.target == target && it.argument == argument)
        else {
            return Ok(Vec::new());
        };
        // First, so that it hides an older value of the same argument.
        filled.insert(0, (argument, typed));
        run(|| (completion.complete)(&Texts(filled)))
    }
}
