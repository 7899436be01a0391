//! Measures Belljar and its peers from outside, so that every server meets the same client.

mod client;
mod folder;
mod issuer;
mod lab;
mod line;
mod measure;
mod mock;
mod peers;
mod process;
mod report;
mod row;
mod rows;
mod server;
mod soak;
mod stats;
mod wire;
mod work;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand, value_parser};

use crate::lab::Lab;

/// Measures Belljar and its peers. Run it from the repository's root, after `make bench`.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    compare: Compare,
    /// The binary to measure
    #[arg(long, global = true, default_value = "target/dist/belljar")]
    belljar: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Make mixed calls while components are replaced, and check that nothing is lost or leaks
    Soak {
        /// How many calls to make
        #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1000..))]
        calls: u64,
    },
}

#[derive(Args)]
struct Compare {
    /// Rows, or sets of rows
    #[arg(default_value = "headline", value_parser = PossibleValuesParser::new(rows::names()))]
    rows: Vec<String>,
    /// How often each server is measured [default: 5, or fewer for a slow row]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    rounds: Option<u32>,
    /// How long one measurement lasts
    #[arg(long, default_value = "500ms", value_parser = humantime::parse_duration)]
    time: Duration,
    /// Measure only the contenders whose name holds this text, such as Belljar
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
    /// The folder for results.md and results.svg
    #[arg(long, default_value = "target/bench")]
    out: PathBuf,
}

fn main() -> Result<()> {
    let Cli { command, compare: options, belljar } = Cli::parse();
    let lab = Lab::new(&belljar, options.time)?;
    match command {
        Some(Command::Soak { calls }) => soak::run(&lab, calls).map_err(|it| lab.explain(it)),
        None => compare(&lab, &options),
    }
}

fn compare(lab: &Lab, options: &Compare) -> Result<()> {
    let (mut lines, mut failures) = (Vec::new(), Vec::new());
    for (name, build) in rows::select(&options.rows) {
        let started = Instant::now();
        let mut fail = |error: anyhow::Error| {
            let error = format!("{name}: {:#}", lab.explain(error));
            eprintln!("{error}");
            failures.push(error);
        };
        match build(lab) {
            Ok(rows) => {
                for row in rows {
                    lines.extend(row.only(&options.only).measure(options.rounds, &mut fail));
                }
            }
            Err(error) => fail(error),
        }
        lab.release();
        eprintln!("measured {name} in {} s", started.elapsed().as_secs());
    }

    let caption = report::caption(options.rounds, options.time)?;
    let table = report::table(&caption, &lines, &failures);
    println!("{table}");
    std::fs::create_dir_all(&options.out)?;
    std::fs::write(options.out.join("results.md"), table)?;
    std::fs::write(options.out.join("results.svg"), report::chart(&caption, &lines))?;
    eprintln!("wrote results.md and results.svg in {}", options.out.display());
    ensure!(failures.is_empty(), "{} measurements did not count", failures.len());
    Ok(())
}
