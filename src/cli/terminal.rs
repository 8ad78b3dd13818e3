//! Results go to stdout; notices, errors and progress to stderr.

use std::io::{self, Read, Write};

use anstyle::AnsiColor;
use indicatif::{ProgressDrawTarget, ProgressStyle};

use crate::error::{Error, Result, printed};
use crate::ledger::RowSink;
use crate::progress::Progress;
use crate::report::rows::{Format, RowWriter};
use crate::text::workflow_commands::{CommandEscaper, Syntax};
use crate::text::{printable, printable_except};

/// Colours are dropped when stdout is not a terminal, or `NO_COLOR` is set.
pub fn stdout(syntax: Syntax) -> impl Write {
    CommandEscaper::new(anstream::stdout().lock(), syntax)
}

pub fn stderr() -> impl Write {
    CommandEscaper::new(anstream::stderr().lock(), Syntax::Text)
}

/// Prints text for people, or JSON.
pub fn print(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    print_as(Syntax::Text, render)
}

pub fn print_as(syntax: impl Into<Syntax>, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = stdout(syntax.into());
    printed(render(&mut out).and_then(|()| out.flush()))
}

pub fn print_rows(format: Format, produce: impl FnOnce(&mut dyn RowSink) -> Result<()>) -> Result<()> {
    write_rows(&mut stdout(format.into()), format, produce)
}

pub fn write_rows(
    out: &mut dyn Write,
    format: Format,
    produce: impl FnOnce(&mut dyn RowSink) -> Result<()>,
) -> Result<()> {
    let mut writer = RowWriter::new(out, format);
    produce(&mut writer)?;
    printed(writer.finish())
}

pub fn notice(message: &str) {
    let _ = writeln!(stderr(), "veridor: {}", printable(message));
}

pub fn error(error: &Error) {
    let (red, cyan) = (AnsiColor::Red.on_default().bold(), AnsiColor::Cyan.on_default().bold());
    let mut out = stderr();
    let _ = writeln!(out, "{red}error:{red:#} {}", printable(&error.cause));
    for line in &error.excerpt {
        let _ = writeln!(out, "{}", printable(line));
    }
    let _ = writeln!(out, "{cyan}help:{cyan:#} {}", printable_except(&error.remedy, &['\n']).replace('\n', "\n      "));
}

/// Shows how much of a large file was read, if stderr is a terminal.
pub fn with_progress<R: Read>(file: R, bytes: u64) -> impl Read {
    let style = ProgressStyle::with_template("{bar:40} {bytes}/{total_bytes} read").expect("the template is valid");
    indicatif::ProgressBar::new(bytes).with_style(style).wrap_read(file)
}

/// Draws only when stderr is a terminal, and clears itself when dropped.
pub struct ProgressBar(indicatif::ProgressBar);

impl ProgressBar {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{bar:40} {pos}/{len} requests, {elapsed}").expect("the template is valid");
        Self(indicatif::ProgressBar::hidden().with_style(style))
    }
}

impl Progress for ProgressBar {
    fn notice(&self, message: &str) {
        self.0.suspend(|| notice(message));
    }

    fn starting(&self, requests: usize) {
        self.0.set_length(requests as u64);
        self.0.set_draw_target(ProgressDrawTarget::stderr());
        self.0.tick();
    }

    fn request_done(&self) {
        self.0.inc(1);
    }
}
