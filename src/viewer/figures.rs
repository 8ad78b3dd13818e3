//! Counts and lengths of time, worded for a page.

use maud::Markup;

use crate::report::html::parts::{Tone, figure};
use crate::text::counted;

/// Draws a figure such as "1 cell open" or "2 cells open", which has its tone only above zero.
pub fn count_figure(tone: Tone, count: usize, noun: &str, rest: &str) -> Markup {
    let phrase = format!("{} {rest}", counted(count, noun));
    let (number, label) = phrase.trim_end().split_once(' ').unwrap_or_default();
    figure(tone.if_any(count), number, label)
}

/// Returns text such as `3 hours`, in the largest unit of which there are at least two.
pub fn rounded(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, "second"));
    counted(((seconds + length / 2) / length) as usize, unit)
}
