//! Small pieces of a page. Colour never carries a meaning alone, but always comes with a sign and a word.

use chrono::{DateTime, Utc};
use maud::{Markup, html};

use crate::exit::Exit;
use crate::report::header::ReportHeader;
use crate::report::terminal::short_commit;
use crate::text::counted;

const MAX_NAMES_LISTED: usize = 5_000;
const MAX_COMMAND_ROWS: usize = 30;

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Good,
    Bad,
    Doubtful,
    Plain,
}

impl Tone {
    pub fn class(self) -> &'static str {
        self.into()
    }

    /// Returns this tone if the count is above zero, and `Plain` otherwise.
    pub fn if_any(self, count: usize) -> Self {
        if count > 0 { self } else { Self::Plain }
    }
}

pub fn badge(tone: Tone, word: &str) -> Markup {
    html! { span.badge.(tone.class()) { (word) } }
}

/// Returns the tone and the words for an exit code. A pass with gaps or tolerated findings must not look clean.
pub fn gate_outcome(exit: Exit, findings: usize, has_gaps: bool) -> (Tone, &'static str) {
    match exit {
        Exit::Passed if has_gaps => (Tone::Doubtful, "Passed, with gaps"),
        Exit::Passed if findings > 0 => (Tone::Doubtful, "Passed, with findings"),
        Exit::Passed => (Tone::Good, "Passed"),
        Exit::Failed => (Tone::Bad, "Failed"),
        Exit::Sigint | Exit::Sigterm => (Tone::Doubtful, "Interrupted"),
        Exit::NotMeasured | Exit::Error | Exit::Bug => (Tone::Doubtful, "Not measured"),
    }
}

pub fn logo() -> Markup {
    html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" width="22" height="22" aria-hidden="true" {
            rect width="24" height="24" rx="6" fill="#3557d4" {}
            path d="M6 7l6 11 6-11M12 5v5" fill="none" stroke="#fff" stroke-width="2.4" stroke-linecap="round" stroke-linejoin="round" {}
        }
    }
}

pub fn formatted(rfc_3339: &str, format: &str) -> String {
    rfc_3339.parse::<DateTime<Utc>>().map_or(rfc_3339.to_owned(), |time| time.format(format).to_string())
}

pub fn time(rfc_3339: &str) -> Markup {
    html! { time datetime=(rfc_3339) title={ (rfc_3339) } { (formatted(rfc_3339, "%-d %b %Y, %H:%M")) } }
}

pub fn commit(commit: Option<&str>) -> Markup {
    html! {
        @if let Some(commit) = commit { code.commit title=(commit) { (short_commit(commit)) } }
        @else { span.faint { "no commit" } }
    }
}

pub fn cell_name(subject: &str, identity: &str) -> Markup {
    html! { span.subject { (subject) } " " span.faint { "as" } " " span.identity { (identity) } }
}

/// Renders a message that was written for a terminal, showing the text between backticks as code.
pub fn prose(text: &str) -> Markup {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
        @else { (text) }
    }
}

pub fn figure(tone: Tone, value: &str, label: &str) -> Markup {
    html! { div.figure.(tone.class()) { strong { (value) } span { (label) } } }
}

/// Draws a figure whose label fits its number, such as `1 change to more access`.
pub fn count_figure(tone: Tone, count: usize, noun: &str, rest: &str) -> Markup {
    let label = format!("{} {rest}", counted(count, noun));
    let (number, label) = label.trim_end().split_once(' ').unwrap_or_default();
    figure(tone.if_any(count), number, label)
}

/// Draws a command as a field, because the keyboard can select a field's text in a page without a script.
pub fn command(text: &str) -> Markup {
    let rows: usize = text.lines().map(|line| line.len() / 100 + 1).sum();
    html! { textarea.command readonly rows=(rows.min(MAX_COMMAND_ROWS)) aria-label="Command" spellcheck="false" { (text) } }
}

pub fn names(all: &[impl AsRef<str>], noun: &str) -> Markup {
    html! {
        ul.columns { @for name in all.iter().take(MAX_NAMES_LISTED) { li.subject { (name.as_ref()) } } }
        (left_out(all.len(), MAX_NAMES_LISTED, noun))
    }
}

pub fn fact(label: &str, value: impl maud::Render) -> Markup {
    html! { div { dt { (label) } dd { (value) } } }
}

impl maud::Render for ReportHeader<'_> {
    fn render(&self) -> Markup {
        html! {
            dl.facts {
                (fact("Started, UTC", time(self.started_at)))
                (fact("Commit", commit(self.commit)))
                @if let Some(branch) = self.branch { (fact("Branch", branch)) }
                (fact("Suite", html! { (self.suite) @if self.partial { " (only a part of it)" } }))
                @if self.environment != self.target { (fact("Environment", self.environment)) }
                (fact("Target", self.target))
            }
        }
    }
}

pub fn notice(tone: Tone, text: impl maud::Render) -> Markup {
    html! { p.notice.(tone.class()) { span { (text) } } }
}

pub fn left_out(total: usize, shown: usize, noun: &str) -> Markup {
    html! {
        @if total > shown {
            (notice(Tone::Doubtful, format!("{} of {} left out here. The JSON has them all.", total - shown, counted(total, noun))))
        }
    }
}

/// Draws a table that scrolls sideways on a narrow screen, and can be scrolled from the keyboard.
pub fn table(label: &str, columns: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll role="region" aria-label=(label) tabindex="0" {
            table {
                thead { tr { @for column in columns { th scope="col" { (column) } } } }
                tbody { (rows) }
            }
        }
    }
}

pub fn capitalised(words: impl ToString) -> String {
    let words = words.to_string();
    let mut characters = words.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// Turns a keyword such as `unexpected_denial` into `Unexpected denial`.
pub fn worded(keyword: impl ToString) -> String {
    capitalised(keyword.to_string().replace('_', " "))
}
