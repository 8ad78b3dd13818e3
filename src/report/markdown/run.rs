//! Writes a run as Markdown: its outcome, a table of its findings, and the commands that repeat them.

use std::io::{self, Write};

use super::page::{Page, text};
use crate::history::RunDocument;
use crate::judge::Finding;
use crate::report::findings::{Declared, decided, gravest_first, waiver_in_force};
use crate::report::rule_texts::REMEDY;
use crate::report::run_notes;
use crate::report::terminal::{run_with_commit, word_for};
use crate::text::printable;

const MAX_COMMANDS: usize = 20;

pub fn run(out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
    let (mut page, counts) = (Page::default(), &document.summary);
    page.heading("run", word_for(document.gate.exit_code), document.gate.exit_code);
    page.paragraph(&format!("{}/{} probes matched; {}.", counts.matched, counts.probes, run_notes::outcome(document)));
    page.list(context(document));

    let declared = Declared::of(document);
    let rows = gravest_first(document).into_iter().map(|finding| row(finding, &declared, &document.run_id));
    page.table("finding", ["Verdict", "Probe", "Declared", "Seen", "State", "Where"], rows);

    let decided = decided(document);
    let commands: Vec<String> =
        decided.iter().filter_map(|finding| command(finding, &declared)).take(MAX_COMMANDS).collect();
    page.lines("", commands.into_iter(), "command");
    if !decided.is_empty() {
        page.paragraph(REMEDY);
    }
    page.paragraph(&document.interpretation);
    page.write(out)
}

fn context(document: &RunDocument) -> Vec<(&'static str, String)> {
    let branch = document.git_branch.as_ref().map(|branch| format!(", branch {branch}")).unwrap_or_default();
    let part = if document.partial { ", only some of its checks" } else { "" };
    let items = [
        ("Run", format!("{}{branch}", run_with_commit(&document.run_id, document.git_commit.as_deref()))),
        (
            "Target",
            format!("{} (suite {}, environment {}{part})", document.target, document.suite, document.environment),
        ),
    ];
    let origins = (!document.origins.is_empty()).then(|| ("Also sent to", document.origins.join(", ")));
    items.into_iter().chain(origins).chain(run_notes::all(document)).collect()
}

fn row(finding: &Finding, declared: &Declared<'_>, run_id: &str) -> [String; 6] {
    let waived =
        waiver_in_force(finding).map(|waiver| format!("; waived through {}: {}", waiver.expires, waiver.reason));
    let earlier = finding.first_seen.as_ref().filter(|first| first.run_id != run_id);
    let since = earlier.map(|first| format!("; since {}", run_with_commit(&first.run_id, first.git_commit.as_deref())));
    [
        format!("{} ({}){}", finding.verdict, finding.evidence_grade, waived.unwrap_or_default()),
        declared.title(finding),
        finding.declared.clone(),
        format!("{}: {}", finding.seen, finding.message),
        format!("{}{}", finding.diff, since.unwrap_or_default()),
        declared.file_and_line(finding).unwrap_or_default(),
    ]
}

fn command(finding: &Finding, declared: &Declared<'_>) -> Option<String> {
    let script = declared.script(finding)?;
    let notes: String = script.notes().iter().map(|(label, note)| format!("; {label} {note}")).collect();
    let lines: String = script.lines.iter().map(|line| format!("    {}\n", printable(line))).collect();
    Some(format!("\n{}\n\n{lines}", text(&format!("To repeat {}{}:", finding.cell, notes.replacen(';', ",", 1)))))
}
