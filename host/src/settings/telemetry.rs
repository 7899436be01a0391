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
        Config::load(super::STEM, |name| {
            let set = std::env::var(name).ok().filter(|value| !value.trim().is_empty());
            set.or_else(|| self.variable(name, file))
        })
    }

    fn variable(&self, name: &str, file: &Path) -> Option<String> {
        let text = |value: &Option<Text>| value.as_ref().map(|it| it.as_str().to_owned());
        let path = |value| Some(file.parent()?.join(text(value)?).to_str()?.to_owned());
        match name.strip_prefix("OTEL_")? {
            "EXPORTER_OTLP_ENDPOINT" => text(&self.endpoint),
            "EXPORTER_OTLP_PROTOCOL" => text(&self.protocol),
            "EXPORTER_OTLP_HEADERS" => Some(pairs(&self.headers, |it| it.expose().to_string())),
            "EXPORTER_OTLP_COMPRESSION" => text(&self.compression),
            "EXPORTER_OTLP_TIMEOUT" => self.timeout_ms.map(|it| it.to_string()),
            "EXPORTER_OTLP_CERTIFICATE" => path(&self.certificate),
            "EXPORTER_OTLP_CLIENT_CERTIFICATE" => path(&self.client_certificate),
            "EXPORTER_OTLP_CLIENT_KEY" => path(&self.client_key),
            "TRACES_EXPORTER" => text(&self.traces_exporter),
            "LOGS_EXPORTER" => text(&self.logs_exporter),
            "METRICS_EXPORTER" => text(&self.metrics_exporter),
            "SERVICE_NAME" => text(&self.service_name),
            "RESOURCE_ATTRIBUTES" => {
                Some(pairs(&self.resource_attributes, |it| it.as_str().into()))
            }
            "TRACES_SAMPLER" => text(&self.sampler),
            "TRACES_SAMPLER_ARG" => self.sampler_arg.map(|it| it.to_string()),
            "PROPAGATORS" => text(&self.propagators),
            "BSP_MAX_QUEUE_SIZE" => self.queue_size.map(|it| it.to_string()),
            "METRIC_EXPORT_INTERVAL" => self.metric_interval_ms.map(|it| it.to_string()),
            "SDK_DISABLED" => self.disabled.map(|it| it.to_string()),
            "INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" => {
                self.capture.map(|it| it.to_string())
            }
            _ => None,
        }
    }
}

fn pairs<T>(table: &BTreeMap<String, T>, value: impl Fn(&T) -> String) -> String {
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let pairs = table.iter().map(|(key, it)| format!("{}={}", encode(key), encode(&value(it))));
    pairs.collect::<Vec<_>>().join(",")
}
