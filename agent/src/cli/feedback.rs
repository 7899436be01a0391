//! `sre-copilot feedback`.

use anyhow::{Result, ensure};
use belljar_telemetry::otlp::SpanKind;
use belljar_telemetry::{Config, Options, Telemetry, attribute, names};
use clap::Args;
use opentelemetry::trace::TraceId;

use super::print;
use crate::run::root_of;

#[derive(Args)]
pub struct Feedback {
    /// The run's trace id, as `ask` printed it
    #[arg(value_parser = trace_id)]
    trace_id: TraceId,
    /// How good the answer was, on a scale of your choosing
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    score: f64,
    /// What was judged
    #[arg(long, default_value = "user_feedback")]
    name: String,
}

fn trace_id(text: &str) -> Result<TraceId, &'static str> {
    let is_hex = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let id = TraceId::from_hex(text).ok().filter(|id| is_hex && *id != TraceId::INVALID);
    id.ok_or("expected the 32 hexadecimal digits that `ask` printed")
}

impl Feedback {
    pub fn run(self) -> Result<()> {
        ensure!(self.score.is_finite(), "--score must be a number, such as 1 or 0.5");
        let telemetry = Telemetry::start(Config::from_env(crate::NAME)?, Options::default())?;
        let service = telemetry.service();
        let mut span = service.child("feedback", SpanKind::Internal, &root_of(self.trace_id, true));
        ensure!(span.is_recording(), "feedback has nowhere to go; set OTEL_EXPORTER_OTLP_ENDPOINT");
        let evaluation = vec![
            attribute(names::GEN_AI_EVALUATION_NAME, self.name),
            attribute(names::GEN_AI_EVALUATION_SCORE_VALUE, self.score),
        ];
        span.event(names::event::GEN_AI_EVALUATION_RESULT, evaluation);
        service.end(span);
        ensure!(telemetry.shutdown(), "the collector did not take the score; try again");
        print(format_args!("Scored trace {} with {}.\n", self.trace_id, self.score))
    }
}
