//! `sre-copilot ask`.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::dialogue::{Dialogue, DialogueArgs};
use crate::memory::Slot;
use crate::report::Termination;
use crate::text;

/// 2 is a wrong command line.
const STOPPED: u8 = 3;

#[derive(Args)]
pub struct Ask {
    /// What to find out; `-` stands for stdin. The mock model also takes `call TOOL {json}`
    #[arg(required = true)]
    question: Vec<String>,
    /// Follow up on the last `ask`
    #[arg(long = "continue", short = 'c')]
    follow_up: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dialogue: DialogueArgs,
}

impl Ask {
    pub async fn run(self) -> Result<ExitCode> {
        let question = self.question()?;
        let follows: &[Slot] = if self.follow_up { &[Slot::Ask] } else { &[] };
        let mut dialogue = Dialogue::open(&self.dialogue, Slot::Ask, follows).await?;
        // A file or a pipe gets the answer alone, without the tries that failed halfway.
        dialogue.session.agent.echo = !self.json && std::io::stdout().is_terminal();
        let report = dialogue.ask(&question, &super::on_interrupt()).await;
        dialogue.session.close().await;

        let report = report?;
        let ending = report.termination_reason;
        dialogue.print(report, self.json)?;
        Ok(match ending {
            Termination::Completed => ExitCode::SUCCESS,
            Termination::Error => ExitCode::FAILURE,
            _ => ExitCode::from(STOPPED),
        })
    }

    fn question(&self) -> Result<String> {
        let mut question = String::new();
        for word in &self.question {
            if word == "-" {
                let bytes = text::read_limited(std::io::stdin()).context("cannot use stdin")?;
                // One bad byte in a log line is no reason to refuse an alert.
                question += &format!("\n\n{}\n\n", encoding_rs::UTF_8.decode(&bytes).0.trim());
            } else {
                question += &format!("{word} ");
            }
        }
        Ok(question.trim().into())
    }
}
