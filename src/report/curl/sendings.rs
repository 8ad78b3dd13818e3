//! Chooses the requests that repeat a finding: those that make its object, show its effect, and undo both.

use crate::suite::{Check, Declaration, Part, Request, Sequence, Step, StepRole};
use crate::text::Name;

/// One request, and who sends it.
#[derive(Clone, Copy)]
pub struct Sending<'d> {
    /// For a witness, this is the write that it watches.
    pub check: &'d Check,
    pub step: Option<&'d Step>,
    pub request: &'d Request,
    pub sender: &'d Name,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Finding,
    /// The finding's request, with made-up credentials in place of the sender's.
    FabricatedFinding,
    WitnessBefore,
    WitnessAfter,
    OtherStep,
}

impl<'d> Sending<'d> {
    pub fn new(check: &'d Check, sender: &'d Name, purpose: Purpose) -> Self {
        Self { check, step: None, request: &check.request, sender, purpose }
    }

    pub fn is_a_witness(&self) -> bool {
        matches!(self.purpose, Purpose::WitnessBefore | Purpose::WitnessAfter)
    }

    pub fn label(&self) -> String {
        let (id, sender) = (&self.check.id, self.sender);
        match self.purpose {
            Purpose::Finding => format!("{id} as {sender}, which has the finding"),
            Purpose::FabricatedFinding => format!("{id} with a made-up credential, which has the finding"),
            Purpose::WitnessBefore => format!("the witness before, as {sender}"),
            Purpose::WitnessAfter => format!("the witness after, as {sender}"),
            Purpose::OtherStep => format!("{id} as {sender}"),
        }
    }

    fn of_step(step: &'d Step, sender: &'d Name) -> Self {
        Self { step: Some(step), ..Self::new(&step.check, sender, Purpose::OtherStep) }
    }
}

/// Returns the finding's sending among the others, in the order of a run.
pub fn around<'d>(declaration: &'d Declaration, finding: Sending<'d>) -> Vec<Sending<'d>> {
    let Some(sequence) = declaration.sequence_of(finding.check) else { return with_witness(declaration, finding) };
    let mut sendings = Vec::new();
    for step in &sequence.steps {
        for (sender, _) in step.check.in_sending_order() {
            let is_the_findings = step.check.id == finding.check.id && sender == finding.sender;
            let is_a_control = is_the_findings && finding.purpose == Purpose::FabricatedFinding;
            if (!is_the_findings || is_a_control) && is_needed(sequence, step, sender, &finding) {
                sendings.push(Sending::of_step(step, sender));
            }
            if is_the_findings {
                sendings.extend(with_witness(declaration, Sending { step: Some(step), ..finding }));
            }
        }
    }
    if finding.check.uses.is_some() {
        sendings.extend(with_witness(declaration, finding));
    }
    let is_due = |entry: &&Step| match &entry.leftover {
        Some(leftover) => sendings.iter().any(|it| it.check.id == leftover.step && *it.sender == leftover.maker),
        None => sequence.step_that_does(entry).is_none(),
    };
    let teardown = sequence.teardown.iter().filter(is_due).map(|entry| Sending::of_step(entry, entry.sender().0));
    let teardown: Vec<Sending<'d>> = teardown.collect();
    [sendings, teardown].concat()
}

/// A shared step is sent as the owner, unless it is a read on which nothing depends. Another identity sends it only to
/// get a value of his own.
fn is_needed(sequence: &Sequence, step: &Step, sender: &Name, finding: &Sending<'_>) -> bool {
    let check = &step.check;
    if check.sharing.is_none() {
        return true;
    }
    if check.owner() == Some(sender) {
        let is_the_findings = check.id == finding.check.id;
        return is_the_findings || step.role == StepRole::Setup || !check.request.is_read() || !step.capture.is_empty();
    }
    let has_a_step = |step: &Step| step.check.sharing.is_none() && step.sender().0 == sender;
    let mut parts = sequence.steps.iter().map(|it| &it.check).chain([finding.check]).flat_map(|it| it.request.parts());
    (sender == finding.sender || sequence.steps.iter().any(has_a_step))
        && parts.any(|part| matches!(part, Part::Caller(name) if step.capture.contains_key(name)))
}

fn with_witness<'d>(declaration: &'d Declaration, write: Sending<'d>) -> Vec<Sending<'d>> {
    let named = declaration.checks.iter().find(|read| write.check.witness.as_ref() == Some(&read.id));
    let named = named.and_then(|read| Some((&read.request, read.most_entitled_served()?.0)));
    let shared = write.check.shared_witness().map(|witness| &witness.request).zip(write.check.owner());
    let Some((request, sender)) = named.or(shared) else { return vec![write] };
    let witness = |purpose| Sending { request, sender, purpose, ..write };
    vec![witness(Purpose::WitnessBefore), write, witness(Purpose::WitnessAfter)]
}
