//! `rerun.sh`, which repeats a triage from its bundle, and the files that the script reads.

use super::manifest::Files;
use crate::report::quoted;
use crate::triage::case::Case;
use crate::triage::document::Document;
use crate::triage::recipe::{FILE_NAME, Project};
use crate::triage::untrusted_dir::inner_path;
use crate::triage::vulnerability_report::VulnerabilityReport;

pub const SCRIPT: &str = "rerun.sh";

/// The script, with unchanged copies of the report, its inputs and the recipe.
pub fn files(document: &Document, case: &Case, project: &Project, report: &VulnerabilityReport) -> Files {
    let mut files: Files =
        case.attachments.files.iter().map(|input| (format!("report/{}", input.path), input.bytes.clone())).collect();
    let mut triaged = format!("report/{}", report.file_name());
    files.insert(triaged.clone(), report.bytes.clone());
    if let Some(block) = case.block.as_ref().filter(|_| document.block_proposed_by.is_some()) {
        triaged += ".proposed.md";
        files.insert(triaged.clone(), block.as_markdown().into());
    }
    // A recipe's variables are credentials, so a recipe that has any is not copied.
    let recipe = &project.recipe;
    let mut recipe_word = quoted(&std::path::absolute(&recipe.path).unwrap_or_default().to_string_lossy());
    if recipe.variables().next().is_none() {
        recipe_word = format!("\"$here\"/recipe/{FILE_NAME}");
        files.insert(format!("recipe/{FILE_NAME}"), recipe.text.clone().into());
        let property = recipe
            .property
            .as_ref()
            .and_then(|property| Some((inner_path(&property.written)?, property.script.clone()?)));
        files.extend(property.map(|(name, script)| (format!("recipe/{name}"), script.into())));
    }
    files.insert(SCRIPT.to_owned(), script(document, project, &triaged, &recipe_word).into());
    files
}

fn script(document: &Document, project: &Project, report: &str, recipe_word: &str) -> String {
    let Document { target, compare, sandbox, .. } = document;
    let commits = [("ref", target.as_ref()), ("compare", compare.as_ref().map(|compare| &compare.revision))];
    let commits: String =
        commits.iter().filter_map(|(flag, revision)| Some(format!(" --{flag} {}", (*revision)?.commit))).collect();
    let flags: String = document.block_flags.iter().map(|flag| format!(" {}", quoted(flag))).collect();
    let [repository, veridor] = [project.repository.root.clone(), std::env::current_exe().unwrap_or_default()]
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
"$veridor" triage "$here"/{} --repo "$repository"{commits}{flags} \
  --recipe {recipe_word} --sandbox {sandbox} --output-dir "$scratch" --ledger "$scratch/ledger.db" "$@"
"#,
        quoted(report)
    )
}
