//! Picks what to do with a function's return value, by its type.
//!
//! `String` is also `Serialize`, so one trait cannot tell text from structured output. Method
//! lookup can: it prefers an inherent method of `Returns<T>` and falls back on a trait's.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;

use crate::bindings::tools::Output;
use crate::bindings::types::Content;
use crate::error::{Error, Result};
use crate::schema::{output_schema, wrapped_schema};

pub struct Returns<T>(PhantomData<T>);

impl<T> Default for Returns<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T, E> Returns<Result<T, E>> {
    pub fn success(self) -> Returns<T> {
        Returns::default()
    }

    pub fn outcome(self, returned: Result<T, E>) -> Result<T>
    where
        E: Into<Error>,
    {
        returned.map_err(Into::into)
    }
}

/// The fallback for a type that is not a `Result`.
pub trait Infallible<T>: Sized {
    fn success(self) -> Returns<T> {
        Returns::default()
    }

    fn outcome(self, returned: T) -> Result<T> {
        Ok(returned)
    }
}

impl<T> Infallible<T> for Returns<T> {}

impl<T: IntoOutput> Returns<T> {
    pub fn schema(self) -> Option<String> {
        T::schema()
    }

    pub fn output(self, value: T) -> Result<Output> {
        value.into_output()
    }
}

/// The fallback for a type with no `IntoOutput`.
pub trait Structured<T: Serialize + JsonSchema>: Sized {
    fn schema(self) -> Option<String> {
        Some(output_schema::<T>())
    }

    fn output(self, value: T) -> Result<Output> {
        let json = serde_json::to_string(&value)?;
        Ok(structured(if json.starts_with('{') { json } else { wrap(&json) }))
    }
}

impl<T: Serialize + JsonSchema> Structured<T> for Returns<T> {}

pub trait IntoOutput {
    fn schema() -> Option<String> {
        None
    }

    fn into_output(self) -> Result<Output>;
}

impl IntoOutput for Vec<Content> {
    fn into_output(self) -> Result<Output> {
        Ok(Output { content: self, structured: None })
    }
}

impl IntoOutput for () {
    fn into_output(self) -> Result<Output> {
        Vec::<Content>::new().into_output()
    }
}

impl IntoOutput for Content {
    fn into_output(self) -> Result<Output> {
        vec![self].into_output()
    }
}

impl IntoOutput for String {
    fn into_output(self) -> Result<Output> {
        Content::text(self).into_output()
    }
}

impl IntoOutput for &str {
    fn into_output(self) -> Result<Output> {
        Content::text(self).into_output()
    }
}

/// Wrapped even when it holds an object, so that `Some` and `None` have one shape.
impl<T: Serialize + JsonSchema> IntoOutput for Option<T> {
    fn schema() -> Option<String> {
        Some(wrapped_schema::<Self>())
    }

    fn into_output(self) -> Result<Output> {
        Ok(structured(wrap(&serde_json::to_string(&self)?)))
    }
}

fn wrap(json: &str) -> String {
    format!(r#"{{"result":{json}}}"#)
}

fn structured(json: String) -> Output {
    Output { content: Vec::new(), structured: Some(json) }
}
