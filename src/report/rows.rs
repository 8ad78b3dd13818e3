//! Streams rows as a table, CSV, JSON, JSON Lines or Markdown.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::ledger::{RowSink, ValueRef};
use crate::text::workflow_commands::{Syntax, starts_like_a_command};
use crate::text::{printable, printable_except};

/// A table's columns are sized on this many rows, so that it streams too.
const SIZING_ROWS: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "text")]
    Table,
    Csv,
    Json,
    Jsonl,
    #[value(alias = "md")]
    Markdown,
}

impl From<Format> for Syntax {
    fn from(format: Format) -> Self {
        if format == Format::Csv { Self::Csv } else { Self::Text }
    }
}

pub struct RowWriter<'w> {
    out: &'w mut dyn Write,
    format: Format,
    columns: Vec<String>,
    rows: usize,
    /// A table's first rows, which are held back until the column widths are known.
    held: Vec<Vec<String>>,
    widths: Vec<usize>,
}

impl<'w> RowWriter<'w> {
    pub fn new(out: &'w mut dyn Write, format: Format) -> Self {
        Self { out, format, columns: Vec::new(), rows: 0, held: Vec::new(), widths: Vec::new() }
    }

    pub fn finish(mut self) -> io::Result<()> {
        match self.format {
            Format::Table if self.widths.is_empty() => self.release_table()?,
            Format::Json => writeln!(self.out, "{}", if self.rows == 0 { "[]" } else { "\n]" })?,
            _ => {}
        }
        self.out.flush()
    }

    fn release_table(&mut self) -> io::Result<()> {
        let header: Vec<String> = self.columns.iter().map(|name| printable(name).into_owned()).collect();
        let held = std::mem::take(&mut self.held);
        let width = |column: usize| held.iter().chain([&header]).map(|row| row[column].width()).max().unwrap_or(0);
        self.widths = (0..header.len()).map(width).collect();
        let rule: Vec<String> = self.widths.iter().map(|width| "-".repeat(*width)).collect();
        [&header, &rule].into_iter().chain(&held).try_for_each(|row| self.table_line(row))
    }

    fn table_line(&mut self, cells: &[String]) -> io::Result<()> {
        let mut line = String::new();
        for (cell, width) in cells.iter().zip(&self.widths) {
            line.push_str(cell);
            line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.width()) + 2));
        }
        writeln!(self.out, "{}", line.trim_end())
    }

    fn csv_line<'v>(&mut self, cells: impl Iterator<Item = ValueRef<'v>>) -> io::Result<()> {
        let fields: Vec<String> = cells.map(csv_field).collect();
        // A line that starts with a quote is no workflow command, and quotes change no value.
        let must_quote = fields.first().is_some_and(|first| starts_like_a_command(first));
        let style = if must_quote { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary };
        let mut line = csv::WriterBuilder::new().buffer_capacity(256).quote_style(style).from_writer(Vec::new());
        line.write_record(&fields)?;
        self.out.write_all(&line.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }

    fn markdown_line(&mut self, cells: impl Iterator<Item = String>) -> io::Result<()> {
        writeln!(self.out, "| {} |", cells.collect::<Vec<_>>().join(" | "))
    }

    fn json_object(&self, values: &[ValueRef<'_>]) -> String {
        let entries = self.columns.iter().cloned().zip(values.iter().map(|value| json_value(*value)));
        printable(&serde_json::Value::Object(entries.collect()).to_string()).into_owned()
    }
}

impl RowSink for RowWriter<'_> {
    fn columns(&mut self, names: &[&str]) -> io::Result<()> {
        self.columns = distinct(names);
        let columns = self.columns.clone();
        match self.format {
            Format::Csv => self.csv_line(columns.iter().map(|name| ValueRef::from(name.as_str()))),
            Format::Markdown => {
                self.markdown_line(columns.iter().map(|name| markdown_text(name)))?;
                self.markdown_line(columns.iter().map(|_| "---".to_owned()))
            }
            Format::Table | Format::Json | Format::Jsonl => Ok(()),
        }
    }

    fn row(&mut self, values: &[ValueRef<'_>]) -> io::Result<()> {
        self.rows += 1;
        match self.format {
            Format::Csv => self.csv_line(values.iter().copied()),
            Format::Markdown => self.markdown_line(values.iter().map(|value| markdown_text(&text_of(*value)))),
            Format::Jsonl => writeln!(self.out, "{}", self.json_object(values)),
            Format::Json => {
                write!(self.out, "{}\n  {}", if self.rows == 1 { "[" } else { "," }, self.json_object(values))
            }
            Format::Table => {
                let cells: Vec<String> = values.iter().map(|value| printable(&text_of(*value)).into_owned()).collect();
                if !self.widths.is_empty() {
                    return self.table_line(&cells);
                }
                self.held.push(cells);
                if self.rows == SIZING_ROWS { self.release_table() } else { Ok(()) }
            }
        }
    }
}

/// Numbers repeated column names, which would otherwise overwrite each other in a JSON object.
fn distinct(names: &[&str]) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |name: &&str| {
        let mut candidates =
            std::iter::once((*name).to_owned()).chain((2..).map(|ordinal| format!("{name}_{ordinal}")));
        candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
    };
    names.iter().map(name).collect()
}

fn text_of(value: ValueRef<'_>) -> Cow<'_, str> {
    match value {
        ValueRef::Null => "".into(),
        ValueRef::Integer(number) => number.to_string().into(),
        ValueRef::Real(number) => format!("{number:?}").into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text),
        ValueRef::Blob(bytes) => hex::encode(bytes).into(),
    }
}

fn json_value(value: ValueRef<'_>) -> serde_json::Value {
    match value {
        ValueRef::Null => serde_json::Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(_) | ValueRef::Blob(_) => text_of(value).into(),
    }
}

/// Puts an apostrophe before text that starts like a formula, which a spreadsheet would otherwise run.
fn csv_field(value: ValueRef<'_>) -> String {
    let text = text_of(value);
    let like_a_formula = matches!(value, ValueRef::Text(_))
        && (text.starts_with('\t') || text.trim_start().starts_with(['=', '+', '-', '@']));
    format!("{}{}", if like_a_formula { "'" } else { "" }, printable_except(&text, &['\n', '\t']))
}

pub fn markdown_text(text: &str) -> String {
    let text = printable(text);
    let characters: Vec<char> = text.chars().collect();
    let mut escaped = String::with_capacity(text.len());
    for (index, &character) in characters.iter().enumerate() {
        let inside_a_word = index > 0
            && characters[index - 1].is_alphanumeric()
            && characters.get(index + 1).is_some_and(|next| next.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if inside_a_word => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}
