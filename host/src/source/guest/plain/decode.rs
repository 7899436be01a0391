//! JSON arguments to WIT values.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde_json::{Map, Number, Value};
use wasmtime::component::Val;

use super::shape::{Case, Field, Shape};
use belljar_schema::{Mismatch, listed, whole};

/// The values of an object's fields, in the order of `fields`.
pub fn fields(fields: &[Field], object: Map<String, Value>) -> Result<Vec<Val>, Mismatch> {
    let mut slots: Vec<Option<Val>> = fields.iter().map(|_| None).collect();
    for (key, json) in object {
        let Some(index) = fields.iter().position(|field| field.key == key || field.name == key)
        else {
            return Err(Mismatch::unknown(fields.iter().map(|field| &*field.key)).at_key(&key));
        };
        let field = &fields[index];
        let decoded = value(&field.shape, json).map_err(|mismatch| mismatch.at_key(&key))?;
        if slots[index].replace(decoded).is_some() {
            let problem = format!("given twice, also as `{}`", field.name);
            return Err(Mismatch::new(problem).at_key(&field.key));
        }
    }
    let filled = |(slot, field): (Option<Val>, &Field)| match (slot, &field.shape) {
        (Some(value), _) => Ok(value),
        (None, Shape::Option(_)) => Ok(Val::Option(None)),
        (None, shape) => Err(Mismatch::missing(&expected(shape)).at_key(&field.key)),
    };
    slots.into_iter().zip(fields).map(filled).collect()
}

/// How many bytes `fields` would decode from base64.
pub fn bytes_in_fields(fields: &[Field], object: &Map<String, Value>) -> usize {
    let of = |key: &String| fields.iter().find(|field| field.key == *key || field.name == *key);
    object.iter().filter_map(|(key, json)| Some(bytes_in(&of(key)?.shape, json))).sum()
}

fn bytes_in(shape: &Shape, json: &Value) -> usize {
    let in_cases = |cases: &[Case], object: &Map<String, Value>| {
        let payload = |name: &String| cases[position(cases, name)?].payload.as_ref();
        object.iter().filter_map(|(name, json)| Some(bytes_in(payload(name)?, json))).sum()
    };
    match (shape, json) {
        (Shape::Bytes, Value::String(text)) => text.len() / 4 * 3,
        (Shape::Option(inner), json) => bytes_in(inner, json),
        (Shape::Wrapped(field), Value::Object(object)) => {
            bytes_in_fields(std::slice::from_ref(field), object)
        }
        (Shape::List(item), Value::Array(array)) => array.iter().map(|it| bytes_in(item, it)).sum(),
        (Shape::Tuple(shapes), Value::Array(array)) => {
            shapes.iter().zip(array).map(|(shape, it)| bytes_in(shape, it)).sum()
        }
        (Shape::Record(members), Value::Object(object)) => bytes_in_fields(members, object),
        (Shape::Variant(cases), Value::Object(object)) => in_cases(cases, object),
        (Shape::Result(cases), Value::Object(object)) => in_cases(&cases[..], object),
        _ => 0,
    }
}

fn value(shape: &Shape, json: Value) -> Result<Val, Mismatch> {
    Ok(match (shape, json) {
        (Shape::String, Value::String(text)) => Val::String(text),
        (Shape::Option(_), Value::Null) => Val::Option(None),
        (Shape::Option(inner), json) => Val::Option(Some(Box::new(value(inner, json)?))),
        (Shape::Wrapped(field), Value::Object(object)) => {
            fields(std::slice::from_ref(&**field), object)?.swap_remove(0)
        }
        (Shape::List(item), Value::Array(array)) => {
            Val::List(items(std::iter::repeat(&**item), array)?)
        }
        (Shape::Tuple(shapes), Value::Array(array)) if array.len() == shapes.len() => {
            Val::Tuple(items(shapes.iter(), array)?)
        }
        (Shape::Record(members), Value::Object(object)) => {
            let names = members.iter().map(|field| field.name.clone());
            Val::Record(names.zip(fields(members, object)?).collect())
        }
        (Shape::Enum(cases), Value::String(name)) if position(cases, &name).is_some() => {
            Val::Enum(name)
        }
        (Shape::Flags(known), Value::Array(array)) => flags(known, array)?,
        (Shape::Variant(cases), Value::Object(object)) if object.len() == 1 => {
            let (name, payload) = case(cases, object)?;
            Val::Variant(name, payload)
        }
        (Shape::Result(cases), Value::Object(object)) if object.len() == 1 => {
            let (name, payload) = case(&cases[..], object)?;
            Val::Result(if name == cases[0].name { Ok(payload) } else { Err(payload) })
        }
        (shape, json) => {
            scalar(shape, &json).ok_or_else(|| Mismatch::wrong(&expected(shape), &json))?
        }
    })
}

fn scalar(shape: &Shape, json: &Value) -> Option<Val> {
    match (shape, json) {
        (Shape::Bool, Value::Bool(value)) => Some(Val::Bool(*value)),
        (Shape::Integer(kind), Value::Number(number)) => {
            integer(number).filter(|number| kind.range.contains(number)).map(kind.to_val)
        }
        (Shape::Float64, json) => float(json).map(Val::Float64),
        (Shape::Float32, json) => {
            let wide = float(json)?;
            let narrow = wide as f32;
            (narrow.is_finite() == wide.is_finite()).then_some(Val::Float32(narrow))
        }
        (Shape::Char, Value::String(text)) => text.parse().ok().map(Val::Char),
        (Shape::Bytes, Value::String(text)) => {
            let bytes = STANDARD_PAD_INDIFFERENT.decode(text).ok()?;
            Some(Val::List(bytes.into_iter().map(Val::U8).collect()))
        }
        _ => None,
    }
}

fn integer(number: &Number) -> Option<i128> {
    number.as_i128().or_else(|| whole(number.as_f64()?).map(i128::from))
}

fn float(json: &Value) -> Option<f64> {
    match json.as_str() {
        Some("NaN") => Some(f64::NAN),
        Some("Infinity") => Some(f64::INFINITY),
        Some("-Infinity") => Some(f64::NEG_INFINITY),
        _ => json.as_f64(),
    }
}

fn items<'a>(
    shapes: impl Iterator<Item = &'a Shape>,
    array: Vec<Value>,
) -> Result<Vec<Val>, Mismatch> {
    let mut values = Vec::with_capacity(array.len());
    for (index, (shape, json)) in shapes.zip(array).enumerate() {
        values.push(value(shape, json).map_err(|mismatch| mismatch.at_index(index))?);
    }
    Ok(values)
}

fn flags(known: &[Case], array: Vec<Value>) -> Result<Val, Mismatch> {
    let flag = |(index, json)| match json {
        Value::String(name) if position(known, &name).is_some() => Ok(name),
        json => Err(Mismatch::wrong(&format!("one of {}", names(known)), &json).at_index(index)),
    };
    array.into_iter().enumerate().map(flag).collect::<Result<_, _>>().map(Val::Flags)
}

/// The case and payload in an object of one key.
fn case(
    cases: &[Case],
    object: Map<String, Value>,
) -> Result<(String, Option<Box<Val>>), Mismatch> {
    let (name, json) = object.into_iter().next().unwrap_or_default();
    let payload = match position(cases, &name).map(|index| &cases[index].payload) {
        None => Err(Mismatch::unknown(cases.iter().map(|case| &*case.name))),
        Some(Some(shape)) => value(shape, json).map(|payload| Some(Box::new(payload))),
        Some(None) if json.is_null() => Ok(None),
        Some(None) => Err(Mismatch::wrong("null", &json)),
    };
    match payload {
        Ok(payload) => Ok((name, payload)),
        Err(mismatch) => Err(mismatch.at_key(&name)),
    }
}

fn position(cases: &[Case], name: &str) -> Option<usize> {
    cases.iter().position(|case| case.name == name)
}

fn names(cases: &[Case]) -> String {
    listed(cases.iter().map(|case| format!("\"{}\"", case.name)))
}

fn expected(shape: &Shape) -> String {
    const NOT_FINITE: &str = r#""NaN", "Infinity" or "-Infinity""#;
    let one_key = |cases| format!("an object with exactly one of the keys {}", names(cases));
    match shape {
        Shape::Bool => "true or false".into(),
        Shape::Integer(kind) => {
            format!("an integer from {} to {}", kind.range.start(), kind.range.end())
        }
        Shape::Float32 => format!("a number from {:e} to {:e}, {NOT_FINITE}", f32::MIN, f32::MAX),
        Shape::Float64 => format!("a number, {NOT_FINITE}"),
        Shape::Char => "a string of one character".into(),
        Shape::String => "a string".into(),
        Shape::Bytes => "a base64 string".into(),
        Shape::List(_) => "an array".into(),
        Shape::Tuple(items) => format!("an array of length {}", items.len()),
        Shape::Record(fields) => {
            let keys = listed(fields.iter().map(|field| format!("`{}`", field.key)));
            format!("an object with the keys {keys}")
        }
        Shape::Enum(cases) => format!("one of {}", names(cases)),
        Shape::Flags(flags) => format!("an array of any of {}", names(flags)),
        Shape::Variant(cases) => one_key(cases),
        Shape::Result(cases) => one_key(&cases[..]),
        Shape::Option(inner) => expected(inner),
        Shape::Wrapped(field) => format!(r#"null or {{"{}": …}}"#, field.key),
    }
}
