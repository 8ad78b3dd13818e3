//! `veridor init`: a first configuration, from a description alone.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::{GENERATED_BY, GeneratedSuite, Ids, above, beside, credentials};
use crate::api::{Description, Operation, Pattern, Security};
use crate::error::{Error, Result};
use crate::suite::{BaseUrl, PLACEHOLDER, is_sendable_path};
use crate::text::{counted, listed};

const NAMES_OF_THE_CALLER: [&str; 8] = ["me", "user", "whoami", "userinfo", "self", "current", "profile", "account"];
const NAMES_OF_A_LOGOUT: [&str; 2] = ["logout", "signout"];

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
    pub fn draft(&self) -> Result<GeneratedSuite> {
        let operations = self.chosen()?;
        let mut draft = json!({
            above("target"): "A starter from `veridor init`. Each ${NAME} is read from the environment.",
            "target": self.target(&operations),
            "identities": self.identities(),
            "matrix": self.matrix(&operations),
        });
        if self.purpose == Purpose::Run {
            draft[above("checks")] = format!(
                "Guesses. Correct each one and delete its {GENERATED_BY}, or delete the check.\n\
                 Each {{name}} in a path is filled from matrix.values; `run` leaves out a guess that still lacks a value."
            )
            .into();
            let mut ids = Ids::default();
            let guarded = operations.iter().filter(|operation| operation.security != Security::Public);
            let guarded: Vec<&Operation> = guarded.copied().collect();
            let shows_the_marker = likeliest_to_show_the_marker(&guarded);
            let guess = |operation: &&Operation| check(operation, shows_the_marker(operation), &mut ids);
            draft["checks"] = guarded.iter().map(guess).collect();
        }
        Ok(GeneratedSuite(draft))
    }

    fn chosen(&self) -> Result<Vec<&Operation>> {
        let all = &self.api.operations;
        let examples = || format!("the operations are {}", listed(all.iter().map(Operation::name)));
        if let Some(idle) =
            self.include.iter().find(|pattern| !all.iter().any(|operation| pattern.matches(operation, None)))
        {
            return Err(Error::new(format!("--include {idle} matches no operation"), examples()));
        }
        let is_chosen = |operation: &&Operation| {
            (self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches(operation, None)))
                && (self.with_writes || operation.is_get_or_head())
                && !is_named(operation, &NAMES_OF_A_LOGOUT)
                && is_sendable_path(&operation.path_with(|_| PLACEHOLDER.to_owned()))
        };
        Ok(all.iter().filter(is_chosen).collect())
    }

    fn target(&self, operations: &[&Operation]) -> Value {
        let prefix = operations.first().and_then(|operation| operation.request_path.strip_suffix(&operation.path));
        let hint = match prefix.filter(|prefix| !prefix.is_empty()) {
            Some(prefix) => format!("a test deployment, such as http://127.0.0.1:3000; without {prefix}"),
            None => "a test deployment, such as http://127.0.0.1:3000".to_owned(),
        };
        match self.base_url {
            Some(url) => json!({"base_url": url.as_str()}),
            None => json!({beside("base_url"): hint, "base_url": "${BASE_URL}"}),
        }
    }

    fn identities(&self) -> Value {
        let schemes = credentials::simplest(self.api);
        let is_about_the_caller = |operation: &&Operation| {
            operation.method == "GET"
                && operation.security != Security::Public
                && operation.parameters().next().is_none()
                && is_named(operation, &NAMES_OF_THE_CALLER)
        };
        let proof = self.api.operations.iter().filter(is_about_the_caller).min_by_key(|operation| operation.path.len());
        let account = |name: &str| {
            let mut identity = credentials::for_identity(name, &schemes);
            if let Some(operation) = proof {
                identity["liveness_probe"] = json!({"path": path_of(operation)});
                identity[beside("liveness_probe")] = "a guess at a read that needs valid credentials".into();
            }
            identity
        };
        let mut owner = account("owner");
        owner[above("marker")] =
            "Put a string from `veridor new-marker` into the object that matrix.values names, as in its\n\
            description. A check that excludes it for an identity makes it a leak wherever that identity gets it."
                .into();
        owner["marker"] = "${OWNER_MARKER}".into();
        json!({
            above("owner"): "An ordinary account that owns private objects.",
            "owner": owner,
            above("outsider"): "Another ordinary account, which must not see them.",
            "outsider": account("outsider"),
            "anonymous": {"headers": {}},
        })
    }

    fn matrix(&self, operations: &[&Operation]) -> Value {
        let mut uses: IndexMap<&str, usize> = IndexMap::new();
        for name in operations.iter().flat_map(|operation| operation.parameters().collect::<IndexSet<_>>()) {
            *uses.entry(name).or_default() += 1;
        }
        uses.sort_by(|_, a, _, b| b.cmp(a));
        let mut values = Map::new();
        for (name, count) in uses {
            values.insert(name.to_owned(), PLACEHOLDER.into());
            values.insert(beside(name), counted(count, "operation").into());
        }
        let mut matrix = json!({
            above("values"): format!(
                "The ids of private objects of the owner's. The first few cover most operations; one that needs a value\n\
                 that is still {PLACEHOLDER}, or that you deleted, is skipped."
            ),
            "values": values,
            "peer_groups": {"accounts": ["owner", "outsider"]},
            beside("privilege_order"): "lowest first, and peers share a rank; an admin goes at the end",
            "privilege_order": ["anonymous", "outsider", "owner"],
        });
        let logouts = self.api.operations.iter().filter(|operation| is_named(operation, &NAMES_OF_A_LOGOUT));
        let logouts: Vec<String> =
            logouts.map(Operation::name).filter(|name| name.parse::<Pattern>().is_ok()).collect();
        if !logouts.is_empty() {
            matrix[beside("ignore")] = "these look as if they would end a session".into();
            matrix["ignore"] = logouts.into();
        }
        matrix
    }
}

/// The reads of one object; failing those, the reads below one; failing those, the lists. Where the marker is excluded
/// once, every other check finds it too.
fn likeliest_to_show_the_marker(operations: &[&Operation]) -> impl Fn(&Operation) -> bool {
    let is_candidate = |operation: &Operation| {
        operation.method == "GET" && !is_for_admins(operation) && !is_named(operation, &NAMES_OF_THE_CALLER)
    };
    let kinds: [fn(&Operation) -> bool; 3] =
        [|read| read.path.trim_end_matches('/').ends_with('}'), |read| read.path.contains('{'), |_| true];
    let kind = kinds.into_iter().find(|is_of_kind| operations.iter().any(|it| is_candidate(it) && is_of_kind(it)));
    move |operation| is_candidate(operation) && kind.is_some_and(|is_of_kind| is_of_kind(operation))
}

fn is_for_admins(operation: &Operation) -> bool {
    operation.path.split('/').any(|segment| segment.eq_ignore_ascii_case("admin"))
}

/// A path with a parameter is taken for the owner's object, and one without for the caller's own or for an admin's.
fn check(operation: &Operation, shows_the_marker: bool, ids: &mut Ids) -> Value {
    let access = |is_served: bool| json!({"access": if is_served { "served" } else { "refused" }});
    let mut expect = json!({
        "owner": access(!is_for_admins(operation)),
        "outsider": access(!is_for_admins(operation) && !operation.path.contains('{')),
        "anonymous": access(false),
    });
    if shows_the_marker {
        for (name, key) in
            [("owner", "contains_marker"), ("outsider", "excludes_marker"), ("anonymous", "excludes_marker")]
        {
            expect[name][key] = "owner".into();
        }
    }
    json!({
        "id": ids.for_subject(&operation.name()),
        GENERATED_BY: "veridor init",
        "request": {"method": operation.method, "path": path_of(operation)},
        "expect": expect,
    })
}

fn path_of(operation: &Operation) -> String {
    // The value of such a name would be read as the identity's own.
    let text_for = |name: &str| {
        if name.starts_with("caller.") || name.contains(['{', '}']) {
            PLACEHOLDER.to_owned()
        } else {
            format!("{{{name}}}")
        }
    };
    Some(operation.path_with(text_for)).filter(|path| !path.is_empty()).unwrap_or_else(|| "/".to_owned())
}

fn is_named(operation: &Operation, names: &[&str]) -> bool {
    let last = operation.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    names.contains(&&*last.replace(['-', '_'], "").to_ascii_lowercase())
}
