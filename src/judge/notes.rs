//! Notes: what a reader should know about a run, although it is not a finding.

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::finding::Finding;
use crate::cell::Cell;
use crate::suite::{FABRICATED, Identity, MarkerRights, Unit};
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
}

impl<'d> Notes<'d> {
    pub fn new(rights: &'d MarkerRights<'d>) -> Self {
        Self { by_code: IndexMap::new(), rights }
    }

    pub fn consider(&mut self, unit: Unit<'_>, evidence: &Evidence) {
        for (check, identity, expected) in unit.expectations() {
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

    pub fn finish(mut self, findings: &[Finding]) -> Vec<Note> {
        // A foreign marker that is a leak is reported as a finding, and needs no note.
        let leaks: HashSet<&Cell> = findings.iter().filter(|finding| finding.leak).map(|it| &it.cell).collect();
        self.by_code.entry(NoteCode::ForeignMarker).or_default().retain(|cell| !leaks.contains(cell));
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
