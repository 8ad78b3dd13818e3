//! Lengths of time, worded for a page.

use crate::text::counted;

/// Returns text such as `3 hours`, in the largest unit of which there are at least two.
pub fn rounded(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, "second"));
    counted(((seconds + length / 2) / length) as usize, unit)
}
