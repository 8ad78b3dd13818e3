//! The target and the identities of a learned suite, copied from the user's configuration without their credentials.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::words;
use crate::generate::relocation;
use crate::suite::credential::{is_credential_like, is_harmless_header, names_an_id};
use crate::suite::{Part, Ranks, Suite, Template, file};
use crate::syntax::Spanned;
use crate::text::Name;

/// The key in `values` under which an identity has its account's name.
pub const ACCOUNT: &str = "account";

pub struct Accounts {
    pub owner: Name,
    /// The keys `target` and `identities`.
    pub written: Value,
    /// Each account's name as a template and as it is, where the way of signing in shows it.
    names: IndexMap<Name, (String, String)>,
    /// The identities besides the owner that are not revoked, each with whether it has credentials.
    others: IndexMap<Name, bool>,
    pub above_the_owner: Vec<Name>,
}

impl Accounts {
    /// `output` is where the learned suite is to be written.
    pub fn of(suite: &Suite, owner: &Name, output: &Path) -> Self {
        let (declaration, relocated) = (&suite.declaration, &relocation(output, suite));
        let identities =
            declaration.identities.iter().map(|(name, it)| (name, file::Identity::of(name, it, relocated)));
        let mut copy = file::File {
            target: file::Target::of(&declaration.target, &suite.written_address, relocated),
            identities: Spanned::of(identities.collect::<crate::syntax::Entries<_>>()),
            ..Default::default()
        };
        copy.map_templates(|written, keys| {
            let mut template = Template::default();
            for part in Template::parts_of(written) {
                match part {
                    Part::Variable(name) if declaration.concealed.contains_key(name) => {
                        let value = suite.values.fill(&Template::variable(name));
                        let is_secret =
                            is_a_place_for_secrets(suite, keys) || !suite.secrets.find(value.expose()).is_empty();
                        template.push(if is_secret { part } else { Part::Literal(value.expose()) });
                    }
                    other => template.push(other),
                }
            }
            template.as_written().to_owned()
        });

        let written = json!({"target": copy.target, "identities": copy.identities});
        let name_of = |name: &Name| {
            let template = user_name_in(&written["identities"][&**name])?;
            Some((name.clone(), (template.to_owned(), suite.values.fill_written(template).expose().to_owned())))
        };
        let (ranks, position) =
            (Ranks::of(declaration), declaration.identities.get_index_of(owner).unwrap_or_default());
        let tenant_of = |position: usize| declaration.identities[position].tenant.as_ref();
        let is_of_another_tenant =
            |other: usize| tenant_of(other).zip(tenant_of(position)).is_some_and(|(a, b)| a != b);
        let above = declaration
            .identities
            .keys()
            .enumerate()
            .filter(|(other, _)| ranks.is_above(*other, position) && !is_of_another_tenant(*other));
        let others = declaration.identities.iter().filter(|(name, it)| *name != owner && !it.revoked);
        Self {
            owner: owner.clone(),
            names: declaration.identities.keys().filter_map(name_of).collect(),
            others: others.map(|(name, it)| (name.clone(), it.has_credentials())).collect(),
            above_the_owner: above.map(|(_, name)| name.clone()).collect(),
            written,
        }
    }

    pub fn owners_name(&self) -> Option<&str> {
        self.names.get(&self.owner).map(|(_, name)| &**name)
    }

    /// Where the configuration does not show the owner's account, the identity's own name is the best guess.
    pub fn template_of(&self, identity: &Name) -> Option<String> {
        let guess = || (*identity == self.owner).then(|| Template::literal(identity).as_written().to_owned());
        self.names.get(identity).map(|(template, _)| template.clone()).or_else(guess)
    }

    pub fn knows_other_names(&self) -> bool {
        self.names.keys().any(|name| *name != self.owner)
    }

    pub fn is_anothers_name(&self, value: &str) -> bool {
        self.others
            .keys()
            .any(|other| **other == *value || self.names.get(other).is_some_and(|(_, name)| name == value))
    }

    pub fn is_signed_in(&self, identity: &Name) -> bool {
        self.others.get(identity) == Some(&true)
    }

    /// The fewest words of `allow` that name the owner and these identities.
    pub fn words_for(&self, others: &[Name]) -> Value {
        let has = |signed_in| {
            self.others.iter().filter(move |(_, it)| **it == signed_in).map(|(name, _)| others.contains(name))
        };
        match (has(true).all(|it| it), has(false).any(|it| it)) {
            _ if others.is_empty() => json!("owner"),
            (true, true) => json!("anyone"),
            (true, false) => json!("authenticated"),
            _ => std::iter::once("owner".to_owned())
                .chain(others.iter().map(|name| format!("identity:{name}")))
                .collect(),
        }
    }
}

/// A login's user name and a header such as `X-Tenant` are concealed only as a precaution, and can be copied.
fn is_a_place_for_secrets(suite: &Suite, keys: &[String]) -> bool {
    let last = keys.last().map_or("", |key| key);
    let identity =
        keys.get(1).and_then(|name| suite.declaration.identities.get(&**name)).filter(|_| keys[0] == "identities");
    // A gateway may take a key under any name.
    let is_an_unknown_header =
        keys.iter().rev().nth(1).is_some_and(|it| it == "headers") && !names_an_id(last) && !is_harmless_header(last);
    is_credential_like(last)
        || is_an_unknown_header
        || identity.is_some_and(|it| it.is_credential_header(last))
        || keys
            .iter()
            .skip(2)
            .any(|key| ["marker", "markers", "query", "body", "command", "path", "url"].contains(&&**key))
}

fn user_name_in(identity: &Value) -> Option<&str> {
    let steps = identity["session"]["login"].as_array().into_iter().flatten();
    let of_logins = steps.flat_map(|step| [&step["form"], &step["json"], &step["submit"]]);
    let places = [&identity["values"], &identity["basic"], &identity["oauth2"]].into_iter().chain(of_logins);
    let fields = places.filter_map(Value::as_object).flatten().filter(|(key, _)| words::is_a_user_name(key));
    fields
        .filter_map(|(_, value)| value.as_str())
        .find(|value| !Template::parts_of(value).any(|it| matches!(it, Part::Caller(_))))
}
