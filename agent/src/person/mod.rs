//! Asking the person at the terminal, whatever stdin and stdout are.

mod field;

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Read};
use std::time::Duration;

use belljar_telemetry::terminal::{self, inert, inert_lines};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{QueueSelector, tcflush, ttyname};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use field::Field;

/// A blocking read could not be given up when the call ends. macOS cannot poll a terminal.
const LOOK_EVERY: Duration = Duration::from_millis(30);

/// Is asked one thing at a time.
pub struct Person(Mutex<File>);

impl Person {
    /// `None` unless stderr, where questions are shown, is a terminal.
    pub fn at_terminal() -> Option<Self> {
        let stderr = Some(std::io::stderr()).filter(IsTerminal::is_terminal)?;
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let name = ttyname(stderr, Vec::new()).ok()?;
        // After `su`, the terminal is another user's, and opens only under its common name.
        let paths = [name.as_c_str(), c"/dev/tty"];
        let keys = paths.into_iter().find_map(|it| rustix::fs::open(it, flags, Mode::empty()).ok());
        Some(Self(Mutex::new(keys?.into())))
    }

    /// The values of the form's fields, or `None` if the person declines.
    pub async fn ask(
        &self,
        server: &str,
        message: &str,
        form: &Value,
    ) -> Option<Map<String, Value>> {
        let keys = self.0.lock().await;
        terminal::flush();
        // What was typed before the question was shown is no answer to it.
        tcflush(&*keys, QueueSelector::IFlush).ok()?;
        let quoted = inert_lines(message.trim()).replace('\n', "\n  | ");
        eprint!("\n{} asks:\n  | {quoted}\n", inert(server));
        let fields = Field::all(form);
        if fields.is_empty() {
            let answer = read_line(&keys, "Accept? [y/N] ").await?;
            return (field::yes_or_no(&answer) == Some(true)).then(Map::new);
        }
        eprintln!("Ctrl-D declines.");
        let mut values = Map::new();
        for field in fields {
            let value = loop {
                match field.parse(&read_line(&keys, &field.prompt()).await?) {
                    Ok(value) => break value,
                    Err(why) => eprintln!("{}", inert(&why)),
                }
            };
            values.extend(value.map(|value| (field.name.to_owned(), value)));
        }
        Some(values)
    }
}

/// Ends the prompt's line if the person did not.
struct Unanswered;

impl Drop for Unanswered {
    fn drop(&mut self) {
        terminal::notice("(not answered)");
    }
}

/// `None` at Ctrl-D.
async fn read_line(mut keys: &File, prompt: &str) -> Option<String> {
    eprint!("{}", inert(prompt));
    let unanswered = Unanswered;
    let (mut line, mut byte) = (Vec::new(), [0]);
    while !line.ends_with(b"\n") {
        match keys.read(&mut byte) {
            Ok(1) => line.extend(byte),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                tokio::time::sleep(LOOK_EVERY).await
            }
            _ => return None,
        }
    }
    std::mem::forget(unanswered);
    Some(String::from_utf8_lossy(&line).trim().into())
}
