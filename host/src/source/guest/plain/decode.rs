//! JSON arguments to WIT values.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde_json::{Map, Number, Value};

use super::lower::{Argument, NONE};
use super::shape::{Case, Field, Shape};
use belljar_schema::{Mismatch, listed, whole};

/// The values that an object gives, each with its index in `fields`, in that order.
pub fn fields(
    fields: &[Field],
    object: Map<String, Value>,
) -> Result<Vec<(usize, Argument)>, Mismatch> {
    let mut given = Vec::with_capacity(object.len().min(fields.len()));
    for (key, json) in object {
        let Some(index) = fields.iter().position(|field| field.key == key || field.name == key)
        else {
            return Err(Mismatch::unknown(fields.iter().map(|field| &*field.key)).at_key(&key));
        };
        let field = &fields[index];
        let decoded = value(&field.shape, json).map_err(|mismatch| mismatch.at_key(&key))?;
        let Err(place) = find(&given, index) else {
            let problem = format!("given twice, also as `{}`", field.name);
            return Err(Mismatch::new(problem).at_key(&field.key));
        };
        given.insert(place, (index, decoded));
    }
    let mut required =
        fields.iter().enumerate().filter(|(_, it)| !matches!(it.shape, Shape::Option(_)));
    match required.find(|(index, _)| find(&given, *index).is_err()) {
        Some((_, field)) => Err(Mismatch::missing(&expected(&field.shape)).at_key(&field.key)),
        None => Ok(given),
    }
}

fn find(given: &[(usize, Argument)], index: usize) -> Result<usize, usize> {
    given.binary_search_by_key(&index, |(index, _)| *index)
}

fn value(shape: &Shape, json: Value) -> Result<Argument, Mismatch> {
    Ok(match (shape, json) {
        (Shape::String, Value::String(text)) => Argument::Text(text),
        (Shape::Option(_), Value::Null) => NONE,
        (Shape::Option(inner), json) => Argument::Case(1, Some(Box::new(value(inner, json)?))),
        (Shape::Wrapped(field), Value::Object(object)) => {
            fields(std::slice::from_ref(&**field), object)?.pop().map_or(NONE, |(_, it)| it)
        }
        (Shape::List(item), Value::Array(array)) => {
            Argument::List(items(std::iter::repeat(&**item), array)?)
        }
        (Shape::Tuple(shapes), Value::Array(array)) if array.len() == shapes.len() => {
            Argument::Members(items(shapes.iter(), array)?.into_iter().enumerate().collect())
        }
        (Shape::Record(members), Value::Object(object)) => {
            Argument::Members(fields(members, object)?)
        }
        (Shape::Flags(known), Value::Array(array)) => flags(known, &array)?,
        (Shape::Variant(cases), Value::Object(object)) if object.len() == 1 => case(cases, object)?,
        (Shape::Result(cases), Value::Object(object)) if object.len() == 1 => {
            case(&cases[..], object)?
        }
        (shape, json) => {
            scalar(shape, &json).ok_or_else(|| Mismatch::wrong(&expected(shape), &json))?
        }
    })
}

fn scalar(shape: &Shape, json: &Value) -> Option<Argument> {
    match (shape, json) {
        (Shape::Bool, Value::Bool(value)) => Some(Argument::Bits((*value).into())),
        (Shape::Integer(kind), Value::Number(number)) => {
            let number = integer(number).filter(|number| kind.range.contains(number))?;
            Some(Argument::Bits(number as u64))
        }
        (Shape::Float64, json) => float(json).map(|number| Argument::Bits(number.to_bits())),
        (Shape::Float32, json) => {
            let wide = float(json)?;
            let narrow = wide as f32;
            (narrow.is_finite() == wide.is_finite())
                .then_some(Argument::Bits(narrow.to_bits().into()))
        }
        (Shape::Char, Value::String(text)) => {
            text.parse().ok().map(|it: char| Argument::Bits(it.into()))
        }
        (Shape::Enum(cases), Value::String(name)) => {
            Some(Argument::Case(position(cases, name)?, None))
        }
        (Shape::Bytes, Value::String(text)) => {
            STANDARD_PAD_INDIFFERENT.decode(text).ok().map(Argument::Bytes)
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
) -> Result<Vec<Argument>, Mismatch> {
    let mut values = Vec::with_capacity(array.len());
    for (index, (shape, json)) in shapes.zip(array).enumerate() {
        values.push(value(shape, json).map_err(|mismatch| mismatch.at_index(index))?);
    }
    Ok(values)
}

fn flags(known: &[Case], array: &[Value]) -> Result<Argument, Mismatch> {
    let mut bits = 0;
    for (index, json) in array.iter().enumerate() {
        let wrong = || Mismatch::wrong(&format!("one of {}", names(known)), json).at_index(index);
        bits |= 1 << json.as_str().and_then(|name| position(known, name)).ok_or_else(wrong)?;
    }
    Ok(Argument::Bits(bits))
}

/// The case and payload in an object of one key.
fn case(cases: &[Case], object: Map<String, Value>) -> Result<Argument, Mismatch> {
    let (name, json) = object.into_iter().next().unwrap_or_default();
    let unknown = || Mismatch::unknown(cases.iter().map(|case| &*case.name)).at_key(&name);
    let index = position(cases, &name).ok_or_else(unknown)?;
    let payload = match &cases[index].payload {
        Some(shape) => value(shape, json).map(|payload| Some(Box::new(payload))),
        None if json.is_null() => Ok(None),
        None => Err(Mismatch::wrong("null", &json)),
    };
    Ok(Argument::Case(index, payload.map_err(|mismatch| mismatch.at_key(&name))?))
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
