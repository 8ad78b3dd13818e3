//! A fault is a sanitizer's report, a fatal signal or an uncaught exception. This compares one with the claim.

use super::reading::{Outcome, Reading};
use crate::text::shortened;
use crate::triage::claim::{Component, Fit, Oracle, Signature, class};
use crate::triage::sandbox::signal_name;
use crate::triage::stack::Frame;
use crate::triage::step_plan::StepPlan;

/// How many top frames may match the claimed place. A flaw often shows in a helper of the function that has it.
const NEAR_FRAMES: usize = 3;
const NO_SIGNATURE: &str = "which the report does not tell of; say what it claims with --signature 'KIND in FUNCTION'";
const FATAL_SIGNALS: [&str; 6] = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP"];

pub struct Fault {
    pub oracle: Oracle,
    pub kind: String,
    pub message: String,
    /// The line on which an exception was printed.
    pub heading: String,
    /// Whether a `raise` or `throw` statement made the exception.
    pub is_deliberate: bool,
    /// Whether the exception came while one of the project's modules was loaded.
    pub is_from_loading: bool,
    /// Whether the stack has a frame in an installed copy of another version of the project.
    pub has_passed_another_version: bool,
    pub is_write: Option<bool>,
    /// The fatal signal that the program died of, or would have died of without the sanitizer.
    pub signal: Option<&'static str>,
    /// The project's frames, innermost first.
    pub frames: Vec<Frame>,
    /// The project's frames in the stack that freed the memory.
    pub freed_in: Vec<Frame>,
    /// The project's frames in the stack that allocated the memory.
    pub allocated_in: Vec<Frame>,
    /// The innermost function, such as `memcpy`, even if it is not the project's.
    pub innermost: Option<String>,
    /// A reason why the fault may not be what it seems.
    pub doubt: Option<&'static str>,
}

/// The reading that is closest to the claim, if the oracle fired at all.
pub fn best_reading(faults: &[Fault], oracle: Oracle, plan: &StepPlan) -> Option<Reading> {
    let fired = faults
        .iter()
        .filter(|fault| fault.oracle == oracle || (oracle, fault.oracle) == (Oracle::Crash, Oracle::Sanitizer));
    let distance = |reading: &Reading| {
        [Outcome::Matched, Outcome::Doubt].iter().position(|close| *close == reading.outcome).unwrap_or(2)
    };
    fired.map(|fault| fault.compare_with_claim(oracle, plan)).min_by_key(distance)
}

impl Fault {
    pub fn new(oracle: Oracle, kind: &str) -> Self {
        Self {
            oracle,
            kind: shortened(kind, 80).into_owned(),
            message: String::new(),
            heading: String::new(),
            is_deliberate: false,
            is_from_loading: false,
            has_passed_another_version: false,
            is_write: None,
            signal: None,
            frames: Vec::new(),
            freed_in: Vec::new(),
            allocated_in: Vec::new(),
            innermost: None,
            doubt: None,
        }
    }

    pub fn of_signal(number: i32) -> Self {
        let name = signal_name(number);
        let signal = FATAL_SIGNALS.into_iter().find(|fatal| *fatal == name);
        let doubt = signal.is_none().then_some("that signal comes from outside a program, not from a fault in it");
        Self { signal, doubt, ..Self::new(Oracle::Crash, &name) }
    }

    /// A sanitizer's report of a fatal signal is also a crash.
    pub fn is_seen_by(&self, oracle: Oracle) -> bool {
        oracle == self.oracle || (oracle == Oracle::Crash && self.signal.is_some())
    }

    pub fn signature(&self, oracle: Oracle) -> String {
        let kind = self.signal.filter(|_| oracle == Oracle::Crash).unwrap_or(&self.kind);
        let function = self.frames.first().and_then(|frame| frame.component().function.pop());
        function.map_or_else(|| kind.to_owned(), |function| format!("{kind} in {function}"))
    }

    /// UBSan lets a program go on. Of the sanitizers' reports, only its have a message.
    pub fn ends_the_program(&self) -> bool {
        self.oracle != Oracle::Sanitizer || self.message.is_empty()
    }

    /// The reading of a fault that is not of the kind for which the oracle looks.
    pub fn reading_as_another(&self, plan: &StepPlan) -> Reading {
        match self.doubt {
            Some(doubt) => self.reading(Outcome::Doubt, &format!("but {doubt}")),
            None if plan.told.is_some() && plan.signature.is_none() => self.reading(Outcome::Doubt, NO_SIGNATURE),
            None => self.reading(Outcome::SomethingElse, ""),
        }
    }

    fn reading(&self, outcome: Outcome, remark: &str) -> Reading {
        let access = self.is_write.map_or("", |is_write| if is_write { " (a write)" } else { " (a read)" });
        let place = self.frames.first().map(|frame| format!(" in {frame}")).unwrap_or_default();
        let remark = if remark.is_empty() { String::new() } else { format!(", {remark}") };
        Reading {
            fault: Some(self.kind.clone()),
            frames: self.frames.iter().take(NEAR_FRAMES).cloned().collect(),
            ..Reading::new(outcome, format!("{}{access}{place}{remark}", self.kind))
        }
    }

    /// The part of the claim that fits worst decides.
    fn compare_with_claim(&self, oracle: Oracle, plan: &StepPlan) -> Reading {
        let written = plan.signature.as_deref().unwrap_or_default();
        if written.is_empty() && (oracle.needs_signature() || plan.told.is_some()) {
            return self.reading(Outcome::Doubt, NO_SIGNATURE);
        }
        let (signature, class) = (Signature::parse(written), plan.class.as_deref().unwrap_or_default());
        let is_its_signal = self.signal.is_some_and(|signal| written.is_empty() || signature.fits_signal(signal));
        let of_kind = match oracle {
            Oracle::Exception => signature.fits_exception(&self.kind, &self.message).into(),
            Oracle::Crash if self.signal.is_none() && self.oracle == Oracle::Sanitizer => Fit::Maybe,
            Oracle::Crash => is_its_signal.into(),
            _ => signature.fits_kind(&self.kind, &self.message).max(is_its_signal.into()),
        };
        let is_of_the_class =
            oracle != Oracle::Sanitizer || class::fits(class, &self.kind, self.is_write) != Some(false);
        let mut in_signature = signature.place(&self.message);
        // `in memcpy` names where the sanitizer noticed it, which is no frame of the project.
        in_signature
            .function
            .retain(|name| Some(name.rsplit("interceptor_").next().unwrap_or(name)) != self.innermost.as_deref());
        let needs_no_stack = oracle == Oracle::Crash && in_signature.names_no_place();
        let of_place = |place: &Component| if self.frames.is_empty() { Fit::Yes } else { self.fits_place(place) };
        let parts = [
            (of_kind, written),
            (signature.fits_access(self.is_write).into(), written),
            (is_of_the_class.into(), class),
            (of_place(&in_signature), written),
            (of_place(&plan.component), &plan.component.to_string()),
        ];
        let (fit, claimed) = parts.into_iter().min_by_key(|(fit, _)| *fit).unwrap_or((Fit::No, written));
        let claimed = shortened(claimed, 120);
        let doubt = match (fit, self.doubt) {
            (Fit::No, _) if self.frames.is_empty() && plan.script.is_some() => {
                "no stack shows that it is in the project's code".to_owned()
            }
            (Fit::No, _) => return self.reading(Outcome::SomethingElse, &format!("where the report claims {claimed}")),
            (_, Some(doubt)) => doubt.to_owned(),
            _ if oracle == Oracle::Crash && of_kind == Fit::Maybe => {
                "the sanitizer stopped it before it could crash; use the oracle `sanitizer`".to_owned()
            }
            (Fit::Maybe, _) => format!("it cannot be told whether that is the report's {claimed}"),
            _ if self.frames.is_empty() && !needs_no_stack => {
                "no stack shows a function of the project; build with -g and a sanitizer".to_owned()
            }
            _ => return self.reading(Outcome::Matched, ""),
        };
        self.reading(Outcome::Doubt, &format!("but {doubt}"))
    }

    /// A place that is in a stack but far from the fault is neither right nor wrong, and gives `Fit::Maybe`.
    pub fn fits_place(&self, place: &Component) -> Fit {
        // The frame in which an endless recursion stops is a matter of chance, so any function of the cycle fits.
        let is_a_recursion = ["stack-overflow", "RecursionError"].contains(&&*self.kind)
            || self.message.starts_with("Maximum call stack");
        let recurs = |frame: &Frame| {
            is_a_recursion && self.frames.iter().filter(|other| other.function == frame.function).nth(1).is_some()
        };
        let stacks = [(&self.frames, NEAR_FRAMES), (&self.freed_in, NEAR_FRAMES), (&self.allocated_in, 0)];
        let fits = stacks.into_iter().flat_map(|(stack, near)| {
            let informative = stack
                .iter()
                .enumerate()
                .filter(move |(depth, frame)| (*depth == 0 && near > 0) || !frame.is_an_entry_point());
            informative.map(move |(depth, frame)| {
                frame.is_in(place).min(if depth < near || recurs(frame) { Fit::Yes } else { Fit::Maybe })
            })
        });
        fits.max().unwrap_or(Fit::No)
    }
}
