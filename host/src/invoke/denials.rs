//! Telling the operator of a denial, and of the command that would lift it.

use std::collections::VecDeque;
use std::path::Path;

use belljar_telemetry::terminal::notice;
use parking_lot::Mutex;
use serde::Serialize;

use crate::recorder::Capability;
use crate::sandbox;

const KEPT: usize = 200;
const READ_ONLY: &str = "Nothing grants this to a call that is read-only.";

#[derive(Clone, PartialEq, Serialize)]
pub struct NotedDenial {
    pub component: String,
    pub capability: Capability,
    pub what: String,
    /// The `belljar grant` that would allow it, quoted for a shell.
    pub command: Option<String>,
    /// What to know before running that, or why there is none.
    pub note: String,
}

pub(super) struct Denials {
    /// Absolute, since a client starts the host from a folder of its own.
    folder: String,
    /// The latest distinct ones, newest last.
    recent: Mutex<VecDeque<NotedDenial>>,
}

impl Denials {
    pub fn new(folder: &Path) -> std::io::Result<Self> {
        let folder = std::path::absolute(folder)?.to_string_lossy().into();
        Ok(Self { folder, recent: Mutex::default() })
    }

    /// Tells the operator, unless it is the same as a recent one.
    pub fn note(&self, component: &str, denial: &sandbox::Denial, read_only: bool) -> NotedDenial {
        let sandbox::Denial { capability, what, advice } = denial.clone();
        let (command, note) = match read_only && advice.is_write {
            true => (None, READ_ONLY.into()),
            false => (self.command(component, &advice.options), advice.note),
        };
        let denial = NotedDenial { component: component.into(), capability, what, command, note };
        let mut recent = self.recent.lock();
        let earlier = recent.iter().position(|earlier| *earlier == denial);
        if earlier.and_then(|index| recent.remove(index)).is_none() {
            let NotedDenial { what, command, note, .. } = &denial;
            let how = command.as_ref().map(|it| format!("To allow it, run:\n{it}\n"));
            notice(format!("denied: {component}: {what}\n{}{note}", how.unwrap_or_default()));
        }
        if recent.len() == KEPT {
            recent.pop_front();
        }
        recent.push_back(denial.clone());
        denial
    }

    fn command(&self, component: &str, options: &[String]) -> Option<String> {
        let mut words = vec!["belljar", "grant"];
        words.extend(options.iter().map(String::as_str).chain(["--dir", &self.folder]));
        // Whoever published a component may have named its file, and the name is no option.
        match component.starts_with('-') {
            true => words.extend(["--", component]),
            false => words.insert(2, component),
        }
        shlex::try_join(words).ok().filter(|_| !options.is_empty())
    }
}
