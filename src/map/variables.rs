//! The variables in a map's requests. Their values stay in memory, and are escaped when a request is sent.

use indexmap::{IndexMap, IndexSet};

use crate::api::{Location, Parameter};
use crate::probe::{Captured, CapturedValues};
use crate::suite::credential::is_harmless_header;
use crate::suite::{Matrix, Part, Template, Values, reference_name};

pub struct RouteVariables {
    pub(super) escaped: CapturedValues,
    /// The variables that stand for a header's or a cookie's literal value, each with its parameter's name.
    pub concealed: IndexMap<String, String>,
    /// The variables whose values a URL cannot carry as they are.
    pub needing_encoding: IndexSet<String>,
}

impl RouteVariables {
    pub(super) fn of(matrix: &Matrix, values: &Values) -> Self {
        let variables = matrix.all_values().flat_map(|(_, value)| value).flat_map(|value| value.variables());
        let escaped = |name: &str| {
            (name.to_owned(), values.get(name).map(|value| Captured::text(value.expose().trim().to_owned())))
        };
        Self {
            escaped: variables.map(escaped).collect(),
            concealed: IndexMap::new(),
            needing_encoding: IndexSet::new(),
        }
    }

    /// A variable is escaped whole, so one that holds separators is replaced by a variable for each part between them.
    pub(super) fn for_url(&mut self, parameter: Parameter<'_>, value: &Template, values: &Values) -> Template {
        let (separators, mut split) = (parameter.location.separators(), Template::default());
        for part in value.parts() {
            let Some((name, secret)) = (if let Part::Variable(name) = part { Some(name) } else { None })
                .and_then(|name| Some((name, values.get(name)?.expose())))
            else {
                split.push(part);
                continue;
            };
            if Matrix::spelled(Template::literal(secret).as_written(), parameter.location) != secret {
                self.needing_encoding.insert(name.to_owned());
            }
            if !secret.contains(separators) {
                split.push(part);
                continue;
            }
            for (ordinal, piece) in (1..).zip(secret.trim().split_inclusive(separators)) {
                let text = piece.trim_end_matches(separators);
                split.push(Part::Variable(&self.variable_for(text, &format!("{name}_PART_{ordinal}"), values)));
                split.push(Part::Literal(&piece[text.len()..]));
            }
        }
        split
    }

    /// Replaces the literal text with variables, because a cookie or a header's value is not stored unless the header
    /// is known to be harmless. `label` is that of the specimen that gives the value.
    pub(super) fn for_header(
        &mut self,
        parameter: Parameter<'_>,
        value: &Template,
        label: Option<&str>,
        values: &Values,
    ) -> Template {
        let is_harmless = parameter.location == Location::Header && is_harmless_header(parameter.name);
        let stem = reference_name(&format!("matrix {}", label.unwrap_or_default()), parameter.name);
        let mut concealed = Template::default();
        for part in value.parts() {
            match part {
                Part::Literal(text) if !is_harmless => {
                    let name = self.variable_for(text, &stem, values);
                    concealed.push(Part::Variable(&name));
                    self.concealed.insert(name, parameter.name.to_owned());
                }
                _ => concealed.push(part),
            }
        }
        concealed
    }

    /// Returns the name of a variable with this text: `stem`, or `stem` with a number if that name has another use.
    fn variable_for(&mut self, text: &str, stem: &str, values: &Values) -> String {
        let is_usable = |name: &String| match self.escaped.get(name) {
            _ if values.get(name).is_some() => false,
            Some(known) => known.as_ref().is_some_and(|known| known.text.expose() == text),
            None => true,
        };
        let mut names = [stem.to_owned()].into_iter().chain((2..).map(|ordinal| format!("{stem}_{ordinal}")));
        let name = names.find(is_usable).expect("the numbers do not end");
        self.escaped.insert(name.clone(), Some(Captured::text(text.to_owned())));
        name
    }
}
