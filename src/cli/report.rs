use std::path::PathBuf;

use clap::ValueEnum;

use super::args::LedgerArguments;
use super::terminal;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::history::{self, Reference, RunVerdicts, SavedDrift, SavedRun};
use crate::ledger::{RunState, Verb};
use crate::map::MapDocument;
use crate::output::{self, OutputFile};
use crate::report::{self, RunFormat};
use crate::text::workflow_commands::Syntax;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  veridor report --format junit --output veridor.xml\n  veridor report git:1a2b3c4d --format markdown"
)]
pub struct Arguments {
    /// The run: its id, latest~N, a baseline's name, git:COMMIT or branch:NAME [default: latest]
    #[arg(value_name = "REF", group = "source")]
    reference: Option<String>,
    /// A run document, in place of the ledger
    #[arg(long, value_name = "FILE", group = "source")]
    from_run: Option<PathBuf>,
    /// The JSON of `drift` or of `map --drift`, to render as Markdown
    #[arg(long, value_name = "FILE", group = "source")]
    from_drift: Option<PathBuf>,
    /// [default: by the extension of --output, else markdown]
    #[arg(long, ignore_case = true)]
    format: Option<RunFormat>,
    /// [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Only this suite
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    location: LedgerArguments,
}

/// The reports that a run writes as it ends.
#[derive(clap::Args)]
pub struct ReportOutputs {
    /// Write the run document here too
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    /// Write SARIF 2.1.0
    #[arg(long, value_name = "PATH")]
    sarif: Option<PathBuf>,
    /// Write a report, in any format of `veridor report`; repeatable
    #[arg(long, value_name = "FORMAT=PATH", value_parser = format_and_path)]
    report: Vec<(RunFormat, PathBuf)>,
}

impl ReportOutputs {
    pub fn named(&self) -> Vec<(RunFormat, OutputFile)> {
        let of_flag =
            |format, flag, path: &Option<PathBuf>| Some((format, OutputFile { what: flag, path: path.clone()? }));
        let reports =
            self.report.iter().map(|(format, path)| (*format, OutputFile { what: "--report", path: path.clone() }));
        [of_flag(RunFormat::Json, "--json", &self.json), of_flag(RunFormat::Sarif, "--sarif", &self.sarif)]
            .into_iter()
            .flatten()
            .chain(reports)
            .collect()
    }
}

fn format_and_path(written: &str) -> std::result::Result<(RunFormat, PathBuf), String> {
    let parsed = written.split_once('=').filter(|(_, path)| !path.is_empty());
    parsed.and_then(|(format, path)| Some((RunFormat::from_str(format.trim(), true).ok()?, path.into()))).ok_or_else(
        || {
            let names: Vec<String> = RunFormat::value_variants()
                .iter()
                .filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned()))
                .collect();
            format!("write it like junit=veridor.xml; the formats are {}", names.join(", "))
        },
    )
}

fn format_for(extension: &str) -> Option<RunFormat> {
    RunFormat::from_str(extension, true).ok().or(extension.eq_ignore_ascii_case("xml").then_some(RunFormat::Junit))
}

fn syntax_of(format: RunFormat) -> Syntax {
    match format {
        RunFormat::Junit | RunFormat::Html => Syntax::Markup,
        RunFormat::Csv => Syntax::Csv,
        RunFormat::Sarif | RunFormat::GitlabSast | RunFormat::Codequality | RunFormat::Json | RunFormat::Markdown => {
            Syntax::Text
        }
    }
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let by_extension = || format_for(arguments.output.as_ref()?.extension()?.to_str()?);
    let format = arguments.format.or_else(by_extension).unwrap_or(RunFormat::Markdown);
    let destination = OutputFile::given([("--output", &arguments.output)]);
    let mut kept = OutputFile::given([
        ("the file that it is made from", &arguments.from_run),
        ("the file that it is made from", &arguments.from_drift),
    ]);
    kept.extend(arguments.location.ledger_files());
    let write_or_print = |render: &dyn Fn(&mut dyn std::io::Write) -> std::io::Result<()>| {
        match destination.first().filter(|file| file.path.as_os_str() != "-") {
            None => terminal::print_as(syntax_of(format), render),
            file => output::write_or_print(file, &kept, render),
        }
        .map(|()| Exit::Passed)
    };
    let only_as = |what: &str, formats: &str| {
        Error::new(format!("{what} has no findings to put in that format"), format!("pass --format {formats}"))
    };

    if let Some(path) = &arguments.from_drift {
        let SavedDrift { drift, gate, .. } = SavedDrift::read(path)?;
        return if format == RunFormat::Markdown {
            write_or_print(&|out| report::markdown::drift(out, &drift, &gate))
        } else {
            Err(only_as("drift", "markdown"))
        };
    }
    if let Some(path) = &arguments.from_run {
        let document = SavedRun::read_document(path)?;
        return write_or_print(&|out| format.write(out, &document));
    }
    let ledger = arguments.location.open()?;
    let reference = Reference::parse(arguments.reference.as_deref().unwrap_or("latest"));
    let (run, newer_map) = history::run_to_report(&ledger, &reference, arguments.suite.as_deref())?;
    if let Some(map) = newer_map {
        terminal::notice(&format!("this is the latest run; for the newer map, name {}", map.run_id));
    }
    if run.verb != Verb::Map {
        let document = history::document(&ledger, run)?;
        return write_or_print(&|out| format.write(out, &document));
    }
    if run.state == RunState::Incomplete {
        return Err(Error::new(format!("map {} is incomplete", run.run_id), "`veridor matrix` shows what it got"));
    }
    let map = MapDocument::read(&ledger, run.clone())?;
    match format {
        RunFormat::Markdown => write_or_print(&|out| report::markdown::map(out, &map)),
        RunFormat::Json => write_or_print(&|out| report::json::write(out, &map)),
        RunFormat::Html => {
            let verdicts = RunVerdicts::read(&ledger, &run, None)?;
            write_or_print(&|out| report::html::map_page(out, &map, &verdicts))
        }
        _ => Err(only_as("a map", "markdown, html or json")),
    }
}
