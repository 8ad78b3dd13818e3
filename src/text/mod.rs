//! Names, and text that is safe and short enough to show.

pub mod json_pointer;
pub mod workflow_commands;

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::sync::Arc;

use chrono::NaiveDate;
use icu_normalizer::ComposingNormalizerBorrowed;

/// The name of a check, identity or marker: cloned into every event, so cheap to clone.
pub type Name = Arc<str>;

/// Returns a remedy if a file failed to parse for a cause that is hard to see, such as a no-break space. `line` is
/// where the parser stopped, counted from 1.
pub fn remedy_for_hidden_cause(text: &str, line: usize) -> Option<&'static str> {
    let numbered = |number: usize| number.checked_sub(1).and_then(|index| text.lines().nth(index)).unwrap_or_default();
    let (line, line_before) = (numbered(line), numbered(line.saturating_sub(1)));
    if text.trim_start().starts_with("```") {
        Some("the file starts with a Markdown code fence; remove the ``` lines")
    } else if text.contains('\0') {
        Some("the file holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8")
    } else if line.contains('\u{a0}') || line_before.contains(":\u{a0}") {
        Some("there is a no-break space here, as in text copied from a web page; retype it as a plain space")
    } else {
        line.contains(['“', '”']).then_some("the line has curly quotes; retype them as plain quotes")
    }
}

/// Whether a terminal would act on this character rather than show it, or XML and YAML cannot hold it.
pub fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

/// Spells out control characters the way JSON does, so the result is also valid inside a JSON string.
pub fn printable(text: &str) -> Cow<'_, str> {
    printable_except(text, &[])
}

pub fn printable_except<'t>(text: &'t str, kept: &[char]) -> Cow<'t, str> {
    let needs_escape = |character: char| is_control(character) && !kept.contains(&character);
    if !text.contains(needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if needs_escape(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

pub fn shortened(text: &str, max_characters: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_characters) {
        Some(_) => text.chars().take(max_characters - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

/// Trims a name and normalises it to NFC, so that names that look the same compare equal.
pub fn normalised(name: &str) -> Name {
    ComposingNormalizerBorrowed::new_nfc().normalize(name.trim()).into()
}

/// Returns text such as `1 probe` or `2 probes`.
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// Lists the first few items, and says how many more there are.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Parses a date such as `2027-01-31`. The year must have four digits, since chrono would read 27-01-31 as the year 27.
pub fn date(written: &str) -> Option<NaiveDate> {
    let has_its_century = written.bytes().take_while(u8::is_ascii_digit).count() == 4;
    NaiveDate::parse_from_str(written, "%Y-%m-%d").ok().filter(|_| has_its_century)
}
