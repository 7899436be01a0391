//! Turns a validator's error into the field, and everything that the field allows.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::paths::LocationSegment;
use serde_json::{Map, Value};

use super::mismatch::{Mismatch, clipped, listed, shown};
use super::subschemas::{pointer, types};

type Object = Map<String, Value>;

pub fn mismatch(root: &Object, error: &ValidationError<'_>) -> Mismatch {
    if let Kind::AnyOf { context } | Kind::OneOfNotValid { context } = error.kind()
        && let Some(closest) = closest_choice(error, context)
    {
        return mismatch(root, closest);
    }
    let problem = holder(root, error).and_then(|schema| in_our_words(schema, error));
    let problem = problem.unwrap_or_else(|| {
        Mismatch::new(clipped(&error.masked_with(shown(error.instance())).to_string()))
    });
    let path: Vec<_> = error.instance_path().segments().collect();
    path.into_iter().rfold(problem, |problem, segment| match segment {
        LocationSegment::Property(key) => problem.at_key(&key),
        LocationSegment::Index(index) => problem.at_index(index),
    })
}

/// The error of the one choice that has the value's type, as for an optional record.
fn closest_choice<'a>(
    error: &ValidationError<'_>,
    choices: &'a [Vec<ValidationError<'static>>],
) -> Option<&'a ValidationError<'static>> {
    let rules_out = |inner: &ValidationError<'_>| {
        matches!(inner.kind(), Kind::Type { .. })
            && inner.instance_path().as_str() == error.instance_path().as_str()
    };
    let mut near = choices.iter().filter(|errors| !errors.iter().any(rules_out));
    near.next().filter(|_| near.next().is_none())?.first()
}

/// The subschema that holds the keyword which failed.
fn holder<'a>(root: &'a Object, error: &ValidationError<'_>) -> Option<&'a Object> {
    pointer(root, error.schema_path().as_str().rsplit_once('/')?.0)
}

fn in_our_words(schema: &Object, error: &ValidationError<'_>) -> Option<Mismatch> {
    let properties = schema.get("properties").and_then(Value::as_object);
    match error.kind() {
        Kind::Required { property } => {
            let key = property.as_str()?;
            let wanted = properties.and_then(|all| expected(all.get(key)?.as_object()?));
            Some(Mismatch::missing(wanted.as_deref().unwrap_or("a value")).at_key(key))
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let known = properties.into_iter().flat_map(Map::keys).map(String::as_str);
            Some(Mismatch::unknown(known).at_key(unexpected.first()?))
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            Some(Mismatch::wrong(&any_choice(schema, context)?, error.instance()))
        }
        Kind::Type { .. }
        | Kind::Enum { .. }
        | Kind::Constant { .. }
        | Kind::Minimum { .. }
        | Kind::Maximum { .. }
        | Kind::ExclusiveMinimum { .. }
        | Kind::ExclusiveMaximum { .. }
        | Kind::MinLength { .. }
        | Kind::MaxLength { .. }
        | Kind::MinItems { .. }
        | Kind::MaxItems { .. }
        | Kind::Custom { .. } => Some(Mismatch::wrong(&expected(schema)?, error.instance())),
        _ => None,
    }
}

/// What would satisfy one of several choices: a missing key, or else a value of its kind.
fn any_choice(schema: &Object, errors: &[Vec<ValidationError<'static>>]) -> Option<String> {
    let one =
        |(choice, errors): (&Value, &Vec<ValidationError<'static>>)| match errors.first()?.kind() {
            Kind::Required { property } => Some(format!("an object with the key {property}")),
            _ => expected(choice.as_object()?).filter(|text| text != "an object"),
        };
    either(choices(schema)?.iter().zip(errors).map(one))
}

fn choices(schema: &Object) -> Option<&Vec<Value>> {
    schema.get("anyOf").or(schema.get("oneOf"))?.as_array()
}

fn either(choices: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(clipped(&choices.collect::<Option<Vec<_>>>()?.join(", or ")))
}

/// What a schema allows, as in "an integer from 1 to 10".
fn expected(schema: &Object) -> Option<String> {
    if let Some(value) = schema.get("const") {
        return Some(clipped(&value.to_string()));
    }
    if let Some(Value::Array(values)) = schema.get("enum") {
        return Some(format!("one of {}", listed(values.iter().map(Value::to_string))));
    }
    match &types(schema)[..] {
        [] => either(choices(schema)?.iter().map(|choice| expected(choice.as_object()?))),
        names => either(names.iter().map(|name| Some(of_type(schema, name)))),
    }
}

fn of_type(schema: &Object, name: &str) -> String {
    let length = |low, high| match range(schema.get(low), schema.get(high)) {
        range if range.is_empty() => range,
        range => format!(" with a length{range}"),
    };
    match name {
        "integer" => format!("an integer{}", number_range(schema)),
        "number" => format!("a number{}", number_range(schema)),
        "string" => {
            let pattern = schema.get("pattern").and_then(Value::as_str);
            let pattern = pattern.map(|pattern| format!(" that matches `{pattern}`"));
            format!("a string{}{}", length("minLength", "maxLength"), pattern.unwrap_or_default())
        }
        "array" => format!("an array{}", length("minItems", "maxItems")),
        "object" => "an object".into(),
        "boolean" => "true or false".into(),
        other => other.into(),
    }
}

fn number_range(schema: &Object) -> String {
    let exclusive = |keyword, word| match schema.get(keyword)? {
        Value::Number(limit) => Some(format!(" {word} {limit}")),
        _ => None,
    };
    let inclusive = range(schema.get("minimum"), schema.get("maximum"));
    let parts = [
        exclusive("exclusiveMinimum", "above"),
        (!inclusive.is_empty()).then_some(inclusive),
        exclusive("exclusiveMaximum", "below"),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" and")
}

fn range(low: Option<&Value>, high: Option<&Value>) -> String {
    match (low, high) {
        (Some(low), Some(high)) => format!(" from {low} to {high}"),
        (Some(low), None) => format!(" of at least {low}"),
        (None, Some(high)) => format!(" of at most {high}"),
        (None, None) => String::new(),
    }
}
