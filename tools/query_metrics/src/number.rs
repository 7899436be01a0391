//! Prometheus's numbers, some of which JSON lacks.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// A number, or "NaN", "+Inf" or "-Inf".
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Number {
    Finite(f64),
    Named(&'static str),
}

impl Number {
    /// To six significant digits or a whole number, whichever is finer: digits cost tokens.
    pub fn rounded(value: f64) -> Self {
        let large = value.abs() >= 1e5;
        Self::from(if large {
            value.round()
        } else {
            format!("{value:.5e}").parse().unwrap_or(value)
        })
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        match value {
            f64::INFINITY => Self::Named("+Inf"),
            f64::NEG_INFINITY => Self::Named("-Inf"),
            _ if value.is_nan() => Self::Named("NaN"),
            _ => Self::Finite(value),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite(value) => value.fmt(f),
            Self::Named(name) => f.write_str(name),
        }
    }
}
