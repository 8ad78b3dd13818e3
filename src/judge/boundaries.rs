//! Which probes test a boundary: those that declare a refusal, an exclusion, or that a write changes nothing.

use foldhash::HashSet;

use super::finding::Finding;
use crate::cell::Cell;
use crate::suite::{Check, Expectation, Selection, Sequence, StepRole};
use crate::text::Name;

/// Counts the findings that leave a boundary unmeasured. A request that may be invalid counts even if its sender is
/// allowed, because that sender was not served as declared.
pub fn count_unmeasured(selection: &Selection<'_>, findings: &[Finding], was_invalid: impl Fn(&Cell) -> bool) -> usize {
    let mut undecided: Vec<&Finding> = findings.iter().filter(|finding| finding.is_undecided()).collect();
    if !undecided.is_empty() {
        let boundaries = boundaries(selection);
        undecided
            .retain(|Finding { cell, .. }| boundaries.contains(&(&cell.subject, &cell.identity)) || was_invalid(cell));
    }
    undecided.len()
}

fn boundaries<'d>(selection: &Selection<'d>) -> HashSet<(&'d Name, &'d Name)> {
    let mut cells = HashSet::default();
    let mut has_written = false;
    for check in &selection.checks {
        has_written |= !check.request.is_read();
        let is_boundary =
            |expected: &Expectation| declares_a_limit(expected) || (has_written && requires_a_field(expected));
        cells.extend(check.expect.iter().filter(|(_, it)| is_boundary(it)).map(|(name, _)| (&check.id, name)));
    }
    for sequence in selection.all_sequences() {
        cells.extend(boundary_steps(sequence).flat_map(|step| step.expect.keys().map(|name| (&step.id, name))));
    }
    cells
}

/// The `assert` steps that test a boundary. A read after a write is part of that write's test if the write should be
/// refused, or if the read requires a field.
fn boundary_steps(sequence: &Sequence) -> impl Iterator<Item = &Check> {
    let steps = &sequence.steps;
    let is_write = |position: &usize| !steps[*position].check.request.is_read();
    let expected = |position: usize| steps[position].sender().1;
    let first_write = (0..steps.len()).find(is_write).unwrap_or(usize::MAX);
    let first_refused_write =
        (0..steps.len()).filter(is_write).find(|&it| declares_a_limit(expected(it))).unwrap_or(usize::MAX);
    let last_field = (0..steps.len()).rfind(|&it| requires_a_field(expected(it))).unwrap_or_default();
    let is_boundary = move |position: &usize| {
        steps[*position].check.expect.values().any(declares_a_limit)
            || (*position >= first_write && requires_a_field(expected(*position)))
            || if is_write(position) { *position < last_field } else { *position > first_refused_write }
    };
    let asserts = (0..steps.len()).filter(|position| steps[*position].role == StepRole::Assert);
    asserts.filter(is_boundary).map(|position| &steps[position].check)
}

fn declares_a_limit(expected: &Expectation) -> bool {
    expected.withholds() && !expected.asserts_nothing()
}

fn requires_a_field(expected: &Expectation) -> bool {
    !expected.contains_fields.is_empty()
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, check, table};

    #[test]
    fn only_a_boundary_has_to_be_answered() {
        // The columns are an earlier request, and what bob is declared to get from a read that then goes unanswered.
        let rows = [
            ["GET /a", "status: 200", "0"],
            ["GET /a", "status: [200, 404]", "0"],
            ["GET /a", "status: 404", "3 inconclusive"],
            ["GET /a", "status: 200, excludes_marker: ann", "3 inconclusive"],
            ["GET /a", "status: 200, contains_fields: {/role: member}", "0"],
            ["PATCH /a", "status: 200, contains_fields: {/role: member}", "3 inconclusive"],
        ];
        table(&rows, |[earlier, declared, _]| {
            let read =
                check("read", "GET /b", &format!("ann: {{status: 200, contains_marker: ann}}, bob: {{{declared}}}"));
            let suite = [IDENTITIES, "checks:", &check("earlier", earlier, "bob: {status: 200}"), &read];
            Run::without_liveness(&suite, &["earlier: bob 200; read: ann 200 +ann, bob 503"]).gate("")
        });
    }
}
