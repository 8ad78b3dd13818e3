//! Which probes test a boundary: those that declare a refusal, an exclusion, or that a write changes nothing.

use foldhash::HashSet;

use super::finding::Finding;
use crate::cell::Cell;
use crate::suite::{Check, Expectation, Selection, Sequence, StepRole};
use crate::text::Name;

/// How many findings leave a boundary unmeasured. A request that may be invalid counts whoever sent it, since it would
/// otherwise be an unexpected denial.
pub fn count_unmeasured(selection: &Selection<'_>, findings: &[Finding], was_invalid: impl Fn(&Cell) -> bool) -> usize {
    let mut open: Vec<&Finding> = findings.iter().filter(|finding| finding.is_undecided()).collect();
    if !open.is_empty() {
        let boundaries = boundaries(selection);
        open.retain(|Finding { cell, .. }| boundaries.contains(&(&cell.subject, &cell.identity)) || was_invalid(cell));
    }
    open.len()
}

fn boundaries<'d>(selection: &Selection<'d>) -> HashSet<(&'d Name, &'d Name)> {
    let mut cells = HashSet::default();
    let mut has_written = false;
    for check in &selection.checks {
        has_written |= !check.request.is_read();
        let is_boundary = |expected: &Expectation| keeps_out(expected) || (has_written && names_a_field(expected));
        cells.extend(check.expect.iter().filter(|(_, it)| is_boundary(it)).map(|(name, _)| (&check.id, name)));
    }
    for sequence in selection.all_sequences() {
        cells.extend(in_sequence(sequence).flat_map(|step| step.expect.keys().map(|name| (&step.id, name))));
    }
    cells
}

/// A read after a write is a part of that write's test if the write is to be refused, or if the read names a field.
fn in_sequence(sequence: &Sequence) -> impl Iterator<Item = &Check> {
    let steps = &sequence.steps;
    let is_write = |position: &usize| !steps[*position].check.request.is_read();
    let expected = |position: usize| steps[position].sender().1;
    let first_write = (0..steps.len()).find(is_write).unwrap_or(usize::MAX);
    let first_refused_write =
        (0..steps.len()).filter(is_write).find(|&it| keeps_out(expected(it))).unwrap_or(usize::MAX);
    let last_field = (0..steps.len()).rfind(|&it| names_a_field(expected(it))).unwrap_or_default();
    let is_boundary = move |position: &usize| {
        keeps_out(expected(*position))
            || (*position >= first_write && names_a_field(expected(*position)))
            || if is_write(position) { *position < last_field } else { *position > first_refused_write }
    };
    let asserts = (0..steps.len()).filter(|position| steps[*position].role == StepRole::Assert);
    asserts.filter(is_boundary).map(|position| &steps[position].check)
}

fn keeps_out(expected: &Expectation) -> bool {
    expected.withholds() && !expected.asserts_nothing()
}

fn names_a_field(expected: &Expectation) -> bool {
    !expected.contains_fields.is_empty()
}
