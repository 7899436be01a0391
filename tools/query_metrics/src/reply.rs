//! Prometheus's replies. They borrow from the body and are parsed a series at a time, so a large
//! answer needs little more memory than its text.

use serde::Deserialize;
use serde_json_lenient::value::RawValue;

#[derive(Deserialize)]
pub struct Reply<'a> {
    #[serde(borrow)]
    pub data: Option<Data<'a>>,
    #[serde(rename = "errorType")]
    pub error_type: Option<String>,
    pub error: Option<String>,
    /// VictoriaMetrics sets it when some of its storage nodes did not answer.
    #[serde(rename = "isPartial", default)]
    pub is_partial: bool,
    pub warnings: Option<Vec<String>>,
    pub infos: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Data<'a> {
    #[serde(rename = "resultType")]
    pub result_type: ResultType,
    #[serde(borrow)]
    pub result: &'a RawValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResultType {
    Vector,
    Matrix,
    Scalar,
    String,
}

#[derive(Deserialize)]
struct Wire<'a> {
    #[serde(borrow)]
    metric: &'a RawValue,
    #[serde(borrow)]
    value: Option<(f64, &'a str)>,
    #[serde(borrow, default)]
    values: Vec<(f64, &'a str)>,
    #[serde(borrow)]
    histogram: Option<(f64, Histogram<'a>)>,
    #[serde(borrow, default)]
    histograms: Vec<(f64, Histogram<'a>)>,
}

#[derive(Deserialize)]
struct Histogram<'a> {
    count: &'a str,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub time: f64,
    pub value: f64,
}

pub struct RawSeries<'a> {
    /// A JSON object, parsed only if the series is shown.
    pub labels: &'a str,
    pub samples: Vec<Sample>,
    /// Whether any sample is the count of a native histogram.
    pub has_histograms: bool,
}

impl<'a> RawSeries<'a> {
    pub fn parse(text: &'a RawValue) -> serde_json_lenient::Result<Self> {
        let wire: Wire = serde_json_lenient::from_str(text.get())?;
        let has_histograms = wire.histogram.is_some() || !wire.histograms.is_empty();
        let counts = wire
            .histogram
            .into_iter()
            .chain(wire.histograms)
            .map(|(time, histogram)| (time, histogram.count));
        let pairs = wire.value.into_iter().chain(wire.values).chain(counts);
        let mut samples = pairs.map(sample).collect::<serde_json_lenient::Result<Vec<_>>>()?;
        if has_histograms {
            samples.sort_by(|a, b| a.time.total_cmp(&b.time));
        }
        Ok(Self { labels: wire.metric.get(), samples, has_histograms })
    }

    pub fn scalar(text: &RawValue) -> serde_json_lenient::Result<Self> {
        let samples = vec![sample(serde_json_lenient::from_str(text.get())?)?];
        Ok(Self { labels: "{}", samples, has_histograms: false })
    }

    /// The lowest and highest values; NaN only if there is nothing else.
    pub fn bounds(&self) -> (f64, f64) {
        let widen =
            |(low, high): (f64, f64), next: &Sample| (low.min(next.value), high.max(next.value));
        self.samples.iter().fold((f64::NAN, f64::NAN), widen)
    }
}

fn sample((time, text): (f64, &str)) -> serde_json_lenient::Result<Sample> {
    Ok(Sample { time, value: text.parse().map_err(serde::de::Error::custom)? })
}
