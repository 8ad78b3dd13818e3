use super::args::ProjectArguments;
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::report::terminal::{BAD, GOOD, Terminal};
use crate::text::counted;
use crate::triage::doctor;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  veridor doctor --repo ./libfoo")]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArguments,
}

pub fn main(Arguments { project }: &Arguments) -> Result<Exit> {
    let diagnosis = doctor::examine(&project.repo, project.recipe.as_deref(), project.sandbox)?;
    let recipe = match &diagnosis.recipe {
        Some(path) => format!("{} is valid", path.display()),
        None => "none yet; `veridor recipe init` writes one".to_owned(),
    };
    let summary = match diagnosis.failures() {
        0 => "each was tried for real. No sandbox is perfect: triage on a throwaway machine that holds no secrets"
            .to_owned(),
        failed => format!("{} failed, so do not triage a stranger's report this way", counted(failed, "check")),
    };
    terminal::print(|out| {
        let terminal = &mut Terminal(out);
        terminal.field("sandbox", &diagnosis.sandbox_version)?;
        terminal.field("recipe", recipe)?;
        for check in &diagnosis.checks {
            match &check.failure {
                None => terminal.led_by(GOOD, "ok       ", &check.guarantee)?,
                Some(failure) => terminal.led_by(BAD, "FAILED   ", format_args!("{}: {failure}", check.guarantee))?,
            }
        }
        terminal.outcome(diagnosis.exit(), summary)
    })?;
    Ok(diagnosis.exit())
}
