//! Building a project on each save, and installing each good build.

mod command;
mod grants;
mod install;
mod project;
mod saves;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use belljar_telemetry::terminal::notice;
use tokio_util::sync::CancellationToken;

pub use self::project::Project;
use self::saves::Saves;
use crate::console::Build;
use crate::install::ToolsFolder;

/// Runs until `stop`, and leaves no build running.
pub async fn follow(
    project: &Project,
    tools: &ToolsFolder,
    stop: &CancellationToken,
    mut report: impl FnMut(Build),
) -> Result<()> {
    let mut saves = Saves::watch(&project.folder, tools.path()).await?;
    let (mut saved, mut is_built) = (BTreeSet::new(), false);
    loop {
        let changed = saved.iter().map(|path: &PathBuf| path.display().to_string()).collect();
        report(Build::Building { command: project.command(), changed });
        let (started, is_current) = (Instant::now(), is_built && project.is_only_grants(&saved));
        let work = async {
            if !is_current {
                project.outdate();
                command::run(project, stop).await?;
            }
            stop.run_until_cancelled(install::install(project, tools)).await.transpose()
        };
        let (outcome, saved_meanwhile) = saves.during(work).await?;
        if stop.is_cancelled() {
            return Ok(());
        }
        is_built = outcome.is_ok();
        report(match outcome {
            Ok(note) => {
                note.flatten().into_iter().for_each(notice);
                Build::Built { seconds: started.elapsed().as_secs_f64() }
            }
            Err(error) => Build::Failed {
                error: format!("{error:#}"),
                output: error.downcast::<command::Failed>().map(|it| it.output).unwrap_or_default(),
            },
        });
        match stop.run_until_cancelled(saves.next(saved_meanwhile)).await {
            Some(next) => saved = next?,
            None => return Ok(()),
        }
    }
}
