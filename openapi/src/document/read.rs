//! JSON or YAML to a tree, with the same caps on both.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Number;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::Node;
use crate::clipped;

const MAX_DESCRIPTION_BYTES: usize = 64 << 20;
const MAX_VALUES: usize = 2_000_000;
const MAX_DEPTH: usize = 100;
/// Keys, values and brackets that YAML's aliases may repeat, in all.
const MAX_REPEATED: usize = 500_000;

pub fn tree(bytes: &[u8]) -> Result<Node, String> {
    if bytes.len() > MAX_DESCRIPTION_BYTES {
        let limit = MAX_DESCRIPTION_BYTES >> 20;
        return Err(format!("it is over the limit of {limit} MiB; split it"));
    }
    let text = str::from_utf8(bytes)
        .map_err(|error| format!("it is not UTF-8 text ({error}); save it as UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
    let values = Cell::new(0);
    let reader = Reader { values: &values, depth: 0 };
    match text.trim_start().bytes().next() {
        None => Err("it is empty; copy or download it again".into()),
        Some(b'<') => Err("it is a web page, not an OpenAPI description; give the address of the \
            JSON or YAML file that the page shows"
            .into()),
        Some(b'{' | b'[') => {
            json(text, reader).map_err(|error| format!("it cannot be read as JSON: {error}"))
        }
        Some(_) => yaml(text, reader).map_err(|error| {
            let limits = "its size with aliases written out, and on how deep it nests";
            match error.to_string() {
                // The parser words these for programmers.
                why if why.contains("limit exceeded") || why.contains("budget breached") => {
                    format!("it is over a limit on {limits} ({})", clipped(&why, 200))
                }
                why => format!("it cannot be read as YAML: {}", clipped(&why, 400)),
            }
        }),
    }
}

fn json(text: &str, reader: Reader) -> serde_json::Result<Node> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let root = reader.deserialize(&mut parser)?;
    parser.end().map(|()| root)
}

fn yaml(text: &str, reader: Reader) -> Result<Node, serde_saphyr::Error> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: 4 * MAX_VALUES,
            max_nodes: 2 * MAX_VALUES,
            max_depth: MAX_DEPTH + 1,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPEATED },
        duplicate_keys: DuplicateKeyPolicy::FirstWins,
        // OpenAPI asks for YAML 1.2, in which `no` and `on` are words.
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    serde_saphyr::with_deserializer_from_str_with_options(text, options, |parser| {
        reader.deserialize(parser)
    })
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    values: &'a Cell<usize>,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Node, D::Error> {
        self.values.update(|values| values + 1);
        if self.values.get() > MAX_VALUES {
            return Err(Error::custom(format!("it is over the limit of {MAX_VALUES} values")));
        }
        if self.depth >= MAX_DEPTH {
            let problem = format!("it nests deeper than the limit of {MAX_DEPTH} levels");
            return Err(Error::custom(problem));
        }
        parser.deserialize_any(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Node, E> {
        Ok(Node::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        Ok(Node::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        Ok(Node::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Node, E> {
        Ok(Number::from_f64(number).map_or(Node::Null, Node::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Node::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut members = Vec::new();
        // In YAML a key may be a number, as statuses often are.
        while let Some(key) =
            map.next_key_seed(Reader { values: &Cell::new(0), depth: self.depth })?
        {
            let key = match key {
                Node::Text(text) => text,
                other => other.scalar().unwrap_or_default().to_string().into(),
            };
            members.push((key, map.next_value_seed(self)?));
        }
        Ok(Node::object(members))
    }
}
