//! Writes lines for a terminal. All text goes through `printable`, so a user's text cannot inject control codes.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::header::ReportHeader;
use crate::exit::Exit;
use crate::text::{listed, printable};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

pub struct Terminal<'w>(pub &'w mut dyn Write);

impl Terminal<'_> {
    pub fn line(&mut self, style: Style, text: impl Display) -> io::Result<()> {
        writeln!(self.0, "{style}{}{style:#}", printable(&text.to_string()))
    }

    pub fn led_by(&mut self, style: Style, lead: impl Display, text: impl Display) -> io::Result<()> {
        writeln!(self.0, "{style}{}{style:#} {}", printable(&lead.to_string()), printable(&text.to_string()))
    }

    pub fn field(&mut self, label: &str, text: impl Display) -> io::Result<()> {
        self.led_by(FAINT, format_args!("{label:<9}"), text)
    }

    pub fn detail(&mut self, label: &str, text: impl Display) -> io::Result<()> {
        self.led_by(FAINT, format_args!("  {label:<9}"), text)
    }

    /// `only_a_part` is what to say if the run was partial.
    pub(super) fn target(&mut self, header: &ReportHeader<'_>, only_a_part: &str) -> io::Result<()> {
        let ReportHeader { target, origins, suite, environment, branch, commit, partial, .. } = *header;
        let context = [
            Some(format!("suite {suite}")),
            partial.then(|| only_a_part.to_owned()),
            (environment != target).then(|| format!("environment {environment}")),
            branch.map(|branch| format!("branch {branch}")),
            commit.map(|commit| format!("commit {}", short_commit(commit))),
        ];
        self.field("target", format_args!("{target} ({})", listed(context.into_iter().flatten())))?;
        self.other_origins(origins)
    }

    pub fn other_origins(&mut self, origins: &[String]) -> io::Result<()> {
        if origins.is_empty() { Ok(()) } else { self.field("also", origins.join(", ")) }
    }

    pub fn gap(&mut self) -> io::Result<()> {
        writeln!(self.0)
    }

    pub fn outcome(&mut self, exit: Exit, text: impl Display) -> io::Result<()> {
        self.led_by(style_of(exit), format_args!("{} (exit {}):", word_for(exit), u8::from(exit)), text)
    }
}

pub fn word_for(exit: Exit) -> &'static str {
    match exit {
        Exit::Passed => "PASSED",
        Exit::Failed => "FAILED",
        Exit::Sigint | Exit::Sigterm => "INTERRUPTED",
        Exit::NotMeasured | Exit::Error | Exit::Bug => "NOT MEASURED",
    }
}

pub fn style_of(exit: Exit) -> Style {
    match exit {
        Exit::Passed => GOOD,
        Exit::Failed => BAD,
        _ => DOUBTFUL,
    }
}

pub fn short_commit(commit: &str) -> &str {
    let is_hash = commit.len() >= 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { &commit[..12] } else { commit }
}

/// Returns text such as `20270105T101500Z-3fa9c1 (commit 1a2b3c4d5e6f)`.
pub fn run_with_commit(run_id: &str, commit: Option<&str>) -> String {
    commit.map_or(run_id.to_owned(), |commit| format!("{run_id} (commit {})", short_commit(commit)))
}
