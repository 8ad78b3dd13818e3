//! Everything about one triage as a directory of files. Its logs are the one place where a program's output is kept.

mod manifest;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

pub use manifest::verify;

use super::attachments::inner_path;
use super::attempt::Attempt;
use super::case::Case;
use super::document::Document;
use super::project::Project;
use super::recipe::FILE_NAME;
use super::sandbox::CommandResult;
use super::trial::Trial;
use super::vulnerability_report::VulnerabilityReport;
use super::{render, untrusted_dir};
use crate::error::{Error, Result};
use crate::report::quoted;
use crate::text::printable_except;

const MAX_LISTED_CHANGES: usize = 1_000;
const RERUN: &str = "rerun.sh";

pub(super) struct Bundle<'b> {
    pub document: &'b Document,
    pub case: &'b Case,
    pub project: &'b Project,
    pub report: &'b VulnerabilityReport,
}

type Files = BTreeMap<String, Vec<u8>>;

/// Before anything is built.
pub fn make_room(directory: &Path) -> Result<()> {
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
        files.extend(self.rerun_files());
        let write = || {
            for (name, content) in &files {
                let path = directory.join(name);
                fs::create_dir_all(path.parent().unwrap_or(directory))?;
                fs::File::create_new(path)?.write_all(content)?;
            }
            untrusted_dir::make_executable(&directory.join(RERUN))?;
            manifest::write(directory, &files)
        };
        write().map_err(|error| unwritable(directory, &error))
    }

    /// The report, its inputs and the recipe, as they came.
    fn rerun_files(&self) -> Files {
        let Self { case, project, report, .. } = self;
        let mut files: Files = case
            .attachments
            .files
            .iter()
            .map(|input| (format!("report/{}", input.path), input.bytes.clone()))
            .collect();
        let mut triaged = format!("report/{}", report.file_name());
        files.insert(triaged.clone(), report.bytes.clone());
        if let Some(block) = case.block.as_ref().filter(|_| self.document.block_proposed_by.is_some()) {
            triaged += ".proposed.md";
            files.insert(triaged.clone(), block.as_markdown().into());
        }
        // A recipe's variables are credentials, so such a recipe stays where it is.
        let recipe = &project.recipe;
        let mut recipe_word = quoted(&std::path::absolute(&recipe.path).unwrap_or_default().to_string_lossy());
        if recipe.variables().next().is_none() {
            recipe_word = format!("\"$here\"/recipe/{FILE_NAME}");
            files.insert(format!("recipe/{FILE_NAME}"), recipe.text.clone().into());
            let script = recipe
                .property
                .as_ref()
                .and_then(|property| Some((inner_path(&property.written)?, property.script.clone()?)));
            files.extend(script.map(|(name, script)| (format!("recipe/{name}"), script.into())));
        }
        files.insert(RERUN.to_owned(), self.rerun(&triaged, &recipe_word).into());
        files
    }

    fn rerun(&self, report: &str, recipe_word: &str) -> String {
        let Document { target, compare, sandbox, .. } = self.document;
        let commits = [("ref", target.as_ref()), ("compare", compare.as_ref().map(|compare| &compare.revision))];
        let commits: String =
            commits.iter().filter_map(|(flag, revision)| Some(format!(" --{flag} {}", (*revision)?.commit))).collect();
        let [repository, veridor] = [self.project.repository.root.clone(), std::env::current_exe().unwrap_or_default()]
            .map(|path| quoted(&path.to_string_lossy()));
        format!(
            r#"#!/bin/sh
# Triages this bundle's report again, on a ledger of its own: rerun.sh [REPOSITORY] [FLAGS]
set -eu
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
repository={repository}
case ${{1:--}} in -*) ;; *) repository=$1 && shift ;; esac
veridor={veridor}
[ -x "$veridor" ] || veridor=veridor
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$veridor" triage "$here"/{} --repo "$repository"{commits} \
  --recipe {recipe_word} --sandbox {sandbox} --output-dir "$scratch" --ledger "$scratch/ledger.db" "$@"
"#,
            quoted(report)
        )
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
        let plan = json!({"target": document.target, "fetch": recipe.fetch, "build": recipe.build, "run": case.plan});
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

    /// Escaped, since people read logs in terminals.
    fn logs(&self) -> impl Iterator<Item = (String, String)> {
        let of_trial = |prefix: &str, trial: &Trial| {
            let runs = trial
                .attempts
                .iter()
                .zip(1..)
                .map(|(attempt, number)| (format!("logs/{prefix}run-{number}.log"), attempt.log()));
            runs.chain([(format!("logs/{prefix}build.log"), trial.build.iter().map(CommandResult::log).collect())])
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
