//! One run's cells: a grid for a person, and a row for each cell for a program.

use std::io::{self, Write};

use super::rows::{Format, RowWriter, markdown_text};
use super::terminal::{FAINT, STRONG, Terminal};
use crate::history::{Matrix, MatrixCell, Run};
use crate::ledger::{RowSink, ValueRef};

pub(super) const LEGEND: &str = "+NAME: the answer held that identity's marker. ?: not measured.";

/// `run` is `None` if the matrix comes from a baseline file.
pub fn write(out: &mut dyn Write, run: Option<&Run>, matrix: &Matrix, format: Format) -> io::Result<()> {
    let heading = run.map_or("A baseline file".to_owned(), |run| {
        format!("{} {}, {}, started {}", run.verb, run.run_id, run.state, run.started_at)
    });
    match format {
        Format::Table => {
            let terminal = &mut Terminal(out);
            terminal.line(STRONG, heading)?;
            if let Some(run) = run {
                terminal.target(&run.into(), "only a part of it")?;
            }
            terminal.gap()?;
            grid(terminal.0, matrix, matrix.rows(), format)?;
            terminal.line(FAINT, LEGEND)
        }
        Format::Markdown => {
            writeln!(out, "{}. {}\n", markdown_text(&heading), markdown_text(LEGEND))?;
            grid(out, matrix, matrix.rows(), format)
        }
        Format::Csv | Format::Json | Format::Jsonl => cells(out, run, matrix, format),
    }
}

pub(super) fn grid<'m>(
    out: &mut dyn Write,
    matrix: &Matrix,
    rows: impl Iterator<Item = &'m [MatrixCell]>,
    format: Format,
) -> io::Result<()> {
    let mut writer = RowWriter::new(out, format);
    let identities = matrix.identities.iter().map(|name| &**name);
    writer.columns(&std::iter::once("subject").chain(identities).collect::<Vec<_>>())?;
    for row in rows {
        let mut cells = row.iter().peekable();
        let texts = matrix.identities.iter().map(|identity| cells.next_if(|cell| cell.identity == *identity).map(text));
        let texts: Vec<String> =
            std::iter::once(row[0].subject.to_string()).chain(texts.map(Option::unwrap_or_default)).collect();
        writer.row(&texts.iter().map(|text| ValueRef::from(text.as_str())).collect::<Vec<_>>())?;
    }
    writer.finish()
}

/// Returns a cell's text, such as `200 served +ann`.
fn text(cell: &MatrixCell) -> String {
    let answer = match (cell.status, cell.reason) {
        _ if cell.is_skipped() => "skipped".to_owned(),
        (Some(status), _) if cell.measured => format!("{status} {}", cell.access),
        (Some(status), _) => format!("? {status}"),
        (None, reason) => format!("? {}", reason.map_or("", <&str>::from)).trim_end().to_owned(),
    };
    let markers = cell.own_marker.then_some(&cell.identity).into_iter().chain(&cell.foreign_markers);
    markers.fold(answer, |text, marker| format!("{text} +{marker}"))
}

fn cells(out: &mut dyn Write, run: Option<&Run>, matrix: &Matrix, format: Format) -> io::Result<()> {
    let mut writer = RowWriter::new(out, format);
    writer.columns(&[
        "run_id",
        "subject",
        "identity",
        "status",
        "access",
        "reason",
        "measured",
        "own_marker",
        "foreign_markers",
    ])?;
    for cell in &matrix.cells {
        writer.row(&[
            run.map_or(ValueRef::Null, |run| ValueRef::from(&*run.run_id)),
            ValueRef::from(&*cell.subject),
            ValueRef::from(&*cell.identity),
            cell.status.map_or(ValueRef::Null, |status| ValueRef::Integer(status.into())),
            ValueRef::from(<&str>::from(cell.access)),
            cell.reason.map_or(ValueRef::Null, |reason| ValueRef::from(<&str>::from(reason))),
            ValueRef::Integer(cell.measured.into()),
            ValueRef::Integer(cell.own_marker.into()),
            ValueRef::from(&*cell.foreign_markers.join(", ")),
        ])?;
    }
    writer.finish()
}
