//! What the user has given for the description's operations: values, bodies and operations never to send.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::api::{Location, Operation, Parameter, Pattern};
use crate::error::{Error, Result};
use crate::learn::accounts::Accounts;
use crate::learn::catalogue::Catalogue;
use crate::learn::options::Options;
use crate::learn::request::RequestWriter;
use crate::map::Specimens;
use crate::probe::{Captured, CapturedValues};
use crate::suite::credential::{is_credential_like, is_password_like};
use crate::suite::{
    self, Declaration, KnownSecrets, Leaf, MARKER, Part, Suite, Template, UNIQUE, UUID, is_recognisable,
    operation_name::operation_finder, try_map_json,
};

#[derive(Default)]
pub struct Supplies {
    values: Values,
    /// These two are by the operation's position.
    specimens: HashMap<usize, Values>,
    bodies: HashMap<usize, Value>,
    /// The payloads of a recording. One is used where the target rejects every generated one.
    pub recorded: HashMap<usize, Value>,
    ignored: Vec<Pattern>,
    /// What the variables in all of these stand for.
    pub variables: CapturedValues,
    /// The entries that name no operation.
    pub unmatched: IndexSet<String>,
}

type Values = IndexMap<String, String>;

impl Supplies {
    /// The suite that is updated may have supplies too, which win over those of the configuration.
    pub fn of(original: &Suite, options: &Options<'_>, operations: &[Operation]) -> Result<Self> {
        let existing = options.existing.map(|(it, _)| (&it.declaration, &it.values));
        let suites = [(&original.declaration, &original.values)].into_iter().chain(existing);
        let (secrets, environment) = (&original.secrets, &|name: &str| options.overrides.variables.get(name));
        let (mut supplies, find) = (Self::default(), operation_finder(operations));
        for (Declaration { matrix, .. }, variables) in suites {
            let (values, mut specimens) = (supplies.written(&matrix.values, variables), Specimens::of(matrix));
            supplies.values.extend(values);
            supplies.ignored.extend(matrix.ignore.iter().cloned());
            for (position, operation) in operations.iter().enumerate() {
                if let Some(specimen) = specimens.of_operation(operation)[0] {
                    let values = supplies.written(&specimen.values, variables);
                    supplies.specimens.insert(position, values);
                }
            }
            supplies.unmatched.extend(specimens.unused().cloned());
            for (name, body) in &matrix.bodies {
                let described = find(name).map(|it| &operations[it].request);
                let in_its_path = |name: &str| described.is_some_and(|it| it.parameters().any(|it| it.name == name));
                supplies.read_variables(name, body, secrets, &in_its_path, environment)?;
                match find(name) {
                    Some(position) => _ = supplies.bodies.insert(position, body.clone()),
                    None => _ = supplies.unmatched.insert(name.clone()),
                }
            }
        }
        Ok(supplies)
    }

    fn written(&mut self, values: &IndexMap<String, Option<Template>>, variables: &suite::Values) -> Values {
        let given = values.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        for name in given.clone().flat_map(|(_, template)| template.variables()) {
            self.variables
                .insert(name.to_owned(), variables.get(name).map(|it| Captured::text(it.expose().to_owned())));
        }
        given.map(|(name, template)| (name.clone(), template.as_written().to_owned())).collect()
    }

    /// A body is copied into the suite, so a secret in it must be a variable.
    fn read_variables(
        &mut self,
        operation: &str,
        body: &Value,
        secrets: &KnownSecrets,
        is_a_parameter: &dyn Fn(&str) -> bool,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let reject = |cause: String, remedy: &str| {
            Error::new(format!("the body of {} {cause}", secrets.mask(operation)), remedy)
        };
        let check = |leaf: Leaf<'_>, keys: &[String]| {
            let (written, key) = (leaf.template().unwrap_or_default(), keys.last().map_or("", |it| it));
            let variables = Template::parts_of(written)
                .filter_map(|it| if let Part::Variable(name) = it { Some(name) } else { None });
            let is_secret_by_name = is_password_like(key) || (is_credential_like(key) && is_recognisable(key, written));
            let is_literal = matches!(leaf, Leaf::Text(_)) && !written.is_empty() && !written.contains("${");
            if secrets.occur_in(written) || (is_literal && is_secret_by_name) {
                return Err(reject(
                    format!("has a secret under `{}`", secrets.mask(key)),
                    "write it as ${NAME}, and set that variable",
                ));
            }
            for name in variables.filter(|name| ![MARKER, UNIQUE, UUID].contains(name) && !is_a_parameter(name)) {
                let value = environment(name)
                    .ok_or_else(|| reject(format!("uses {name}, which is not set"), "set that variable"))?;
                self.variables.insert(name.to_owned(), Some(Captured::text(value)));
            }
            Ok(leaf.unchanged())
        };
        try_map_json(body, check).map(drop)
    }

    /// `calls` has a recorded call for each operation. Only a payload that needs no other call is of use.
    pub fn add_recorded_payloads(
        &mut self,
        catalogue: &Catalogue<'_>,
        accounts: &Accounts,
        calls: &HashMap<usize, usize>,
    ) {
        let payload = |call: usize| {
            let stands_alone =
                catalogue.calls[call].dependencies().next().is_none() && !catalogue.calls[call].names_an_older_object();
            let mut request =
                stands_alone.then(|| RequestWriter::alone(catalogue, accounts, &Default::default(), call))?;
            request
                .shift_remove("json")
                .or(request.shift_remove("form"))
                .filter(|it| !it.to_string().contains("{caller."))
        };
        self.recorded.extend(calls.iter().filter_map(|(operation, call)| Some((*operation, payload(*call)?))));
    }

    pub fn has_specimen(&self, operation: usize) -> bool {
        self.specimens.contains_key(&operation)
    }

    /// Returns the value that the user gave for this operation alone.
    pub fn own_value(&self, operation: usize, name: &str) -> Option<String> {
        among(self.specimens.get(&operation)?, name)
    }

    pub fn value(&self, operation: usize, name: &str) -> Option<String> {
        self.own_value(operation, name).or_else(|| among(&self.values, name))
    }

    pub fn body(&self, operation: usize) -> Option<&Value> {
        self.bodies.get(&operation)
    }

    /// `filled` is its path with the user's values, if it has those.
    pub fn ignores(&self, operation: &Operation, filled: Option<&str>) -> bool {
        self.ignored.iter().any(|pattern| pattern.matches(operation, filled))
    }
}

fn among(values: &Values, name: &str) -> Option<String> {
    let header = Parameter::new(name, Location::Header);
    values.get(name).or_else(|| Some(values.iter().find(|(known, _)| header.is_named(known))?.1)).cloned()
}
