//! Writing and reading OTLP attributes.

use serde_json::Value as Json;

use crate::otlp::any_value::Value;
use crate::otlp::{AnyValue, ArrayValue, KeyValue};

/// What an attribute can hold.
pub trait IntoValue {
    fn into_value(self) -> AnyValue;

    /// Text that is borrowed, and can be encoded without a copy.
    fn as_text(&self) -> Option<&str> {
        None
    }
}

macro_rules! into_value {
    ($($type:ty => |$it:ident| $value:expr;)*) => {$(
        impl IntoValue for $type {
            fn into_value(self) -> AnyValue {
                let $it = self;
                AnyValue { value: Some($value) }
            }
        }
    )*};
}

into_value! {
    String => |it| Value::StringValue(it);
    bool => |it| Value::BoolValue(it);
    f64 => |it| Value::DoubleValue(it);
    i64 => |it| Value::IntValue(it);
    i32 => |it| Value::IntValue(it.into());
    u16 => |it| Value::IntValue(it.into());
    u32 => |it| Value::IntValue(it.into());
    u64 => |it| Value::IntValue(it.try_into().unwrap_or(i64::MAX));
    usize => |it| Value::IntValue(it.try_into().unwrap_or(i64::MAX));
}

impl<T: AsRef<str> + ?Sized> IntoValue for &T {
    fn into_value(self) -> AnyValue {
        self.as_ref().to_owned().into_value()
    }

    fn as_text(&self) -> Option<&str> {
        Some(self.as_ref())
    }
}

impl<T: IntoValue> IntoValue for Vec<T> {
    fn into_value(self) -> AnyValue {
        let values = self.into_iter().map(T::into_value).collect();
        AnyValue { value: Some(Value::ArrayValue(ArrayValue { values })) }
    }
}

impl IntoValue for AnyValue {
    fn into_value(self) -> AnyValue {
        self
    }
}

pub fn attribute(key: impl Into<String>, value: impl IntoValue) -> KeyValue {
    KeyValue { key: key.into(), value: Some(value.into_value()), ..Default::default() }
}

/// Look-ups in a list of attributes.
pub trait Attributes {
    fn value(&self, key: &str) -> Option<&AnyValue>;

    fn text(&self, key: &str) -> Option<&str> {
        match self.value(key)?.value.as_ref()? {
            Value::StringValue(text) => Some(text),
            _ => None,
        }
    }

    /// An integer or a float.
    fn number(&self, key: &str) -> Option<f64> {
        value_to_json(self.value(key)?).as_f64()
    }

    fn is_true(&self, key: &str) -> bool {
        self.value(key).is_some_and(|any| any.value == Some(Value::BoolValue(true)))
    }
}

impl Attributes for [KeyValue] {
    fn value(&self, key: &str) -> Option<&AnyValue> {
        self.iter().find(|pair| pair.key == key)?.value.as_ref()
    }
}

pub fn value_to_json(any: &AnyValue) -> Json {
    match &any.value {
        Some(Value::StringValue(text)) => text.as_str().into(),
        Some(Value::BoolValue(flag)) => (*flag).into(),
        Some(Value::IntValue(number)) => (*number).into(),
        Some(Value::DoubleValue(number)) => (*number).into(),
        Some(Value::BytesValue(bytes)) => hex::encode(bytes).into(),
        Some(Value::ArrayValue(array)) => array.values.iter().map(value_to_json).collect(),
        Some(Value::KvlistValue(map)) => map
            .values
            .iter()
            .map(|pair| (&pair.key, pair.value.as_ref().map_or(Json::Null, value_to_json)))
            .collect(),
        _ => Json::Null,
    }
}
