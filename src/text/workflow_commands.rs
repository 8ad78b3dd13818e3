//! Keeps GitHub Actions from obeying a user's text. Its runner takes a line of output for a command if the line starts
//! with `::` after any white space, or has `##[` anywhere.

use std::io::{self, Write};

use memchr::{memmem, memrchr};

const BUFFER_BYTES: usize = 8 * 1024;

/// The syntax of an output, which decides how a character can be spelled out in it.
#[derive(Clone, Copy, Debug)]
pub enum Syntax {
    /// Text for people, and JSON. JSON has these characters only inside strings, where the escapes keep the value.
    Text,
    /// XML and HTML.
    Markup,
    /// CSV has no escapes, so it is left as it is.
    Csv,
}

pub fn starts_like_a_command(line: &str) -> bool {
    // Colours may be dropped later, and the runner drops a byte order mark at the start of the output.
    let is_blank = |character: &char| character.is_whitespace() || *character == '\u{feff}';
    anstream::adapter::strip_str(line).flat_map(str::chars).skip_while(is_blank).take(2).eq([':', ':'])
}

/// A buffered writer that spells out one character of each command. It passes on only whole lines until it is flushed.
pub struct CommandEscaper<W: Write> {
    out: W,
    syntax: Syntax,
    pending: Vec<u8>,
}

impl<W: Write> CommandEscaper<W> {
    pub fn new(out: W, syntax: Syntax) -> Self {
        Self { out, syntax, pending: Vec::new() }
    }

    fn pass_on(&mut self, length: usize) -> io::Result<()> {
        let lines = &self.pending[..length];
        let may_hold_a_command = ["::", "##["].iter().any(|start| memmem::find(lines, start.as_bytes()).is_some());
        let written = match self.syntax {
            Syntax::Text if may_hold_a_command => write_escaped(&mut self.out, lines, r"\u003a", r"##\u005b"),
            Syntax::Markup if may_hold_a_command => write_escaped(&mut self.out, lines, "&#58;", "##&#91;"),
            _ => self.out.write_all(lines),
        };
        self.pending.drain(..length);
        written
    }
}

fn write_escaped(out: &mut impl Write, lines: &[u8], colon: &str, opening: &str) -> io::Result<()> {
    let escaped = |line: &str| line.replacen(':', colon, starts_like_a_command(line).into()).replace("##[", opening);
    out.write_all(
        String::from_utf8_lossy(lines).split_inclusive(['\n', '\r']).map(escaped).collect::<String>().as_bytes(),
    )
}

impl<W: Write> Write for CommandEscaper<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let before = self.pending.len();
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= BUFFER_BYTES
            && let Some(end) = memrchr(b'\n', bytes)
        {
            self.pass_on(before + end + 1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on(self.pending.len())?;
        self.out.flush()
    }
}

impl<W: Write> Drop for CommandEscaper<W> {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_spelled_out_however_the_writes_are_split() {
        for (syntax, text, expected) in [
            (Syntax::Text, "::error::x", r"\u003a:error::x"),
            (Syntax::Text, "a\n \t\u{a0}\u{3000}::a::\r::b::", "a\n \t\u{a0}\u{3000}\\u003a:a::\r\\u003a:b::"),
            (Syntax::Text, "\u{1b}[2m  \u{1b}[0m ::a::", "\u{1b}[2m  \u{1b}[0m \\u003a:a::"),
            (Syntax::Text, "a ###[error]x ##[group]", r"a ###\u005berror]x ##\u005bgroup]"),
            (Syntax::Text, "é::a http://[::1] : : #[a] ## [b]", "é::a http://[::1] : : #[a] ## [b]"),
            (Syntax::Markup, "::a:: ##[b]", "&#58;:a:: ##&#91;b]"),
            (Syntax::Csv, "a,##[b]", "a,##[b]"),
        ] {
            for (padding, size) in [(0, 1_000), (BUFFER_BYTES - 1, 1), (BUFFER_BYTES - 1, 3)] {
                let (padding, mut out) = ("\n".repeat(padding), Vec::new());
                let mut escaper = CommandEscaper::new(&mut out, syntax);
                format!("{padding}{text}").as_bytes().chunks(size).for_each(|chunk| escaper.write_all(chunk).unwrap());
                drop(escaper);
                assert_eq!(String::from_utf8(out).unwrap().strip_prefix(&padding), Some(expected), "{syntax:?}");
            }
        }
    }
}
