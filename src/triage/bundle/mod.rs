//! Writes the evidence of one triage as a directory. A program's output is kept nowhere but in the bundle's logs.

mod manifest;
mod rerun;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

pub use manifest::verify;

use super::attempt::Attempt;
use super::case::Case;
use super::document::Document;
use super::recipe::{Project, Recipe};
use super::sandbox::{CommandResult, Workspace};
use super::trial::Trial;
use super::vulnerability_report::VulnerabilityReport;
use super::{render, untrusted_dir};
use crate::error::{Error, Result};
use crate::text::printable_except;
use manifest::Files;

const MAX_LISTED_CHANGES: usize = 1_000;

pub(super) struct Bundle<'b> {
    pub document: &'b Document,
    pub case: &'b Case,
    pub project: &'b Project,
    pub report: &'b VulnerabilityReport,
}

/// Creates the directory before anything is built, so that a bad `--bundle-out` is rejected early.
pub fn prepare_directories(directory: &Path) -> Result<()> {
    let is_empty = fs::create_dir_all(directory).and_then(|()| Ok(fs::read_dir(directory)?.next().is_none()));
    if is_empty.map_err(|error| unwritable(directory, &error))? {
        return tempfile::tempfile_in(directory).map(drop).map_err(|error| unwritable(directory, &error));
    }
    Err(Error::new(
        format!("--bundle-out {} is not empty", directory.display()),
        "name a new directory: a bundle replaces nothing",
    ))
}

fn unwritable(directory: &Path, error: &io::Error) -> Error {
    Error::new(
        format!("cannot write the bundle {}: {error}", directory.display()),
        "name a new directory in a place that you can write to",
    )
}

fn rendered(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut text = Vec::new();
    render(&mut text).expect("memory can be written to");
    String::from_utf8_lossy(&text).into_owned()
}

fn as_json(value: &impl Serialize) -> String {
    rendered(|out| crate::report::json::write(out, value))
}

impl Bundle<'_> {
    /// Returns the manifest's digest.
    pub fn write(&self, directory: &Path) -> Result<String> {
        let recipe = &self.project.recipe;
        let mut files: Files =
            self.result_files().chain(self.logs()).map(|(name, text)| (name, recipe.masked(&text).into())).collect();
        files.extend(rerun::files(self.document, self.case, self.project, self.report));
        let write = || {
            for (name, content) in &files {
                let path = directory.join(name);
                fs::create_dir_all(path.parent().unwrap_or(directory))?;
                fs::File::create_new(path)?.write_all(content)?;
            }
            untrusted_dir::make_executable(&directory.join(rerun::SCRIPT))?;
            manifest::write(directory, &files)
        };
        write().map_err(|error| unwritable(directory, &error))
    }

    fn result_files(&self) -> impl Iterator<Item = (String, String)> {
        let Self { document, case, project, .. } = self;
        let recipe = &project.recipe;
        let attempts = case.trial.iter().flat_map(|trial| &trial.attempts);
        let changes: Vec<Value> = attempts.map(changed_files).collect();
        let environment = json!({
            "veridor": document.veridor_version,
            "system": format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            "kernel": fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default().trim(),
            "sandbox": document.sandbox,
            "sandbox_version": project.sandbox.version(),
            "toolchains": recipe.toolchains,
            "limits": recipe.limits,
        });
        let compared = case.compared.as_ref().map(|compared| &compared.facts.readings);
        let Recipe { fetch, build, compile, .. } = recipe;
        let plan =
            json!({"target": document.target, "fetch": fetch, "build": build, "compile": compile, "run": case.plan});
        let oracle = json!({"oracle": case.plan.oracle, "runs": case.facts.readings, "compared_runs": compared});
        [
            ("claim.json", as_json(&case.block)),
            ("plan.json", as_json(&plan)),
            ("policy.json", as_json(&document.policy)),
            ("oracle.json", as_json(&oracle)),
            ("changed-files.json", as_json(&changes)),
            ("environment.json", as_json(&environment)),
            ("verdict.json", as_json(document)),
            ("verdict.md", rendered(|out| render::markdown(out, document))),
            ("reply.md", rendered(|out| render::reply(out, document))),
        ]
        .into_iter()
        .map(|(name, text)| (name.to_owned(), text))
    }

    /// Control characters are escaped, since people read logs in terminals.
    fn logs(&self) -> impl Iterator<Item = (String, String)> {
        let of_trial = |prefix: &str, trial: &Trial| {
            let runs = trial
                .attempts
                .iter()
                .zip(1..)
                .map(|(attempt, number)| (format!("logs/{prefix}run-{number}.log"), attempt.log()));
            let build = trial.build.commands.iter().chain(&trial.compilations).map(CommandResult::log).collect();
            runs.chain([(format!("logs/{prefix}build.log"), build)])
                .map(|(name, log)| (name, Workspace::without_its_name(&log, &trial.root)))
                .collect::<Vec<_>>()
        };
        let own = self.case.trial.iter().flat_map(move |trial| of_trial("", trial));
        let logs = own.chain(self.case.compared.iter().flat_map(move |compared| of_trial("compare-", &compared.trial)));
        logs.map(|(name, log)| (name, printable_except(&log, &['\n', '\t']).into_owned()))
    }
}

fn changed_files(attempt: &Attempt) -> Value {
    let files: BTreeMap<_, _> = attempt.changes.iter().take(MAX_LISTED_CHANGES).collect();
    json!({"count": attempt.changes.len(), "files": files})
}
