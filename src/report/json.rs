//! JSON that is safe to print: the control characters that JSON allows unescaped are escaped too.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::text::printable_except;
use crate::text::workflow_commands::{CommandEscaper, Syntax};

pub fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut out = CommandEscaper::new(out, Syntax::Text);
    let mut buffered = BufWriter::with_capacity(64 * 1024, Escaping(&mut out));
    serde_json::to_writer_pretty(&mut buffered, value)?;
    writeln!(buffered)?;
    buffered.flush()
}

/// Each write can be escaped alone, because serde writes whole characters and a `BufWriter` never splits a write.
struct Escaping<'w>(&'w mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        if json.is_ascii() && !json.contains(&0x7f) {
            self.0.write_all(json)?;
        } else {
            self.0.write_all(printable_except(&String::from_utf8_lossy(json), &['\n']).as_bytes())?;
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
