//! The positive controls of markers. A marker's absence means something only if another answer showed the marker.

use foldhash::{HashMap, HashSet};

use super::evidence::{Answer, Evidence};
use crate::suite::{OwnProbe, Selection};
use crate::text::Name;

pub struct MarkerControls<'d> {
    natural: HashSet<&'d Name>,
    shown_by_marker_probe: HashSet<&'d Name>,
    /// Whether any positive control showed the marker. A marker whose controls all went unanswered has no entry.
    shown: HashMap<&'d Name, bool>,
}

impl<'d> MarkerControls<'d> {
    pub fn new(selection: &Selection<'d>, evidence: &Evidence) -> Self {
        let mut controls =
            Self { natural: HashSet::default(), shown_by_marker_probe: HashSet::default(), shown: HashMap::default() };
        let relying_on_probe = selection.markers_relying_on_probe();
        let declared_by =
            |owner: &Name| selection.declaration.identities[owner].markers.iter().filter(|it| !it.is_of_a_step).count();
        for (owner, marker) in selection.declaration.markers() {
            if marker.natural {
                controls.natural.insert(&marker.name);
            }
            let answer = evidence.answer(&OwnProbe::MarkerProbe.subject(owner), owner);
            // If an identity has several markers, its `marker_probe` need only show those that rely on it.
            let must_carry =
                relying_on_probe.contains(&marker.name) || (!marker.is_of_a_step && declared_by(owner) == 1);
            if answer.saw(&marker.name) {
                controls.shown_by_marker_probe.insert(&marker.name);
                controls.shown.insert(&marker.name, true);
            } else if must_carry && was_searched_whole(answer) {
                controls.shown.insert(&marker.name, false);
            }
        }
        for check in selection.all_checks() {
            for (identity, expected) in check.expect.iter().filter(|(_, expected)| !expected.contains_marker.is_empty())
            {
                let answer = evidence.answer(&check.id, identity);
                for marker in &expected.contains_marker {
                    if answer.saw(marker) || was_searched_whole(answer) {
                        *controls.shown.entry(marker).or_default() |= answer.saw(marker);
                    }
                }
            }
        }
        controls
    }

    pub fn is_natural(&self, marker: &Name) -> bool {
        self.natural.contains(marker)
    }

    pub fn shown_by_marker_probe(&self, marker: &Name) -> bool {
        self.shown_by_marker_probe.contains(marker)
    }

    /// A marker is lost if its positive controls were answered and none showed it, as after a reseed.
    pub fn is_lost(&self, marker: &Name) -> bool {
        self.shown.get(marker) == Some(&false)
    }
}

/// Only an answer that was searched to its end can show that a marker is missing.
fn was_searched_whole(answer: &Answer) -> bool {
    answer.access().is_answer() && answer.last.scan_complete
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, SOUND, check, identities_with, invoice, table};

    #[test]
    fn an_absent_marker_counts_only_after_a_positive_control_and_a_complete_search() {
        const BOTH: &str = "ann inconclusive n/a ORACLE; bob inconclusive n/a ORACLE";
        let rows = [
            ["ann 200 +ann", "holds, exit 0"],
            ["bob 404 body_too_large", "bob inconclusive n/a ORACLE, exit 3 inconclusive"],
            ["ann 200", &format!("{BOTH}, exit 3 marker_lost")],
            ["ann 200 body_cut_short", &format!("{BOTH}, exit 3 inconclusive")],
        ];
        table(&rows, |[answers, _]| {
            let suite = [IDENTITIES, &invoice("status: 404, excludes_marker: ann")];
            let run = Run::new(&suite, &[SOUND, &format!("invoice: {answers}")]);
            format!("{}, exit {}", run.verdicts(), run.gate("--fail-on=none"))
        });
    }

    #[test]
    fn a_marker_probe_is_the_positive_control_where_the_check_has_none() {
        let rows = [
            ["200 +ann", "holds, exit 0"],
            ["200", "bob inconclusive n/a ORACLE, exit 3 marker_lost"],
            ["timeout", "bob inconclusive n/a ORACLE, exit 3 inconclusive"],
        ];
        table(&rows, |[answer, _]| {
            let read = check("read", "GET /invoices/1", "ann: {status: 200}, bob: {status: 404, excludes_marker: ann}");
            let suite = [&*identities_with("ann", "marker_probe: {path: /profile}"), "checks:", &read];
            let run =
                Run::without_liveness(&suite, &[&format!("read: ann 200, bob 404; ann (marker_probe): ann {answer}")]);
            format!("{}, exit {}", run.verdicts(), run.gate(""))
        });
    }
}
