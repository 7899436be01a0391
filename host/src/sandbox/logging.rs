//! `wasi:logging`.

use belljar_telemetry::IntoValue;
use belljar_telemetry::otlp::Severity;
use wasmtime::component::{ComponentType, Lift, Linker};

use super::State;
use crate::recorder::Given;

const INTERFACES: [&str; 2] = ["wasi:logging/logging@0.1.0-draft", "wasi:logging/logging"];

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[allow(dead_code, reason = "wasmtime makes these from their numbers")]
enum Level {
    #[component(name = "trace")]
    Trace,
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
    #[component(name = "critical")]
    Critical,
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    for name in INTERFACES {
        linker.instance(name)?.func_wrap("log", |store, entry: (Level, String, String)| {
            let (level, context, message) = entry;
            let severity = match level {
                Level::Trace => Severity::Trace,
                Level::Debug => Severity::Debug,
                Level::Info => Severity::Info,
                Level::Warn => Severity::Warn,
                Level::Error => Severity::Error,
                Level::Critical => Severity::Fatal,
            };
            let context = (!context.is_empty()).then(|| Given {
                key: "context".into(),
                value: context.into_value(),
                is_content: false,
            });
            store
                .data()
                .record(|it| it.log(severity, &message, Vec::from_iter(context), it.current()));
            Ok(())
        })?;
    }
    Ok(())
}
