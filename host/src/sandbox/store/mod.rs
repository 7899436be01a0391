//! What a component keeps between calls: keys and values, in the user's state folder.
//!
//! A store belongs to one name in one tools folder, so new bytes under that name keep it.

mod database;
mod operation;
mod statements;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use belljar_telemetry::folders;
use belljar_telemetry::terminal::notice;
use tokio::runtime::Runtime;
use tokio::sync::Mutex;

use self::database::Database;
pub use self::operation::{Action, Operation, Refusal, Reply};
use crate::history::folder_key;

/// Beside the stores. No component's name starts with a dot.
const REMOVED: &str = ".removed";

/// One component's. Nothing is opened or made until it is used.
pub struct Store {
    tools: PathBuf,
    stem: String,
    folder: OnceLock<Result<PathBuf, String>>,
    /// Operations queue here, so that a component takes one thread at most.
    session: Arc<Mutex<Session>>,
}

#[derive(Default)]
struct Session {
    database: Option<Database>,
    /// What the operator was last told.
    trouble: Option<String>,
}

impl Store {
    pub fn of(tools: &Path, stem: &str) -> Self {
        let (tools, stem) = (tools.into(), stem.into());
        Self { tools, stem, folder: OnceLock::new(), session: Arc::default() }
    }

    /// Where its files are, or would be.
    pub fn folder(&self) -> Result<&Path> {
        let folder = self.folder.get_or_init(|| {
            let state = folders::state_path().and_then(|it| Ok(std::path::absolute(it)?));
            let state = state.map_err(|error| error.to_string())?;
            Ok(state.join("stores").join(folder_key(&self.tools)).join(&self.stem))
        });
        folder.as_deref().map_err(|why| anyhow!("{why}"))
    }

    /// A change is committed when this returns. Once begun, it ends even if this is dropped.
    pub async fn apply(
        self: Arc<Self>,
        operation: Operation,
        quota: u64,
        threads: &Runtime,
    ) -> Result<Reply, Refusal> {
        let mut session = self.session.clone().lock_owned().await;
        let applying = threads.spawn_blocking(move || {
            self.apply_here(&mut session.database, &operation, quota).map_err(|error| {
                error.downcast().unwrap_or_else(|error| self.report(&mut session, &error))
            })
        });
        applying.await.unwrap_or(Err(Refusal::Unusable))
    }

    fn apply_here(
        &self,
        database: &mut Option<Database>,
        operation: &Operation,
        quota: u64,
    ) -> Result<Reply> {
        let folder = self.folder()?;
        database.take_if(|open| !open.is_at(folder));
        if database.is_none() {
            *database = Database::open(folder, operation.is_change())?;
        }
        match database {
            Some(open) => statements::apply(&mut open.connection, operation, quota),
            None => Ok(Reply::of_nothing(operation)),
        }
    }

    /// The cause may name the host's paths, so the tool is not given it.
    fn report(&self, session: &mut Session, error: &anyhow::Error) -> Refusal {
        let place = self.folder().map(|it| format!(" in {}", it.display())).unwrap_or_default();
        let cause = database::explain(error);
        let trouble = format!("error: {}: its store{place} cannot be used: {cause}", self.stem);
        if session.trouble.as_ref() != Some(&trouble) {
            notice(trouble.clone());
        }
        *session = Session { database: None, trouble: Some(trouble) };
        Refusal::Unusable
    }

    /// Moves it to where no later component of this name finds it. None if it was never written.
    pub fn set_aside(&self) -> Result<Option<PathBuf>> {
        let Some(folder) = self.folder().ok().filter(|it| it.exists()) else { return Ok(None) };
        let (removed, now) = (folder.with_file_name(REMOVED), SystemTime::now());
        let aside =
            removed.join(format!("{}-{}", self.stem, humantime::format_rfc3339_millis(now)));
        std::fs::create_dir_all(removed)
            .and_then(|()| std::fs::rename(folder, &aside))
            .with_context(|| format!("cannot move its store, {}", folder.display()))?;
        Ok(Some(aside))
    }
}
