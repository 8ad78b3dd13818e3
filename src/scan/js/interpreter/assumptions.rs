//! What one trace of a request has seen, from which the next trace can assume more.

use indexmap::{IndexMap, IndexSet};

use crate::text::Name;

const MAX_SPLIT_INPUTS: usize = 3;
const MAX_SPLIT_VALUES: usize = 6;

/// Which expressions had a member read while their value was certainly nullish, and which while it was not.
#[derive(Default)]
pub struct Dereferences {
    missing: foldhash::HashSet<*const ()>,
    present: foldhash::HashSet<*const ()>,
    throwing: foldhash::HashSet<*const ()>,
}

impl Dereferences {
    /// Returns whether reading the member throws.
    pub fn note(&mut self, place: *const (), is_missing: bool) -> bool {
        if is_missing { &mut self.missing } else { &mut self.present }.insert(place);
        is_missing && self.throwing.contains(&place)
    }

    /// From now on, an expression that was seen both ways throws when it is nullish. One that is always nullish does
    /// not, since the likelier cause is an assignment that was not understood. Returns whether there is any.
    pub fn start_throwing(&mut self) -> bool {
        self.throwing = &self.missing & &self.present;
        !self.throwing.is_empty()
    }
}

/// The inputs that the code compares with constants, as in `body.kind === "link"`.
#[derive(Default)]
pub struct Choices {
    /// For each input and each constant, how often the two were compared.
    seen: IndexMap<String, IndexMap<Name, usize>>,
    /// The input whose value is taken to be known. `None` stands for any value that it was not compared with.
    pub fixed: Option<(String, Option<Name>)>,
}

impl Choices {
    /// Returns the comparison's outcome, if the input's value is fixed.
    pub fn compare(&mut self, input: &str, text: &Name) -> Option<bool> {
        *self.seen.entry(input.to_owned()).or_default().entry(text.clone()).or_default() += 1;
        self.fixed.as_ref().filter(|(fixed, _)| fixed == input).map(|(_, value)| value.as_ref() == Some(text))
    }

    /// The inputs for which one test is made twice, so that the two outcomes must agree.
    pub fn repeated(self) -> impl Iterator<Item = (String, IndexSet<Option<Name>>)> {
        let repeated = self
            .seen
            .into_iter()
            .filter(|(_, texts)| texts.len() < MAX_SPLIT_VALUES && texts.values().any(|count| *count > 1));
        repeated
            .map(|(input, texts)| (input, texts.into_keys().map(Some).chain([None]).collect()))
            .take(MAX_SPLIT_INPUTS)
    }
}
