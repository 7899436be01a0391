//! Catching the OTLP that processes export, to draw it, on its way to wherever it was going.

use anyhow::Result;
use belljar_telemetry::receiver::Receiver;
use belljar_telemetry::store::Store;
use belljar_telemetry::waterfall::{self, Detail};
use belljar_telemetry::{Config, Options, Telemetry};
use tokio::process::Command;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
/// The settings that say what is recorded, rather than whether and where it goes.
const KEPT: [&str; 3] = [
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
    "OTEL_RESOURCE_ATTRIBUTES",
    "OTEL_SERVICE_NAME",
];

/// A receiver on loopback that passes everything on to `OTEL_EXPORTER_OTLP_ENDPOINT`, if set.
pub struct Tap {
    receiver: Receiver,
    relay: Telemetry,
}

impl Tap {
    pub async fn start(service: &str) -> Result<Self> {
        Self::relaying(Config::from_env(service)?).await
    }

    /// Passes everything on to `endpoint` instead.
    pub async fn towards(service: &str, endpoint: &str) -> Result<Self> {
        Self::relaying(exporting_to(service, endpoint)?).await
    }

    async fn relaying(config: Config) -> Result<Self> {
        let relay = Telemetry::start(config, Options::default())?;
        Ok(Self { receiver: Receiver::start(Some(relay.clone())).await?, relay })
    }

    /// Makes a child process export every span here.
    pub fn divert(&self, command: &mut Command) {
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("OTEL_") && !KEPT.contains(&name))
            {
                command.env_remove(name);
            }
        }
        command.env(ENDPOINT, &self.receiver.url);
    }

    /// The same for this process.
    pub(crate) fn config(&self, service: &str) -> Result<Config> {
        exporting_to(service, &self.receiver.url)
    }

    pub fn store(&self) -> &Store {
        &self.receiver.store
    }

    pub fn waterfall(&self, trace_id: &str) -> String {
        waterfall::draw(self.store(), trace_id, Detail::Spans)
    }
}

fn exporting_to(service: &str, endpoint: &str) -> Result<Config> {
    Config::load(service, |name| match name {
        ENDPOINT => Some(endpoint.into()),
        _ => crate::variable(name).filter(|_| KEPT.contains(&name)),
    })
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.relay.shutdown();
    }
}
