use std::path::PathBuf;

use clap::builder::ArgPredicate;

use super::args::{LedgerArguments, ModelArguments, note};
use super::terminal::{self, ProgressBar};
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::report::json;
use crate::scan::record::Recorder;
use crate::scan::review::{self, Reviewer};
use crate::scan::{self, Document, FailOn, Gate, Options, outputs, render};
use crate::text::counted;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Markdown,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  veridor scan . --openapi-out openapi.json --checks-out leads.yaml")]
pub struct Arguments {
    /// The root of the JavaScript or TypeScript source
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Write the endpoints as a description for `map` and `coverage`: JSON if it is named so, else YAML
    #[arg(long, value_name = "PATH")]
    openapi_out: Option<PathBuf>,
    /// Write the leads as checks for `run`
    #[arg(long, value_name = "PATH")]
    checks_out: Option<PathBuf>,
    /// Replace those files even if they were edited, or written by something else
    #[arg(long)]
    force: bool,
    /// Report what has changed since this commit, and gate on the new leads only
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Take the function of this name for a guard, as a `// veridor-guard` comment above it does
    #[arg(long, value_name = "FUNCTION")]
    guard: Vec<String>,
    /// Accept that a framework, a language, an endpoint or a path was not analyzed
    #[arg(long, value_name = "NAME")]
    ignore: Vec<String>,
    /// Which leads make it exit 1. With --since the default is `lead`
    #[arg(long, value_name = "WHAT", default_value = "none", ignore_case = true)]
    #[arg(default_value_if("since", ArgPredicate::IsPresent, "lead"))]
    fail_on: FailOn,
    /// Exit 3 if an endpoint was not analyzed or any source not read, also without --fail-on
    #[arg(long)]
    require_complete: bool,
    /// Pass --fail-on although an endpoint was not analyzed or any source not read
    #[arg(long, conflicts_with = "require_complete")]
    allow_unmeasured: bool,
    /// A name for this scan in the ledger
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    model: ModelArguments,
    /// Estimate the tokens of a review; sends and writes nothing
    #[arg(long)]
    dry_run: bool,
    /// The most tokens that the review may use
    #[arg(long, value_name = "TOKENS")]
    budget: Option<u64>,
    /// Take finished reviews of unchanged leads from the ledger
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let (root, ledger) = (scan::root_of(&arguments.directory)?, arguments.location.ledger());
    let gate = Gate::new(arguments.fail_on, arguments.require_complete, arguments.allow_unmeasured);
    let written = outputs::given(&arguments.openapi_out, &arguments.checks_out);
    output::reject_overwrites(&written, &arguments.location.ledger_files())?;
    written.iter().try_for_each(output::reject_replacing_a_ledger)?;
    written.iter().filter(|_| !arguments.force && !arguments.dry_run).try_for_each(outputs::reject_replacing_edits)?;
    let model = if arguments.dry_run { None } else { arguments.model.model()? };

    let options = Options { since: arguments.since.as_deref(), guards: &arguments.guard, ignored: &arguments.ignore };
    let mut document = scan::scan(&root, &options)?;
    if arguments.dry_run {
        let estimate = review::estimate(&document, &root);
        document.decide(gate, None);
        print(arguments.format, &document)?;
        terminal::notice(&format!(
            "a review of {} would take about {} tokens, and more where the model thinks or reads on; a call needs up to {} of --budget to start. Nothing was sent",
            counted(estimate.leads, "lead"),
            estimate.tokens,
            estimate.min_budget
        ));
        return Ok(document.decision.exit_code);
    }
    arguments.location.prepare_directories(&written)?;
    let mut recorder = Recorder::start(&ledger, &root, &mut document, gate, note(arguments.label.clone()))?;
    let (progress, resume) = (ProgressBar::new(), arguments.resume.then_some(&*ledger));
    let reviewer = model.as_ref().map(|model| Reviewer {
        model,
        root: &root,
        budget: arguments.budget,
        resume,
        progress: &progress,
    });
    let review = reviewer.map(|reviewer| reviewer.review(&mut document, &mut recorder)).transpose()?;
    document.decide(gate, review);
    recorder.seal(&document)?;

    let printed = print(arguments.format, &document);
    for file in &written {
        terminal::notice(&outputs::write(file, &document)?);
    }
    printed.map(|()| document.decision.exit_code)
}

fn print(format: Format, document: &Document) -> Result<()> {
    terminal::print(|out| match format {
        Format::Text => render::text(out, document),
        Format::Json => json::write(out, document),
        Format::Sarif => render::sarif(out, document),
        Format::Markdown => render::markdown(out, document),
    })
}
