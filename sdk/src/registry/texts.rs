//! Arguments that arrive as text: a prompt's blanks and a template's variables.

use std::fmt::Display;
use std::str::FromStr;

use crate::error::{Error, Result};

pub struct Texts(pub Vec<(String, String)>);

impl Texts {
    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        parse(name, self.get(name).ok_or_else(|| invalid(name, "a value is required"))?)
    }

    /// Clients send a blank that was left empty as an empty text.
    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.get(name).filter(|text| !text.is_empty()).map(|text| parse(name, text)).transpose()
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, text)| text.as_str())
    }
}

fn parse<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|error| invalid(name, error))
}

fn invalid(name: &str, why: impl Display) -> Error {
    Error::invalid_arguments(format!("{name}: {why}"))
}
