//! Undoes what some clients do to arguments, which the model that wrote them cannot mend.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::subschemas::{pointer, types};
use super::{MAX_DEPTH, depth, whole};

type Object = Map<String, Value>;

/// Clients add these for their own use: Gemini CLI the first, n8n the second, and Cursor the
/// third, to a tool with no parameters.
const ADDED_BY_CLIENTS: [&str; 3] = ["wait_for_previous", "toolCallId", "random_string"];
/// Subschemas looked at for one call, and their nesting. Past either, values stay as they came.
const MAX_STEPS: usize = 200_000;
const MAX_NESTING: usize = 256;
/// Converted for one call. Parsed, text takes many times the room that it was counted at.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// Makes `arguments` what their writer meant, going by the tool's published input `schema`:
///
/// - a number, boolean, array or object that came as JSON text is converted, where the schema
///   takes that value and not the text;
/// - `null` is left out, for an optional property that does not take it;
/// - a key that a client added is left out, unless the tool declares it.
///
/// Nothing is refused here. The schema is read only for `null` and for text that starts as JSON.
pub fn adapt_arguments(schema: &Object, arguments: &mut Object) {
    if arguments.iter().any(|(key, value)| is_added(key) || is_suspect(value)) {
        Walk { schema: Reader { root: schema, steps: 0, nesting: 0 }, path: Vec::new(), parsed: 0 }
            .members(arguments);
    }
}

fn is_added(key: &str) -> bool {
    ADDED_BY_CLIENTS.contains(&key)
}

fn is_suspect(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => {
            let text = text.trim_ascii();
            matches!(text, "true" | "false")
                || text.starts_with(|it| matches!(it, '[' | '{' | '-' | '0'..='9'))
        }
        Value::Array(items) => items.iter().any(is_suspect),
        Value::Object(members) => members.values().any(is_suspect),
        _ => false,
    }
}

enum Step {
    Key(String),
    Index(usize),
}

/// What is asked about one place in the arguments.
#[derive(Clone, Copy)]
enum Question<'a> {
    /// Whether it may hold this value, going by `type`, `enum` and `const`.
    Takes(&'a Value),
    MayBeAbsent,
    /// Whether no `properties` names it.
    IsUndeclared,
}

struct Walk<'a> {
    schema: Reader<'a>,
    path: Vec<Step>,
    parsed: usize,
}

impl Walk<'_> {
    fn members(&mut self, members: &mut Object) {
        members.retain(|key, value| {
            let added = self.path.is_empty() && is_added(key);
            if !added && !is_suspect(value) {
                return true;
            }
            self.path.push(Step::Key(key.clone()));
            let undeclared = (added || value.is_null()).then(|| self.ask(Question::IsUndeclared));
            let unwanted = match undeclared.flatten() {
                Some(true) => added,
                Some(false) => value.is_null() && self.ask(Question::Takes(value)) == Some(false),
                None => false,
            };
            let dropped = unwanted && self.ask(Question::MayBeAbsent) == Some(true);
            if !dropped {
                self.value(value);
            }
            self.path.pop();
            !dropped
        });
    }

    fn value(&mut self, value: &mut Value) {
        if self.path.len() >= MAX_DEPTH || self.schema.steps > MAX_STEPS {
            return;
        }
        if let Value::String(text) = &*value
            && is_suspect(value)
            && self.parsed + text.len() <= MAX_TEXT_BYTES
            && self.ask(Question::Takes(value)) == Some(false)
            && let Ok(meant) = serde_json::from_str::<Value>(text)
            && depth(&meant) <= MAX_DEPTH
            && self.ask(Question::Takes(&meant)) == Some(true)
        {
            self.parsed += text.len();
            *value = meant;
        }
        match value {
            Value::Object(members) => self.members(members),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if is_suspect(item) {
                        self.path.push(Step::Index(index));
                        self.value(item);
                        self.path.pop();
                    }
                }
            }
            _ => {}
        }
    }

    /// `None` if the schema is too complex to say.
    fn ask(&mut self, question: Question<'_>) -> Option<bool> {
        self.schema.nesting = 0;
        self.schema.answer(self.schema.root, &self.path, question)
    }
}

struct Reader<'a> {
    root: &'a Object,
    steps: usize,
    nesting: usize,
}

impl Reader<'_> {
    /// Answers for the place that `path` leads to, from a value that `schema` describes.
    fn answer(&mut self, schema: &Object, path: &[Step], question: Question<'_>) -> Option<bool> {
        let listed = |keyword| schema.get(keyword).and_then(Value::as_array);
        self.steps += 1 + schema.values().filter_map(Value::as_array).map(Vec::len).sum::<usize>();
        self.nesting += 1;
        if self.steps > MAX_STEPS || self.nesting > MAX_NESTING {
            return None;
        }
        let mut holds = self.own_answer(schema, path, question)?;
        let fragment = schema.get("$ref").and_then(|it| it.as_str()?.strip_prefix('#'));
        let fragment = fragment.map(|it| percent_decode_str(it).decode_utf8_lossy());
        if let Some(referent) = fragment.and_then(|it| pointer(self.root, &it)) {
            holds &= self.answer(referent, path, question)?;
        }
        // Mending puts a root's combinators under an `if` that always holds.
        let always = schema.get("if").and_then(Value::as_object).is_some_and(Map::is_empty);
        let then = schema.get("then").filter(|_| always);
        for each in listed("allOf").into_iter().flatten().chain(then) {
            holds &= self.inner_answer(each, path, question)?;
        }
        for choices in ["anyOf", "oneOf"].into_iter().filter_map(listed) {
            let mut agreeing = 0;
            for choice in choices {
                agreeing += usize::from(self.inner_answer(choice, path, question)?);
            }
            let needed = if matches!(question, Question::IsUndeclared) { choices.len() } else { 1 };
            holds &= agreeing >= needed;
        }
        self.nesting -= 1;
        Some(holds)
    }

    fn inner_answer(&mut self, schema: &Value, path: &[Step], asked: Question<'_>) -> Option<bool> {
        match schema {
            Value::Object(schema) => self.answer(schema, path, asked),
            other => Some(*other != false || !matches!(asked, Question::Takes(_))),
        }
    }

    fn own_answer(&mut self, schema: &Object, path: &[Step], asked: Question<'_>) -> Option<bool> {
        let [step, rest @ ..] = path else {
            return Some(if let Question::Takes(value) = asked {
                takes(schema, value)
            } else {
                true
            });
        };
        let (container, inner) = match step {
            Step::Key(key) => {
                let declared = schema.get("properties").and_then(|all| all.get(key));
                let required = schema.get("required").and_then(Value::as_array);
                match (asked, rest) {
                    (Question::IsUndeclared, []) => return Some(declared.is_none()),
                    (Question::MayBeAbsent, []) if has_type(schema, "object") => {
                        return Some(!required.is_some_and(|all| all.iter().any(|it| it == key)));
                    }
                    _ => {}
                }
                let others = schema.get("additionalProperties");
                (
                    "object",
                    declared.or(others.filter(|_| !schema.contains_key("patternProperties"))),
                )
            }
            Step::Index(index) => {
                let at = |keyword| schema.get(keyword)?.as_array()?.get(*index);
                let others = schema.get("items").filter(|it| !it.is_array());
                ("array", at("prefixItems").or(at("items")).or(others))
            }
        };
        if !has_type(schema, container) {
            return Some(matches!(asked, Question::IsUndeclared));
        }
        inner.map_or(Some(true), |inner| self.inner_answer(inner, rest, asked))
    }
}

fn has_type(schema: &Object, name: &str) -> bool {
    let types = types(schema);
    types.is_empty() || types.contains(&name)
}

fn takes(schema: &Object, value: &Value) -> bool {
    let is = |name| has_type(schema, name);
    let fits = match value {
        Value::Null => is("null"),
        Value::Bool(_) => is("boolean"),
        Value::Number(number) => {
            let integer = !number.is_f64() || number.as_f64().and_then(whole).is_some();
            is("number") || (integer && is("integer"))
        }
        Value::String(_) => is("string"),
        Value::Array(_) => is("array"),
        Value::Object(_) => is("object"),
    };
    fits && schema.get("const").is_none_or(|only| only == value)
        && schema.get("enum").and_then(Value::as_array).is_none_or(|all| all.contains(value))
}
