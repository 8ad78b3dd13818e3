use super::args::ProjectArguments;
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::report::terminal::{BAD, GOOD, Terminal};
use crate::text::counted;
use crate::triage::recipe::{FILE_NAME, Recipe};
use crate::triage::{Repository, doctor};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  veridor doctor --repo ./libfoo")]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArguments,
}

pub fn main(Arguments { project }: &Arguments) -> Result<Exit> {
    let root = Repository::open(&project.repo).map_or(project.repo.clone(), |repository| repository.root);
    let has_recipe = project.recipe.is_some() || root.join(FILE_NAME).exists();
    let recipe = has_recipe.then(|| Recipe::find(project.recipe.as_deref(), &root)).transpose()?;
    let (version, checks) = doctor::examine(project.sandbox, recipe.as_ref())?;
    let (exit, summary) = match checks.iter().filter(|check| check.failure.is_some()).count() {
        0 => (
            Exit::Passed,
            "each was tried for real. No sandbox is perfect: triage on a throwaway machine that holds no secrets"
                .to_owned(),
        ),
        failed => (
            Exit::Failed,
            format!("{} failed, so do not triage a stranger's report this way", counted(failed, "check")),
        ),
    };
    terminal::print(|out| {
        let terminal = &mut Terminal(out);
        terminal.field("sandbox", version)?;
        terminal.field(
            "recipe",
            recipe.map_or("none yet; `veridor recipe init` writes one".to_owned(), |recipe| {
                format!("{} is valid", recipe.path.display())
            }),
        )?;
        for check in &checks {
            match &check.failure {
                None => terminal.led_by(GOOD, "ok       ", &check.guarantee)?,
                Some(failure) => terminal.led_by(BAD, "FAILED   ", format_args!("{}: {failure}", check.guarantee))?,
            }
        }
        terminal.outcome(exit, summary)
    })?;
    Ok(exit)
}
