//! Shows what a suite expands to, with a row for each check and a column for each identity.

use std::io::{self, Write};

use serde_json::json;

use super::rows::{Format, RowWriter, markdown_text};
use crate::execute::Preview;
use crate::ledger::{RowSink, ValueRef};
use crate::suite::{Check, Declaration, file};
use crate::text::{counted, printable};

pub fn write(out: &mut dyn Write, declaration: &Declaration, preview: &Preview<'_>, format: Format) -> io::Result<()> {
    if format == Format::Json {
        let checks: Vec<_> = declaration.checks.iter().map(file::Check::from).collect();
        let sequences: Vec<_> = declaration.sequences.iter().map(file::Sequence::from).collect();
        return super::json::write(out, &json!({"checks": checks, "sequences": sequences}));
    }
    table(out, declaration, format)?;
    if matches!(format, Format::Csv | Format::Jsonl) {
        return Ok(());
    }
    let (requests, controls) = (counted(preview.requests, "request"), counted(preview.controls, "control"));
    writeln!(
        out,
        "\n{requests}, before retries and repeats; among them {controls} and {}",
        counted(preview.write_count(), "write")
    )?;
    for write in &preview.writes {
        let line = format!(
            "{} as {} ({})",
            write.request,
            write.senders.iter().map(|name| &***name).collect::<Vec<_>>().join(", "),
            write.subject
        );
        writeln!(out, "- {}", if format == Format::Markdown { markdown_text(&line).into() } else { printable(&line) })?;
    }
    Ok(())
}

fn table(out: &mut dyn Write, declaration: &Declaration, format: Format) -> io::Result<()> {
    let mut writer = RowWriter::new(out, format);
    writer.columns(
        &std::iter::once("check").chain(declaration.identities.keys().map(|name| &**name)).collect::<Vec<_>>(),
    )?;
    let steps = declaration.sequences.iter().flat_map(|sequence| sequence.steps.iter().chain(&sequence.teardown));
    let steps = steps.filter(|step| step.leftover.is_none());
    for check in declaration.checks.iter().chain(steps.map(|step| &step.check)) {
        let cells: Vec<Option<String>> = declaration.identities.keys().map(|identity| cell(check, identity)).collect();
        let cells = cells.iter().map(|cell| cell.as_deref().map_or(ValueRef::Null, ValueRef::from));
        writer.row(&std::iter::once(ValueRef::from(&*check.id)).chain(cells).collect::<Vec<_>>())?;
    }
    writer.finish()
}

/// Returns an expectation in short, such as `served +ann` or `404 -ann -/salary`. A `+` marks what must be in the
/// answer, and a `-` what must not.
fn cell(check: &Check, identity: &str) -> Option<String> {
    let expected = check.expect.get(identity)?;
    let statuses = expected.status.iter().map(u16::to_string).collect::<Vec<_>>().join("/");
    let answer = [statuses, expected.access.map(|access| access.to_string()).unwrap_or_default()]
        .into_iter()
        .filter(|word| !word.is_empty());
    let required =
        expected.contains_marker.iter().map(|name| &**name).chain(expected.contains_fields.keys().map(String::as_str));
    let excluded =
        expected.excludes_marker.iter().map(|name| &**name).chain(expected.excludes_fields.iter().map(String::as_str));
    let words = answer.chain(required.map(|name| format!("+{name}"))).chain(excluded.map(|name| format!("-{name}")));
    let words = words.chain(expected.has_no_effect.then(|| "no-effect".to_owned()));
    Some(words.chain(expected.each.iter().map(|pointer| format!("each:{pointer}"))).collect::<Vec<_>>().join(" "))
}
