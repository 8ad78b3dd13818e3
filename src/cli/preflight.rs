use std::path::PathBuf;

use super::args::{BuildArguments, ProjectArguments};
use super::terminal::{self, ProgressBar};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output::{self, OutputFile};
use crate::triage::preflight::{Conclusion, Preflight};
use crate::triage::{Fields, VulnerabilityReport, render};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  veridor preflight --repo ./libfoo --ref v2.3.1 --class CWE-122 --input poc.bin --run './build/parse_demo poc.bin' >>report.md"
)]
pub struct Arguments {
    /// A report whose block is to be completed. It is not changed
    draft: Option<PathBuf>,
    /// The tag, branch or commit to build [default: the draft's, else HEAD]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The other version, for the oracle `differential`
    #[arg(long, value_name = "REF")]
    compare: Option<String>,
    #[command(flatten)]
    project: ProjectArguments,
    #[command(flatten)]
    build: BuildArguments,
    /// A new file for the block [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    fields: Fields,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let project = arguments.project.open(&arguments.build)?;
    if let Some(output) = arguments.output.as_ref().filter(|output| output.is_file()) {
        return Err(Error::new(
            format!("{} exists already", output.display()),
            "choose another --output, and paste the block into your report",
        ));
    }
    let preflight = Preflight {
        project: &project,
        draft: &arguments.draft.as_deref().map(VulnerabilityReport::read).transpose()?.unwrap_or_default(),
        fields: &arguments.fields,
        reference: arguments.reference.as_deref(),
        compare: arguments.compare.as_deref(),
        progress: &ProgressBar::new(),
    };
    let (document, conclusion) = preflight.run()?;
    let _ = render::card(&mut terminal::stderr(), &document);
    match &conclusion {
        Conclusion::Completed(block) => {
            let file = OutputFile::given([("--output", &arguments.output)]);
            output::write_or_print(file.first(), &[], |out| out.write_all(block.as_bytes()))?;
        }
        Conclusion::Withheld(_) => {
            terminal::notice("no block was written, since a maintainer would get this verdict too")
        }
        Conclusion::Interrupted(_) => {}
    }
    Ok(conclusion.exit())
}
