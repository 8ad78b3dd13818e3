//! What keeps a run of the proposed suite from passing, apart from its openings.

use foldhash::HashSet;

use super::learner::Learner;
use super::openings::Opening;
use super::replay::Round;
use super::suite::Sequence;
use crate::cell::Cell;
use crate::gate::Ending;
use crate::judge::{self, Verdict};

pub struct Obstacle<'r> {
    pub cell: &'r Cell,
    pub cause: String,
    /// Whether the step itself cannot be judged. Any other obstacle is a flaw, or lies with an identity.
    is_of_the_step: bool,
}

/// The sequences in which an outsider's write may spoil the later steps.
pub fn with_open_writes(openings: &[Opening]) -> HashSet<&str> {
    let writes = |opening: &&Opening| opening.operations.iter().any(|operation| !operation.starts_with("GET "));
    openings.iter().filter(writes).map(|it| &*it.sequence).collect()
}

pub fn obstacles<'r>(round: &'r Round, openings: &'r [Opening]) -> impl Iterator<Item = Obstacle<'r>> {
    let open: HashSet<String> =
        openings.iter().flat_map(|it| it.steps.iter().map(|step| format!("{}#{step}", it.sequence))).collect();
    let findings = round
        .judgement
        .findings
        .iter()
        .filter(move |it| it.verdict != Verdict::Vulnerable || !open.contains(&*it.cell.subject));
    let findings = findings.map(|it| Obstacle {
        cell: &it.cell,
        cause: it.message.clone(),
        is_of_the_step: it.verdict == Verdict::Inconclusive,
    });
    let spoilt = with_open_writes(openings);
    let unproven = round
        .judgement
        .unproven
        .iter()
        .filter(move |it| !spoilt.contains(it.cell.subject.split('#').next().unwrap_or_default()));
    findings.chain(unproven.map(|it| Obstacle {
        cell: &it.cell,
        cause: it.lacks_twin.clone().unwrap_or("nothing proves this identity live; give it a `liveness_probe`".into()),
        is_of_the_step: it.lacks_twin.is_some(),
    }))
}

impl Learner<'_> {
    /// Nobody asked for a described step in particular, so one that cannot be judged is excused. Only the first of a
    /// sequence is, since it may have caused the others. Returns whether there was any.
    pub fn drop_what_cannot_be_judged(&mut self, sequences: &[Sequence], round: &Round) -> bool {
        if !judge::cut_short_or_dead(&round.judgement.identity_statuses, Ending::Completed).is_empty() {
            return false;
        }
        let openings: Vec<Opening> = sequences.iter().flat_map(|it| it.openings.clone()).collect();
        let (found, known) = (
            obstacles(round, &openings).filter(|it| it.is_of_the_step).collect::<Vec<_>>(),
            self.decisions.dropped.len(),
        );
        for sequence in sequences {
            let is_open = |call: &usize| sequence.openings.iter().any(|it| it.steps.contains(&sequence.step_ids[call]));
            let described = sequence
                .draft
                .shared_steps()
                .filter(|it| self.catalogue.calls[*it].described.is_some() && !is_open(it));
            let mut blamed = described
                .filter_map(|call| Some((call, found.iter().find(|it| it.cell.subject == sequence.subject(call))?)));
            let reason = |it: &Obstacle<'_>| Some(format!("it cannot be judged as {}: {}", it.cell.identity, it.cause));
            self.decisions.dropped.extend(blamed.next().map(|(call, it)| ((sequence.draft.key, call), reason(it))));
        }
        self.decisions.dropped.len() > known
    }
}
