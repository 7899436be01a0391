//! Returned WIT values to JSON. The runtime has already checked each value against its type.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Number, Value};
use wasmtime::component::Val;

use super::shape::{Case, Field, Shape};

pub fn value(shape: &Shape, val: Val) -> Value {
    match (shape, val) {
        (Shape::Wrapped(field), val) => single(&field.key, value(&field.shape, val)).into(),
        (Shape::Option(inner), Val::Option(Some(val))) => value(inner, *val),
        (Shape::Bytes, Val::List(bytes)) => base64(&bytes).into(),
        (Shape::List(item), Val::List(vals)) => {
            vals.into_iter().map(|val| value(item, val)).collect()
        }
        (Shape::Tuple(shapes), Val::Tuple(vals)) => {
            shapes.iter().zip(vals).map(|(shape, val)| value(shape, val)).collect()
        }
        (Shape::Record(fields), Val::Record(vals)) => record(fields, vals).into(),
        (Shape::Variant(cases), Val::Variant(name, val)) => {
            let payload = payload(cases, &name, val);
            single(name, payload).into()
        }
        (Shape::Result(cases), Val::Result(result)) => {
            let (Case { name, .. }, val) = match result {
                Ok(val) => (&cases[0], val),
                Err(val) => (&cases[1], val),
            };
            single(name, payload(&cases[..], name, val)).into()
        }
        (_, val) => scalar(val),
    }
}

pub fn record(fields: &[Field], vals: Vec<(String, Val)>) -> Map<String, Value> {
    let member = |(field, (mut key, val)): (&Field, (String, Val))| {
        // The name and the key are equally long, so this reuses the name's allocation.
        key.clone_from(&field.key);
        (key, value(&field.shape, val))
    };
    fields.iter().zip(vals).map(member).collect()
}

/// The payload of the case called `name`; null if it has none.
pub fn payload(cases: &[Case], name: &str, val: Option<Box<Val>>) -> Value {
    let shape = cases.iter().find(|case| case.name == name).and_then(|case| case.payload.as_ref());
    shape.zip(val).map_or(Value::Null, |(shape, val)| value(shape, *val))
}

/// An object of one key.
pub fn single(key: impl Into<String>, value: Value) -> Map<String, Value> {
    Map::from_iter([(key.into(), value)])
}

fn scalar(val: Val) -> Value {
    match val {
        Val::Bool(value) => value.into(),
        Val::S8(number) => number.into(),
        Val::U8(number) => number.into(),
        Val::S16(number) => number.into(),
        Val::U16(number) => number.into(),
        Val::S32(number) => number.into(),
        Val::U32(number) => number.into(),
        Val::S64(number) => number.into(),
        Val::U64(number) => number.into(),
        Val::Float32(number) => float(widen(number)),
        Val::Float64(number) => float(number),
        Val::Char(character) => character.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::Flags(names) => names.into(),
        // Only `none` is left: a function that returns a handle is never a tool.
        _ => Value::Null,
    }
}

/// Goes by the shortest decimal, so that 0.1 does not become 0.10000000149011612.
fn widen(number: f32) -> f64 {
    let shortest = number.to_string().parse().ok();
    shortest.filter(|&wide: &f64| wide as f32 == number).unwrap_or(number.into())
}

fn float(number: f64) -> Value {
    match Number::from_f64(number) {
        Some(finite) => finite.into(),
        None if number.is_nan() => "NaN".into(),
        None if number > 0.0 => "Infinity".into(),
        None => "-Infinity".into(),
    }
}

fn base64(vals: &[Val]) -> String {
    let byte = |val: &Val| if let Val::U8(byte) = val { *byte } else { 0 };
    STANDARD.encode(vals.iter().map(byte).collect::<Vec<u8>>())
}
