//! `sre-copilot chat`.

use std::sync::mpsc;

use anyhow::{Context, Result};
use belljar_telemetry::signals::on_signals;
use belljar_telemetry::terminal;
use clap::Args;
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::signal::unix::SignalKind;
use tokio::sync::oneshot;

use super::dialogue::{Dialogue, DialogueArgs};
use super::print;
use crate::memory::{Memory, Slot};

const HELP: &str = "Ctrl-C ends a question, /new starts afresh, and Ctrl-D leaves.";

#[derive(Args)]
pub struct Chat {
    /// Go on with the last `chat` or `ask`
    #[arg(long = "continue", short = 'c')]
    follow_up: bool,
    #[command(flatten)]
    dialogue: DialogueArgs,
}

impl Chat {
    pub async fn run(self) -> Result<()> {
        let follows: &[Slot] = if self.follow_up { &[Slot::Ask, Slot::Chat] } else { &[] };
        let mut dialogue = Dialogue::open(&self.dialogue, Slot::Chat, follows).await?;
        dialogue.session.agent.echo = true;
        let outcome = converse(&mut dialogue).await;
        dialogue.session.close().await;
        outcome
    }
}

async fn converse(dialogue: &mut Dialogue<'_>) -> Result<()> {
    let leave = on_signals(&[SignalKind::terminate(), SignalKind::hangup()]);
    let tools = dialogue.check(&super::on_interrupt()).await?;
    terminal::notice(format!(
        "Model: {}. Tools: {tools}. {HELP}",
        dialogue.session.agent.model.name
    ));
    let editor = Editor::start()?;
    while let Some(line) = leave.run_until_cancelled(editor.read()).await {
        let question = match line? {
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Interrupted) => continue,
            line => line.context("cannot read the question")?,
        };
        match question.trim() {
            "" => {}
            "/help" => terminal::notice(HELP),
            "/new" => dialogue.memory = Memory::default(),
            "/exit" | "/quit" | "exit" | "quit" => break,
            question => match dialogue.ask(question, &super::on_interrupt()).await {
                Ok(report) => dialogue.print(report, false).and_then(|()| print("\n"))?,
                Err(error) => terminal::notice(format!("error: {error:#}")),
            },
        }
    }
    Ok(())
}

type Line = rustyline::Result<String>;

/// Reads on a thread of its own, which the program need not wait for when it is told to end.
struct Editor {
    requests: mpsc::Sender<oneshot::Sender<Line>>,
    /// The terminal's settings, which a read that is given up leaves changed.
    settings: Option<rustix::termios::Termios>,
}

impl Editor {
    fn start() -> Result<Self> {
        let config = rustyline::Config::builder().auto_add_history(true).build();
        let mut editor = DefaultEditor::with_config(config)?;
        let (requests, received) = mpsc::channel::<oneshot::Sender<Line>>();
        std::thread::spawn(move || {
            for reply in received {
                reply.send(editor.readline("> ")).ok();
            }
        });
        Ok(Self { requests, settings: tcgetattr(std::io::stdin()).ok() })
    }

    async fn read(&self) -> Result<Line> {
        terminal::flush();
        let (reply, line) = oneshot::channel();
        self.requests.send(reply)?;
        Ok(line.await?)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        if let Some(settings) = &self.settings {
            tcsetattr(std::io::stdin(), OptionalActions::Now, settings).ok();
        }
    }
}
