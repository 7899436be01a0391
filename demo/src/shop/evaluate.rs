//! Evaluates a parsed query at one instant.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::promql::{Expr, Matcher};
use super::series::{self, Labels, NAME, Series};

pub(super) type Vector = BTreeMap<Labels, f64>;

pub(super) enum Value {
    Scalar(f64),
    Vector(Vector),
}

pub(super) fn evaluate(expr: &Expr, time: f64) -> Result<Value> {
    Ok(Value::Vector(match expr {
        Expr::Number(number) => return Ok(Value::Scalar(*number)),
        Expr::Binary(apply, left, right) => {
            return Ok(combine(*apply, evaluate(left, time)?, evaluate(right, time)?));
        }
        Expr::Select(matchers) => {
            select(matchers).map(|series| (series.labels.clone(), (series.value)(time))).collect()
        }
        Expr::Growth { matchers, window, per } => select(matchers)
            .map(|Series { labels, value }| {
                (unnamed(labels.clone()), (value(time) - value(time - window)) / per)
            })
            .collect(),
        Expr::Aggregate { fold, by, of } => {
            let mut groups = BTreeMap::<Labels, Vec<f64>>::new();
            for (mut labels, value) in vector(of, time)? {
                labels.retain(|key, _| by.iter().any(|kept| kept == key));
                groups.entry(labels).or_default().push(value);
            }
            groups.into_iter().map(|(labels, values)| (labels, fold(&values))).collect()
        }
        Expr::Quantile(quantile, of) => {
            let mut histograms = BTreeMap::<Labels, Vec<(f64, f64)>>::new();
            for (mut labels, count) in vector(of, time)? {
                if let Some(bound) = labels.remove("le").and_then(|le| le.parse().ok()) {
                    histograms.entry(unnamed(labels)).or_default().push((bound, count));
                }
            }
            histograms
                .into_iter()
                .map(|(labels, buckets)| (labels, interpolate(*quantile, buckets)))
                .collect()
        }
    }))
}

fn vector(expr: &Expr, time: f64) -> Result<Vector> {
    match evaluate(expr, time)? {
        Value::Vector(vector) => Ok(vector),
        Value::Scalar(_) => bail!("expected type instant vector, got scalar"),
    }
}

fn select(matchers: &[Matcher]) -> impl Iterator<Item = &'static Series> {
    series::ALL
        .iter()
        .filter(|series| matchers.iter().all(|matcher| matcher.accepts(&series.labels)))
}

fn unnamed(mut labels: Labels) -> Labels {
    labels.remove(NAME);
    labels
}

fn map(vector: Vector, apply: impl Fn(f64) -> f64) -> Vector {
    vector.into_iter().map(|(labels, value)| (unnamed(labels), apply(value))).collect()
}

fn combine(apply: fn(f64, f64) -> f64, left: Value, right: Value) -> Value {
    Value::Vector(match (left, right) {
        (Value::Scalar(a), Value::Scalar(b)) => return Value::Scalar(apply(a, b)),
        (Value::Vector(left), Value::Scalar(b)) => map(left, |a| apply(a, b)),
        (Value::Scalar(a), Value::Vector(right)) => map(right, |b| apply(a, b)),
        (Value::Vector(left), Value::Vector(right)) => {
            let right = map(right, |b| b);
            let pair =
                |(labels, a): (Labels, f64)| right.get(&labels).map(|b| (labels, apply(a, *b)));
            map(left, |a| a).into_iter().filter_map(pair).collect()
        }
    })
}

/// The quantile of cumulative (upper bound, count) buckets, taken to be evenly filled.
fn interpolate(quantile: f64, mut buckets: Vec<(f64, f64)>) -> f64 {
    buckets.sort_by(|a, b| a.0.total_cmp(&b.0));
    let rank = match buckets[..] {
        [_, .., (last, total)] if last.is_infinite() && total > 0.0 => quantile * total,
        _ => return f64::NAN,
    };
    let (mut lower, mut below) = (0.0, 0.0);
    for (upper, count) in buckets.into_iter().filter(|(upper, _)| upper.is_finite()) {
        if count >= rank {
            return lower + (upper - lower) * (rank - below) / (count - below);
        }
        (lower, below) = (upper, count);
    }
    lower
}
