//! Traces a request again where the first trace has a lead that may lie on a path which no request can take.

use super::Interpreter;
use super::assumptions::{Choices, Dereferences};
use crate::scan::files::Site;
use crate::scan::trace::{Access, Trace};

/// A key's bit differs from one trace to the next, so keys are compared by name.
fn exposes(trace: &Trace, access: &Access, of: &Trace) -> bool {
    trace.exposed().any(|own| {
        (own.site, own.operation, &own.model) == (access.site, access.operation, &access.model)
            && trace.key_names(own.keys).any(|name| of.key_names(access.keys).any(|other| other == name))
    })
}

impl Interpreter<'_> {
    pub fn request(&mut self, at: Site, handle: impl Fn(&mut Self)) -> Trace {
        (self.dereferences, self.choices) = (Dereferences::default(), Choices::default());
        let mut trace = self.trace_once(at, &handle);
        let choices = std::mem::take(&mut self.choices);
        if trace.exposed().next().is_some() && self.dereferences.start_throwing() {
            let second = self.trace_once(at, &handle);
            if trace.exposed().all(|access| second.queries.contains(&access.site)) {
                trace = second;
            } else {
                // A query that is no longer reached at all shows that the value was not really missing.
                self.dereferences = Dereferences::default();
            }
        }
        for (input, values) in choices.repeated() {
            if trace.exposed().next().is_none() {
                break;
            }
            let for_value = |value| {
                self.choices.fixed = Some((input.clone(), value));
                self.trace_once(at, &handle)
            };
            let traces: Vec<Trace> = values.into_iter().map(for_value).collect();
            trace.withdraw_exposures(|trace, access| {
                traces.iter().any(|one| one.queries.contains(&access.site))
                    && !traces.iter().any(|one| exposes(one, access, trace))
            });
        }
        trace
    }
}
