//! The settings file, through every change to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use belljar_telemetry::terminal::notice;

use super::{File, Settings, path_in};
use crate::config::{self, Due, Loaded, Watched};

/// The file, and the last good settings that it held.
pub struct SettingsFile {
    pub path: PathBuf,
    pub current: Arc<Settings>,
    /// What is wrong with the file now.
    pub error: Option<String>,
    /// The text that `current` came from.
    text: String,
    watched: Watched,
}

impl SettingsFile {
    /// A file that was `chosen` must exist; the folder's own need not.
    pub fn open(folder: &Path, chosen: Option<PathBuf>) -> Result<Self> {
        if let Some(path) = &chosen {
            ensure!(path.exists(), "the settings file {} does not exist", path.display());
        }
        let path = chosen.unwrap_or_else(|| path_in(folder));
        let Loaded { value, text, watched, .. } = loop {
            let loaded = checked(&path, config::load(&path));
            if !loaded.watched.may_be_half_read() {
                break loaded;
            }
            std::thread::sleep(Duration::from_millis(50));
        };
        let settings = value?;
        if let Some(why) = settings.access.shut_out.first() {
            return Err(anyhow!("{}: {why}", path.display()));
        }
        Ok(Self {
            current: Arc::new(settings),
            error: None,
            text: text.unwrap_or_default(),
            path,
            watched,
        })
    }

    /// Reads the file again if that is due. True if the settings or the error changed.
    pub fn refresh(&mut self) -> bool {
        let due = self.watched.look(self.error.is_some());
        if due == Due::Nothing {
            return false;
        }
        let Loaded { value, text, watched, .. } = checked(&self.path, config::load(&self.path));
        let (next, text) =
            (value.and_then(|it| self.check_successor(it)), text.unwrap_or_default());
        if due == Due::MaybePartial || self.watched.changed() {
            let narrower =
                next.ok().filter(|it| !text.is_empty() && it.gives_no_more_than(&self.current));
            return narrower.is_some_and(|settings| self.adopt(settings));
        }
        self.watched = watched;
        let path = self.path.display();
        let (next, error) = match next {
            Ok(next) => {
                self.text = text;
                let out = Some(next.access.shut_out.join("; ")).filter(|it| !it.is_empty());
                (Some(next), out.map(|why| format!("{path}: {why}; that caller is refused")))
            }
            // Tokens are read again all the same, so that one can be withdrawn or rotated.
            Err(error) => (
                checked(&self.path, config::load_text(&self.path, &self.text)).value.ok(),
                Some(format!("{error:#}; the last good settings stay in force")),
            ),
        };
        let changed = error != self.error;
        if changed {
            error.iter().for_each(|error| notice(format!("error: {error}")));
            self.error = error;
        }
        next.is_some_and(|settings| self.adopt(settings)) || changed
    }

    fn adopt(&mut self, next: Settings) -> bool {
        let read_once = [
            ("telemetry", next.telemetry != self.current.telemetry),
            ("history", next.history.fixed() != self.current.history.fixed()),
        ];
        for (section, _) in read_once.into_iter().filter(|(_, changed)| *changed) {
            let path = self.path.display();
            notice(format!("warning: {path}: [{section}] changed; restart to apply it"));
        }
        let changed = next != *self.current;
        if changed {
            self.current = Arc::new(next);
        }
        changed
    }

    fn check_successor(&self, next: Settings) -> Result<Settings> {
        ensure!(
            next.access.authenticates() || !self.current.access.authenticates(),
            "{} no longer sets up authentication, which takes a restart",
            self.path.display()
        );
        Ok(next)
    }
}

fn checked(path: &Path, loaded: Loaded<File>) -> Loaded<Settings> {
    let Loaded { value, text, sources, watched } = loaded;
    let check = |file| Settings::new(file, sources.clone());
    let value =
        value.and_then(|file| check(file).map_err(|it| anyhow!("{}: {it}", path.display())));
    Loaded { value, text, sources, watched }
}
