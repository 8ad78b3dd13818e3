use std::path::PathBuf;

use super::args::{BuildArguments, LedgerArguments, ModelArguments, ProjectArguments};
use super::terminal::{self, ProgressBar};
use crate::error::Result;
use crate::exit::Exit;
use crate::report::json;
use crate::triage::code_block::Choice;
use crate::triage::{Fields, Triage, VulnerabilityReport, bundle, render};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Card,
    Json,
    Sarif,
    /// For a job summary
    Markdown,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  veridor triage report.md --repo ./libfoo --ref v2.3.1 --compare main --bundle-out case-17"
)]
pub struct Arguments {
    /// Markdown, with an `rrs` block unless you give its steps. Its inputs lie beside it
    report: PathBuf,
    /// The tag, branch or commit to build [default: the report's target.ref]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// Try this version too, as to learn whether it is already fixed
    #[arg(long, value_name = "REF")]
    compare: Option<String>,
    #[command(flatten)]
    project: ProjectArguments,
    #[command(flatten)]
    build: BuildArguments,
    /// What to print
    #[arg(long, value_name = "FORMAT", default_value = "card", ignore_case = true, alias = "format")]
    output: Output,
    /// A new directory for the evidence, the logs, a draft reply and rerun.sh
    #[arg(long, value_name = "DIR")]
    bundle_out: Option<PathBuf>,
    /// A name for this triage in the ledger, such as the report's number
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Save the report's Nth code block as an input, and run it unless you give --run; repeatable
    #[arg(long, value_name = "N[=FILE]")]
    code_block: Vec<Choice>,
    #[command(flatten)]
    fields: Fields,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let (project, report, model) = (
        arguments.project.open(&arguments.build)?,
        VulnerabilityReport::read(&arguments.report)?,
        arguments.model.model()?,
    );
    let ledger = arguments.location.ledger();
    let prepare = || {
        arguments.bundle_out.iter().try_for_each(|directory| bundle::prepare_directories(directory))?;
        arguments.location.prepare_directories(&[])
    };
    let triage = Triage {
        project: &project,
        report: &report,
        reference: arguments.reference.as_deref(),
        compare: arguments.compare.as_deref(),
        fields: &arguments.fields,
        code_blocks: &arguments.code_block,
        model: model.as_ref(),
        bundle: arguments.bundle_out.as_deref(),
        ledger: &ledger,
        label: super::args::note(arguments.label.clone()),
        progress: &ProgressBar::new(),
        prepare: &prepare,
    };
    let document = triage.run()?;
    terminal::print(|out| match arguments.output {
        Output::Card => render::card(out, &document),
        Output::Json => json::write(out, &document),
        Output::Sarif => render::sarif(out, &document),
        Output::Markdown => render::markdown(out, &document),
    })?;
    Ok(document.exit_code)
}
