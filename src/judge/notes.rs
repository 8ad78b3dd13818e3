//! Notes: what a reader should know about a run, although it is not a finding.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::finding::Finding;
use crate::cell::Cell;
use crate::suite::{Declaration, FABRICATED, Identity, MarkerRights, Ranks, Unit};
use crate::text::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteCode {
    Unreviewed,
    ForeignMarker,
    AssertsNothing,
    ControlServed,
    WeakControl,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Note {
    pub code: NoteCode,
    pub message: String,
    pub probes: Vec<Cell>,
}

pub struct Notes<'d> {
    by_code: IndexMap<NoteCode, Vec<Cell>>,
    rights: &'d MarkerRights<'d>,
    standings: HashMap<Name, Standing>,
}

/// What a run shows of how much an identity may see. The less that is, the earlier it sorts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    is_signed_in: bool,
    /// The number of identities that `matrix` ranks below it.
    outranks: usize,
    /// The number of checks that expect it to be refused.
    refusals: Reverse<usize>,
    /// The number of probes in which it received another's marker. An administrator has many, and a flaw few.
    crossings: usize,
}

impl<'d> Notes<'d> {
    pub fn new(declaration: &Declaration, rights: &'d MarkerRights<'d>) -> Self {
        let (ranks, identities) = (Ranks::of(declaration), &declaration.identities);
        let standings = identities.iter().enumerate().map(|(position, (name, identity))| {
            let outranks = (0..identities.len()).filter(|lower| ranks.is_above(position, *lower)).count();
            (name.clone(), Standing { is_signed_in: identity.is_signed_in(), outranks, ..Standing::default() })
        });
        Self { by_code: IndexMap::new(), rights, standings: standings.collect() }
    }

    pub fn consider(&mut self, unit: Unit<'_>, evidence: &Evidence) {
        for (check, identity, expected) in unit.expectations() {
            self.standing(identity).refusals.0 += usize::from(!expected.declares_success());
            let mut sightings = evidence.answer(&check.id, identity).sightings();
            let is_mentioned =
                |marker| expected.markers().any(|known| known == marker) || self.rights.grants(identity, marker);
            if sightings.any(|seen| seen.owner != *identity && !is_mentioned(&seen.marker)) {
                self.note(NoteCode::ForeignMarker, &check.id, identity);
            }
        }
        for (position, check) in unit.checks().enumerate() {
            for (identity, expected) in &check.expect {
                if check.generated {
                    self.note(NoteCode::Unreviewed, &check.id, identity);
                }
                if !unit.is_setup(position) && expected.asserts_nothing() {
                    self.note(NoteCode::AssertsNothing, &check.id, identity);
                }
            }
        }
        for exclusion in unit.exclusions_without_receiver() {
            self.note(NoteCode::WeakControl, &exclusion.check.id, exclusion.identity);
        }
        unit.checks().for_each(|check| self.consider_controls(&check.id, evidence));
    }

    pub fn consider_own_probes(&mut self, name: &Name, identity: &Identity, evidence: &Evidence) {
        for subject in identity.own_probes().map(|(kind, _)| kind.subject(name)) {
            if evidence.answer(&subject, name).sightings().any(|seen| seen.owner != *name) {
                self.note(NoteCode::ForeignMarker, &subject, name);
            }
            self.consider_controls(&subject, evidence);
        }
    }

    fn consider_controls(&mut self, subject: &Name, evidence: &Evidence) {
        for (_, control) in evidence.controls(subject) {
            if control.access().is_served() {
                self.note(NoteCode::ControlServed, subject, &FABRICATED.into());
            }
            if control.sightings().next().is_some() {
                self.note(NoteCode::ForeignMarker, subject, &FABRICATED.into());
            }
        }
    }

    fn note(&mut self, code: NoteCode, subject: &Name, identity: &Name) {
        let (cells, cell) = (self.by_code.entry(code).or_default(), Cell::new(subject, identity));
        if cells.last() != Some(&cell) {
            cells.push(cell);
        }
    }

    fn standing(&mut self, identity: &Name) -> &mut Standing {
        self.standings.entry(identity.clone()).or_default()
    }

    /// The identities that are least likely to be entitled to another's data come first.
    fn sort_crossings(&mut self, cells: &mut [Cell]) {
        cells.iter().for_each(|cell| self.standing(&cell.identity).crossings += 1);
        cells.sort_by_key(|cell| (self.standings[&cell.identity], cell.identity.clone()));
    }

    pub fn finish(mut self, findings: &[Finding]) -> Vec<Note> {
        // A foreign marker that is a leak is reported as a finding, and needs no note.
        let leaks: HashSet<&Cell> = findings.iter().filter(|finding| finding.leak).map(|it| &it.cell).collect();
        let mut crossings = self.by_code.swap_remove(&NoteCode::ForeignMarker).unwrap_or_default();
        crossings.retain(|cell| !leaks.contains(cell));
        self.sort_crossings(&mut crossings);
        self.by_code.insert(NoteCode::ForeignMarker, crossings);
        self.by_code.retain(|_, cells| !cells.is_empty());
        self.by_code.sort_keys();
        let note = |(code, probes)| {
            let message = match code {
                NoteCode::Unreviewed => "unreviewed, and a guess until its `_generated_by` is deleted",
                NoteCode::ForeignMarker => {
                    "received another identity's marker that its expectation does not mention; if it may not, add `excludes_marker`"
                }
                NoteCode::AssertsNothing => {
                    "accepts both success and refusal and excludes nothing, so it asserts nothing"
                }
                NoteCode::ControlServed => "a made-up credential was served",
                NoteCode::WeakControl => {
                    "the exclusion's control is a marker_probe, which is weaker than a contains_marker in the same check"
                }
            };
            Note { code, message: message.to_owned(), probes }
        };
        self.by_code.into_iter().map(note).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::NoteCode;
    use crate::judge::testing::{CAT, IDENTITIES, Run, check};

    #[test]
    fn the_crossings_of_a_higher_rank_come_last() {
        let list = check("a", "GET /a", "bob: {status: 200}, cat: {status: 200}");
        let suite = [IDENTITIES, CAT, "matrix: {privilege_order: [cat, bob]}", "checks:", &list];
        let run = Run::without_liveness(&suite, &["a: bob 200 +ann, cat 200 +ann"]);
        assert_eq!(crate::text::listed(&run.judgement.notes[0].probes), "a as cat, a as bob");
    }

    #[test]
    fn the_crossings_of_the_least_entitled_identity_come_first() {
        const OPEN: &str = "cat: {status: 200}, bob: {status: 200}, anonymous: {status: 200}";
        const ALL: &str = "a: cat 200 +ann, bob 200 +ann, anonymous 200; b: cat 200 +ann, bob 200 +ann, anonymous 200";
        for (last_check, answers, expected) in [
            ("bob: {status: 200}", "a: bob 200; c: bob 200", "b as bob, a as cat, b as cat"),
            ("bob: {status: 403}", "a: cat 200; c: bob 403", "a as bob, b as bob, b as cat"),
            ("cat: {status: 403}", "a: bob 200; c: cat 403", "a as cat, b as cat, b as bob"),
            (
                "bob: {status: 403}",
                "a: cat 200, bob 200; b: anonymous 200 +ann; c: bob 403",
                "b as anonymous, b as bob, b as cat",
            ),
        ] {
            let checks = [("a", OPEN), ("b", OPEN), ("c", last_check)];
            let [a, b, c] = checks.map(|(id, expect)| check(id, &format!("GET /{id}"), expect));
            let run = Run::without_liveness(&[IDENTITIES, CAT, "checks:", &a, &b, &c], &[ALL, answers]);
            let note = run.judgement.notes.iter().find(|note| note.code == NoteCode::ForeignMarker).unwrap();
            assert_eq!(crate::text::listed(&note.probes), expected, "{answers}");
        }
    }
}
