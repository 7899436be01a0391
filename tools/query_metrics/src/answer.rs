//! A reply of any size, as an answer that a model can read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json_lenient::value::RawValue;

use crate::number::Number;
use crate::reply::{Data, RawSeries, ResultType, Sample};
use crate::window::written;

const MAX_INSTANT_SERIES: usize = 25;
const MAX_RANGE_SERIES: usize = 10;
/// With more points than this in all, each series gets a trend instead.
const MAX_POINTS: usize = 40;
const TREND_PARTS: usize = 12;
const MAX_WARNINGS: usize = 10;
const TEXT_CHARS: usize = 300;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Answer {
    pub result_type: ResultType,
    /// How many series matched, shown or not.
    pub series_count: usize,
    pub series: Vec<Series>,
    /// The value of a string result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What was left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// From Prometheus.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Series {
    pub labels: BTreeMap<String, String>,
    /// The value at the instant asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// Every point, when there are few.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub points: Vec<Point>,
    /// Otherwise the means of equal shares of the points, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trend: Vec<Number>,
}

/// A series over a range. NaN points are counted, and left out of `min`, `max` and `mean`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Summary {
    pub from: String,
    pub to: String,
    pub count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nan_count: Option<usize>,
    pub min: Number,
    pub max: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_at: Option<String>,
    pub mean: Number,
    pub last: Number,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Point {
    pub time: String,
    pub value: Number,
}

impl Answer {
    pub fn new(data: &Data, warnings: &[String]) -> serde_json_lenient::Result<Self> {
        let mut answer = Self {
            result_type: data.result_type,
            series_count: 0,
            series: Vec::new(),
            text: None,
            notes: Vec::new(),
            warnings: warnings
                .iter()
                .take(MAX_WARNINGS)
                .map(|text| upstream::clip(text, TEXT_CHARS))
                .collect(),
        };
        if warnings.len() > MAX_WARNINGS {
            answer
                .notes
                .push(format!("{} more warnings are left out.", warnings.len() - MAX_WARNINGS));
        }
        match data.result_type {
            ResultType::String => {
                answer.text =
                    Some(serde_json_lenient::from_str::<(f64, String)>(data.result.get())?.1)
            }
            ResultType::Scalar => answer.fill([RawSeries::scalar(data.result)].into_iter())?,
            ResultType::Vector | ResultType::Matrix => {
                let all: Option<Vec<&RawValue>> = serde_json_lenient::from_str(data.result.get())?;
                answer.fill(all.into_iter().flatten().map(RawSeries::parse))?;
            }
        }
        Ok(answer)
    }

    fn fill<'a>(
        &mut self,
        all: impl Iterator<Item = serde_json_lenient::Result<RawSeries<'a>>>,
    ) -> serde_json_lenient::Result<()> {
        let is_range = self.result_type == ResultType::Matrix;
        let shown =
            self.choose(all, if is_range { MAX_RANGE_SERIES } else { MAX_INSTANT_SERIES })?;
        let points: usize = shown.iter().map(|series| series.samples.len()).sum();
        if self.series_count == 0 {
            self.notes.push("No series matched. Check the metric's name and labels.".into());
        }
        if shown.iter().any(|series| series.has_histograms) {
            self.notes.push(
                "Native histograms are shown as their counts. Use histogram_quantile for more."
                    .into(),
            );
        }
        if is_range && points > MAX_POINTS {
            self.notes.push(format!(
                "{points} points are summarised; each trend has the means of equal shares of them, \
                oldest first. To see every point, ask for at most {MAX_POINTS} in all."
            ));
        }
        for raw in shown {
            let mut labels: BTreeMap<String, String> = serde_json_lenient::from_str(raw.labels)?;
            labels.values_mut().for_each(|value| *value = upstream::clip(value, TEXT_CHARS));
            let mut series = Series {
                labels,
                value: None,
                summary: None,
                points: Vec::new(),
                trend: Vec::new(),
            };
            if is_range {
                series.summary = summary(&raw);
                if points > MAX_POINTS {
                    series.trend = trend(&raw.samples);
                } else {
                    series.points = raw.samples.iter().map(point).collect();
                }
            } else {
                series.value = raw.samples.last().map(|sample| sample.value.into());
            }
            self.series.push(series);
        }
        Ok(())
    }

    /// Every series in the server's order if they fit, else those that reach highest.
    fn choose<'a>(
        &mut self,
        all: impl Iterator<Item = serde_json_lenient::Result<RawSeries<'a>>>,
        room: usize,
    ) -> serde_json_lenient::Result<Vec<RawSeries<'a>>> {
        let mut kept = Vec::new();
        let (mut lowest, mut highest) = (f64::NAN, f64::NAN);
        for series in all {
            let series = series?;
            self.series_count += 1;
            // `max` ranks NaN last.
            kept.push((series.bounds().1.max(f64::NEG_INFINITY), series));
            if kept.len() > room {
                kept.sort_by(|a, b| b.0.total_cmp(&a.0));
                for (_, dropped) in kept.drain(room..) {
                    let (low, high) = dropped.bounds();
                    (lowest, highest) = (lowest.min(low), highest.max(high));
                }
            }
        }
        if self.series_count > room {
            self.notes.push(format!(
                "These are the {room} highest series. The {} left out have values from {} to {}; \
                narrow the labels, aggregate, or use bottomk to see them.",
                self.series_count - room,
                Number::from(lowest),
                Number::from(highest),
            ));
        }
        Ok(kept.into_iter().map(|(_, series)| series).collect())
    }
}

fn point(sample: &Sample) -> Point {
    Point { time: written(sample.time), value: sample.value.into() }
}

fn summary(series: &RawSeries) -> Option<Summary> {
    let samples = &series.samples;
    let (first, last) = (samples.first()?, samples.last()?);
    let (min, max) = series.bounds();
    let nan_count = samples.iter().filter(|sample| sample.value.is_nan()).count();
    Some(Summary {
        from: written(first.time),
        to: written(last.time),
        count: samples.len(),
        nan_count: (nan_count > 0).then_some(nan_count),
        min: min.into(),
        max: max.into(),
        max_at: samples
            .iter()
            .find(|sample| sample.value == max)
            .map(|sample| written(sample.time)),
        mean: mean(samples),
        last: last.value.into(),
    })
}

fn trend(samples: &[Sample]) -> Vec<Number> {
    let parts = samples.len().min(TREND_PARTS);
    let edge = |part: usize| part * samples.len() / parts;
    (0..parts).map(|part| mean(&samples[edge(part)..edge(part + 1)])).collect()
}

fn mean(samples: &[Sample]) -> Number {
    let values = samples.iter().map(|sample| sample.value).filter(|value| !value.is_nan());
    Number::rounded(values.clone().sum::<f64>() / values.count() as f64)
}
