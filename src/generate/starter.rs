//! `veridor init` generates a first suite from an API description alone.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::{GENERATED_BY, GeneratedSuite, Ids, credentials, expecting, request};
use crate::api::{
    Description, Destination, Effect, Location, Operation, Parameter, Pattern, Security, common_prefix, header_fields,
};
use crate::error::{Error, Result};
use crate::observation::Access;
use crate::suite::file::{self, Text};
use crate::suite::{BaseUrl, PLACEHOLDER, is_sendable_path};
use crate::syntax::{Comments, Entries, NonNull, OneOrMany, Spanned};
use crate::text::{counted, listed};

const CURRENT_USER_SEGMENTS: [&str; 8] = ["me", "user", "whoami", "userinfo", "self", "current", "profile", "account"];
const LOGOUT_SEGMENTS: [&str; 2] = ["logout", "signout"];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Purpose {
    /// With a guessed check for each operation
    Run,
    /// With only what `veridor map` needs
    #[value(alias = "map")]
    Drift,
}

pub struct Starter<'s> {
    pub api: &'s Description,
    pub purpose: Purpose,
    pub base_url: Option<&'s BaseUrl>,
    pub include: &'s [Pattern],
    pub with_writes: bool,
}

impl Starter<'_> {
    pub fn generate(&self) -> Result<GeneratedSuite> {
        let reachable = self.reachable();
        let operations = self.chosen(&reachable)?;
        let mut comments = Comments::default();
        comments.above(&["target"], "A starter from `veridor init`. Each ${NAME} is read from the environment.");
        let mut file = file::File {
            target: self.target(&operations, &mut comments),
            identities: Spanned::of(self.identities(&reachable, &mut comments)),
            matrix: self.matrix(&operations, &mut comments),
            ..Default::default()
        };
        if self.purpose == Purpose::Run {
            let advice = format!(
                "Guesses. Correct each one and delete its {GENERATED_BY}, or delete the check.\n\
                 Each {{name}} in a request is filled from matrix.values; `run` leaves out a guess that still lacks a value."
            );
            comments.above(&["checks"], advice);
            let mut ids = Ids::default();
            let guarded = operations.iter().filter(|operation| operation.security != Security::Public);
            let guarded: Vec<&Operation> = guarded.copied().collect();
            let shows_the_marker = likeliest_to_show_the_marker(&guarded);
            let guess = |operation: &&Operation| check(operation, shows_the_marker(operation), &mut ids);
            file.checks = Some(guarded.iter().map(guess).collect());
        }
        Ok(GeneratedSuite { file, comments })
    }

    /// Returns what the user should know about the parts of the description that the starter does not use.
    pub fn notices(&self) -> Vec<String> {
        let wanted = self.api.operations.iter().filter(|operation| self.is_chosen(operation));
        let undeclared = wanted.filter_map(|operation| operation.request.destination.undeclared()).collect();
        let token_url = credentials::advice_on_token_url(&credentials::simplest(self.api));
        Destination::advice_on_undeclared(&undeclared).into_iter().chain(token_url).collect()
    }

    /// Returns the operations below the base URL, without the parameters that are the identities' credentials.
    fn reachable(&self) -> Vec<Operation> {
        let schemes = credentials::simplest(self.api);
        let without_credentials = |operation: &Operation| Operation {
            name: operation.name.clone(),
            request: operation.request.without(|parameter| credentials::supplies(&schemes, parameter)),
            ..*operation
        };
        let all = self.api.operations.iter();
        all.filter(|operation| operation.request.destination == Destination::BaseUrl).map(without_credentials).collect()
    }

    fn chosen<'o>(&self, reachable: &'o [Operation]) -> Result<Vec<&'o Operation>> {
        let all = &self.api.operations;
        let examples = || format!("the operations are {}", listed(all.iter().map(|operation| &*operation.name)));
        if let Some(unmatched) =
            self.include.iter().find(|pattern| !all.iter().any(|operation| pattern.matches(operation, None)))
        {
            return Err(Error::new(format!("--include {unmatched} matches no operation"), examples()));
        }
        Ok(reachable.iter().filter(|operation| self.is_chosen(operation)).collect())
    }

    fn is_chosen(&self, operation: &Operation) -> bool {
        (self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches(operation, None)))
            && (self.with_writes || operation.effect == Effect::Read)
            && !is_named(operation, &LOGOUT_SEGMENTS)
            && is_sendable_path(&operation.request.path_with(|_| PLACEHOLDER.to_owned()))
    }

    fn target(&self, operations: &[&Operation], comments: &mut Comments) -> file::Target {
        let requests = operations.iter().map(|operation| &operation.request);
        let of_server = requests.clone().next().and_then(|request| request.request_path.strip_suffix(&request.path));
        let in_paths = || common_prefix(requests.map(|request| &*request.request_path));
        let hint = match of_server.filter(|prefix| !prefix.is_empty()).unwrap_or_else(in_paths) {
            "" => "a test deployment, such as http://127.0.0.1:3000".to_owned(),
            prefix => format!("a test deployment, such as http://127.0.0.1:3000; without {prefix}"),
        };
        if self.base_url.is_none() {
            comments.beside(&["target", "base_url"], hint);
        }
        let base_url = self.base_url.map_or("${BASE_URL}", BaseUrl::as_str);
        file::Target { base_url: Some(Text::of(base_url)), ..Default::default() }
    }

    fn identities(&self, reachable: &[Operation], comments: &mut Comments) -> Entries<file::Identity> {
        let schemes = credentials::simplest(self.api);
        let is_about_the_caller = |operation: &&Operation| {
            operation.request.method == "GET"
                && operation.security != Security::Public
                && operation.request.parameters().next().is_none()
                && is_named(operation, &CURRENT_USER_SEGMENTS)
        };
        let proof = reachable.iter().filter(is_about_the_caller).min_by_key(|operation| operation.request.path.len());
        let mut account = |name: &str, purpose: &str| {
            comments.above(&["identities", name], purpose);
            if let Some(advice) = credentials::advice_on_token_url(&schemes) {
                comments.beside(&["identities", name, "oauth2", "token_url"], advice);
            }
            let liveness_probe = proof.map(|operation| {
                let remark = "a guess at a read that needs valid credentials";
                comments.beside(&["identities", name, "liveness_probe"], remark);
                Spanned::of(file::Request { path: Some(Text::of(path_of(operation))), ..Default::default() })
            });
            file::Identity { liveness_probe, ..credentials::for_identity(name, &schemes) }
        };
        let owner = file::Identity {
            marker: Some(file::Marker { value: Text::of("${OWNER_MARKER}"), natural: false }),
            ..account("owner", "An ordinary account that owns private objects.")
        };
        let outsider = account("outsider", "Another ordinary account, which must not see them.");
        comments.above(
            &["identities", "owner", "marker"],
            "Put a string from `veridor new-marker` into the object that matrix.values names, as in its\n\
             description. A check that excludes it for an identity makes it a leak wherever that identity gets it.",
        );
        let anonymous = file::Identity { headers: Some(NonNull::default()), ..Default::default() };
        Entries::from_iter([("owner", owner), ("outsider", outsider), ("anonymous", anonymous)])
    }

    fn matrix(&self, operations: &[&Operation], comments: &mut Comments) -> file::Matrix {
        // A header goes under its first spelling, since letter case makes no difference to it.
        let mut header_names = HashMap::new();
        let mut uses: IndexMap<&str, usize> = IndexMap::new();
        for operation in operations {
            let names = operation.request.parameters().map(|Parameter { name, location, .. }| match location {
                Location::Header => *header_names.entry(name.to_ascii_lowercase()).or_insert(name),
                _ => name,
            });
            names.collect::<IndexSet<_>>().into_iter().for_each(|name| *uses.entry(name).or_default() += 1);
        }
        uses.sort_by(|_, a, _, b| b.cmp(a));
        for (name, count) in &uses {
            comments.beside(&["matrix", "values", name], counted(*count, "operation"));
        }
        let advice = format!(
            "The ids of private objects of the owner's. The first few cover most operations; one that needs a value\n\
             that is still {PLACEHOLDER}, or that you deleted, is skipped."
        );
        comments.above(&["matrix", "values"], advice);
        comments
            .beside(&["matrix", "privilege_order"], "lowest first, and peers share a rank; an admin goes at the end");
        comments.beside(&["matrix", "ignore"], "these look as if they would end a session");
        let logouts = self.api.operations.iter().filter(|operation| is_named(operation, &LOGOUT_SEGMENTS));
        let logouts = logouts.map(|operation| &*operation.name).filter(|name| name.parse::<Pattern>().is_ok());
        file::Matrix {
            values: uses.keys().map(|name| (name, Text::of(PLACEHOLDER))).collect(),
            peer_groups: Entries::from_iter([("accounts", ["owner", "outsider"].map(Text::of).into())]),
            privilege_order: ["anonymous", "outsider", "owner"].map(Text::of).into(),
            ignore: logouts.map(Text::of).collect(),
            ..Default::default()
        }
    }
}

/// Chooses the checks that assert the marker. These are the reads of one object or, if there are none, the reads below
/// one object, or else the lists. A few are enough, because once a marker is excluded for an identity, every check
/// looks for it.
fn likeliest_to_show_the_marker(operations: &[&Operation]) -> impl Fn(&Operation) -> bool {
    let is_candidate = |operation: &Operation| {
        operation.request.method == "GET" && !is_for_admins(operation) && !is_named(operation, &CURRENT_USER_SEGMENTS)
    };
    let kinds: [fn(&Operation) -> bool; 3] = [
        |read| read.request.path.trim_end_matches('/').ends_with('}'),
        |read| read.request.path.contains('{'),
        |_| true,
    ];
    let kind =
        kinds.into_iter().find(|is_of_kind| operations.iter().any(|read| is_candidate(read) && is_of_kind(read)));
    move |operation| is_candidate(operation) && kind.is_some_and(|is_of_kind| is_of_kind(operation))
}

fn is_for_admins(operation: &Operation) -> bool {
    operation.request.path.split('/').any(|segment| segment.eq_ignore_ascii_case("admin"))
}

/// Guesses a check. A path with a parameter is taken for the owner's object, and one without for the caller's own data.
/// A path with an `admin` segment is expected to refuse everyone.
fn check(operation: &Operation, shows_the_marker: bool, ids: &mut Ids) -> file::Check {
    let access = |is_served: bool| expecting(if is_served { Access::Served } else { Access::Refused });
    let mut owner = access(!is_for_admins(operation));
    let mut outsider = access(!is_for_admins(operation) && !operation.request.path.contains('{'));
    let mut anonymous = access(false);
    if shows_the_marker {
        for markers in [&mut owner.contains_marker, &mut outsider.excludes_marker, &mut anonymous.excludes_marker] {
            *markers = OneOrMany::one("owner");
        }
    }
    file::Check {
        id: Text::of(ids.for_subject(&operation.name)),
        generated_by: Some("veridor init".into()),
        request: Box::new(Spanned::of(file::Request {
            headers: headers_of(operation),
            ..request(&operation.request.method, &path_of(operation))
        })),
        expect: Spanned::of(Entries::from_iter([("owner", owner), ("outsider", outsider), ("anonymous", anonymous)])),
        ..Default::default()
    }
}

fn path_of(operation: &Operation) -> String {
    Some(operation.request.path_with(text_for)).filter(|path| !path.is_empty()).unwrap_or_else(|| "/".to_owned())
}

fn headers_of(operation: &Operation) -> Entries<Text> {
    let filled = operation.request.header_parameters().map(|parameter| (parameter, text_for(parameter)));
    header_fields(filled).into_iter().map(|(name, value)| (name, Text::of(value))).collect()
}

/// A name such as `caller.id` would be read as a value of the identity, so a placeholder stands in for it.
fn text_for(Parameter { written, .. }: Parameter<'_>) -> String {
    if written.starts_with("caller.") || written.contains(['{', '}']) {
        PLACEHOLDER.to_owned()
    } else {
        format!("{{{written}}}")
    }
}

fn is_named(operation: &Operation, names: &[&str]) -> bool {
    let last = operation.request.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    names.contains(&&*last.replace(['-', '_'], "").to_ascii_lowercase())
}
