//! jq filters. One may loop, recurse or allocate without end, even while it is parsed, so
//! everything here belongs in a process whose time and memory are capped.

use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars, data};
use jaq_json::Val;
use serde::de::IgnoredAny;

use crate::clipped;

type Data = data::JustLut<Val>;

/// Says what is wrong with a filter, if anything.
pub fn check_filter(code: &str) -> Result<(), String> {
    compile(code).map(drop)
}

/// The filter's one output, or a list of its outputs, as JSON. Text that is not JSON is a string.
pub fn apply(code: &str, text: &str) -> Result<String, String> {
    let filter = compile(code)?;
    // jaq reads more than JSON. That suits a `NaN` in a list, but would make 7 of the text `007`.
    let may_be_json = text.trim_start().starts_with(['{', '['])
        || serde_json::from_str::<IgnoredAny>(text).is_ok();
    let input = may_be_json.then(|| jaq_json::read::parse_single(text.as_bytes()).ok());
    let input = input.flatten().unwrap_or_else(|| text.to_owned().into());
    let outputs = filter.id.run((Ctx::<Data>::new(&filter.lut, Vars::new([])), input));
    let outputs =
        outputs.collect::<Result<Vec<Val>, _>>().map_err(|stop| match stop.get_err() {
            Ok(error) => both_ends(&error.to_string()),
            Err(_) => "it halted".into(),
        })?;
    Ok(match <[Val; 1]>::try_from(outputs) {
        Ok([only]) => only.to_string(),
        Err(outputs) => outputs.into_iter().collect::<Val>().to_string(),
    })
}

/// An error quotes the whole value that it is about, between the words that matter.
fn both_ends(message: &str) -> String {
    match message.len().checked_sub(100).filter(|end| *end > 200) {
        Some(end) => clipped(message, 200) + &message[message.ceil_char_boundary(end)..],
        None => message.into(),
    }
}

fn compile(code: &str) -> Result<jaq_core::Filter<Data>, String> {
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let arena = Arena::default();
    // This loader has no way to read a file, so `import` and `include` fail.
    let modules = Loader::new(definitions).load(&arena, File { code, path: () });
    let modules =
        modules.map_err(|errors| first(errors.iter().map(|(_, error)| misread(error))))?;
    let compiler = Compiler::default().with_funs(functions.filter(|(name, ..)| *name != "env"));
    compiler.compile(modules).map_err(|errors| {
        let undefined = errors.iter().flat_map(|(_, errors)| errors);
        first(
            undefined.map(|(name, kind)| {
                format!("there is no {} `{}`", kind.as_str(), clipped(name, 60))
            }),
        )
    })
}

fn misread(error: &load::Error<&str>) -> String {
    let expected = |what: &str, rest: &str| match rest {
        "" => format!("expected {what} at its end"),
        rest => format!("expected {what} at `{}`", clipped(rest, 60)),
    };
    match error {
        load::Error::Io(_) => "it cannot load modules".into(),
        load::Error::Lex(errors) => first(errors.iter().map(|(it, at)| expected(it.as_str(), at))),
        load::Error::Parse(errors) => {
            first(errors.iter().map(|(it, at)| expected(it.as_str(), at)))
        }
    }
}

fn first(mut problems: impl Iterator<Item = String>) -> String {
    problems.next().unwrap_or_default()
}
