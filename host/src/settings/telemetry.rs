//! `[telemetry]`: the `OTEL_*` variables, for clients that strip a server's environment.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use belljar_telemetry::Config;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Secret, Text};

/// Each key stands for an `OTEL_*` variable; `docs/telemetry.md` pairs them.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TelemetrySettings {
    endpoint: Option<Text>,
    protocol: Option<Text>,
    headers: BTreeMap<String, Secret>,
    compression: Option<Text>,
    timeout_ms: Option<u64>,
    certificate: Option<Text>,
    client_certificate: Option<Text>,
    client_key: Option<Text>,
    traces_exporter: Option<Text>,
    logs_exporter: Option<Text>,
    metrics_exporter: Option<Text>,
    service_name: Option<Text>,
    resource_attributes: BTreeMap<String, Text>,
    sampler: Option<Text>,
    sampler_arg: Option<f64>,
    propagators: Option<Text>,
    queue_size: Option<u64>,
    metric_interval_ms: Option<u64>,
    disabled: Option<bool>,
    capture: Option<bool>,
}

impl TelemetrySettings {
    /// `file` is the settings file, beside which relative paths start.
    pub fn config(&self, file: &Path) -> Result<Config> {
        let setting = |name: &str| {
            let (key, value) = self.stand_in(name, file)?;
            let place = format!("`{key}` under [telemetry] in {}", file.display());
            Some((place, value?))
        };
        Config::load_with_file(super::STEM, |name| std::env::var(name).ok(), setting)
    }

    /// The key that stands for a variable, and its value if it is set.
    fn stand_in(&self, name: &str, file: &Path) -> Option<(&'static str, Option<String>)> {
        let text = |value: &Option<Text>| value.as_ref().map(|it| it.as_str().to_owned());
        let path = |value| Some(file.parent()?.join(text(value)?).to_str()?.to_owned());
        Some(match name.strip_prefix("OTEL_")? {
            "EXPORTER_OTLP_ENDPOINT" => ("endpoint", text(&self.endpoint)),
            "EXPORTER_OTLP_PROTOCOL" => ("protocol", text(&self.protocol)),
            "EXPORTER_OTLP_HEADERS" => {
                ("headers", Some(pairs(&self.headers, |it| it.expose().to_string())))
            }
            "EXPORTER_OTLP_COMPRESSION" => ("compression", text(&self.compression)),
            "EXPORTER_OTLP_TIMEOUT" => ("timeout_ms", self.timeout_ms.map(|it| it.to_string())),
            "EXPORTER_OTLP_CERTIFICATE" => ("certificate", path(&self.certificate)),
            "EXPORTER_OTLP_CLIENT_CERTIFICATE" => {
                ("client_certificate", path(&self.client_certificate))
            }
            "EXPORTER_OTLP_CLIENT_KEY" => ("client_key", path(&self.client_key)),
            "TRACES_EXPORTER" => ("traces_exporter", text(&self.traces_exporter)),
            "LOGS_EXPORTER" => ("logs_exporter", text(&self.logs_exporter)),
            "METRICS_EXPORTER" => ("metrics_exporter", text(&self.metrics_exporter)),
            "SERVICE_NAME" => ("service_name", text(&self.service_name)),
            "RESOURCE_ATTRIBUTES" => (
                "resource_attributes",
                Some(pairs(&self.resource_attributes, |it| it.as_str().into())),
            ),
            "TRACES_SAMPLER" => ("sampler", text(&self.sampler)),
            "TRACES_SAMPLER_ARG" => ("sampler_arg", self.sampler_arg.map(|it| it.to_string())),
            "PROPAGATORS" => ("propagators", text(&self.propagators)),
            "BSP_MAX_QUEUE_SIZE" => ("queue_size", self.queue_size.map(|it| it.to_string())),
            "METRIC_EXPORT_INTERVAL" => {
                ("metric_interval_ms", self.metric_interval_ms.map(|it| it.to_string()))
            }
            "SDK_DISABLED" => ("disabled", self.disabled.map(|it| it.to_string())),
            "INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" => {
                ("capture", self.capture.map(|it| it.to_string()))
            }
            _ => return None,
        })
    }
}

fn pairs<T>(table: &BTreeMap<String, T>, value: impl Fn(&T) -> String) -> String {
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let pairs = table.iter().map(|(key, it)| format!("{}={}", encode(key), encode(&value(it))));
    pairs.collect::<Vec<_>>().join(",")
}
