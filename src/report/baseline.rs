//! Writes a baseline file with one cell on each line, so that a boundary that moved is one line of a diff.

use std::io::{self, Write};

use serde_json::Value;

use crate::history::BaselineFile;
use crate::text::{printable, printable_except};

pub fn write(out: &mut dyn Write, file: &BaselineFile) -> io::Result<()> {
    let mut entries = Vec::new();
    for (key, value) in serde_json::to_value(file)?.as_object().into_iter().flatten() {
        let text = match value {
            Value::Array(cells) if key == "cells" => {
                let lines: Vec<String> =
                    cells.iter().map(|cell| format!("\n  {}", printable(&cell.to_string()))).collect();
                format!("[{}\n]", lines.join(","))
            }
            _ => printable_except(&format!("{value:#}"), &['\n']).into_owned(),
        };
        entries.push(format!("\n\"{key}\": {text}").replace('\n', "\n  "));
    }
    writeln!(out, "{{{}\n}}", entries.join(","))
}
