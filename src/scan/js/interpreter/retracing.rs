//! Traces a request again where the first trace has a lead that may lie on a path which no request can take.

use indexmap::{IndexMap, IndexSet};

use super::Interpreter;
use super::narrowing::Dereferences;
use crate::scan::files::Site;
use crate::scan::trace::{Access, Trace};
use crate::text::Name;

const MAX_SPLIT_INPUTS: usize = 3;
const MAX_SPLIT_VALUES: usize = 6;

/// The inputs that the code compares with constants, as in `body.kind === "link"`.
#[derive(Default)]
pub struct Choices {
    /// For each input and each constant, how often the two were compared.
    seen: IndexMap<String, IndexMap<Name, usize>>,
    /// The input whose value is taken to be known. `None` stands for any value that it was not compared with.
    fixed: Option<(String, Option<Name>)>,
}

impl Choices {
    /// Returns the comparison's outcome, if the input's value is fixed.
    pub fn compare(&mut self, input: &str, text: &Name) -> Option<bool> {
        *self.seen.entry(input.to_owned()).or_default().entry(text.clone()).or_default() += 1;
        self.fixed.as_ref().filter(|(fixed, _)| fixed == input).map(|(_, value)| value.as_ref() == Some(text))
    }

    /// The inputs for which one test is made twice, so that the two outcomes must agree.
    fn repeated(self) -> impl Iterator<Item = (String, IndexSet<Option<Name>>)> {
        let repeated = self
            .seen
            .into_iter()
            .filter(|(_, texts)| texts.len() < MAX_SPLIT_VALUES && texts.values().any(|count| *count > 1));
        repeated
            .map(|(input, texts)| (input, texts.into_keys().map(Some).chain([None]).collect()))
            .take(MAX_SPLIT_INPUTS)
    }
}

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
