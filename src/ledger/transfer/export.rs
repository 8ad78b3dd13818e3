//! Writes runs as JSON Lines.

use std::io::{self, Write};

use rusqlite::types::ValueRef;
use serde_json::json;

use super::{FORMAT, VERSION};
use crate::error::{Error, Result};
use crate::ledger::event::{COLUMNS, Content};
use crate::ledger::snapshot::Item;
use crate::ledger::{Ledger, Tally};
use crate::text::printable;

impl Ledger {
    /// The outer error is a failure to read the ledger, and the inner one is a failure to write to `out`.
    pub fn export(&self, is_wanted: &dyn Fn(&str) -> bool, out: &mut dyn Write) -> Result<io::Result<Tally>> {
        let mut lines = LineWriter { out, line: String::new(), run_id: String::new(), tally: Tally::default() };
        let mut written = lines.object(&json!({"format": FORMAT, "schema_version": VERSION}));
        let streamed = self.stream_runs(is_wanted, &mut |item| {
            if written.is_ok() {
                written = lines.item(item);
            }
            written.as_ref().map_err(|error| Error::new(error, "")).copied()
        });
        if written.is_ok() {
            streamed?;
        }
        let Tally { runs, events } = lines.tally;
        Ok(written.and_then(|()| lines.object(&json!({"runs": runs, "events": events}))).map(|()| lines.tally))
    }
}

struct LineWriter<'l> {
    out: &'l mut dyn Write,
    line: String,
    run_id: String,
    tally: Tally,
}

impl LineWriter<'_> {
    fn item(&mut self, item: Item<'_>) -> io::Result<()> {
        match item {
            Item::Run { run_id, events, last_hash } => {
                self.run_id = run_id.to_owned();
                self.tally.runs += 1;
                self.object(&json!({"run_id": run_id, "events": events, "last_hash": hex::encode(last_hash)}))
            }
            Item::Document(json) => self.object(&json!({"json": String::from_utf8_lossy(json)})),
            Item::Event { content, .. } => self.event(content),
        }
    }

    fn object(&mut self, object: &serde_json::Value) -> io::Result<()> {
        writeln!(self.out, "{}", printable(&object.to_string()))
    }

    /// Builds the JSON by hand for speed, because nearly every line of an export is an event.
    fn event(&mut self, content: &Content<'_>) -> io::Result<()> {
        let line = &mut self.line;
        line.clear();
        line.push_str("{\"run_id\":");
        push_text(line, &self.run_id);
        for ((name, _), value) in COLUMNS.iter().zip(content).filter(|(_, value)| **value != ValueRef::Null) {
            line.extend([",\"", name, "\":"]);
            match *value {
                ValueRef::Text(text) => push_text(line, &String::from_utf8_lossy(text)),
                ValueRef::Blob(bytes) => push_text(line, &hex::encode(bytes)),
                number => line.push_str(&number.as_i64().unwrap_or_default().to_string()),
            }
        }
        line.push_str("}\n");
        self.tally.events += 1;
        self.out.write_all(line.as_bytes())
    }
}

fn push_text(line: &mut String, text: &str) {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        line.extend(["\"", text, "\""]);
    } else {
        line.push_str(&printable(&serde_json::Value::from(text).to_string()));
    }
}
