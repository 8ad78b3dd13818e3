//! The validated suite, with its references still unfilled. It holds no secret, so the ledger stores it as it is.

mod capture;
mod check;
mod coverage;
mod expectation;
mod identity;
mod integrity;
mod list;
mod login;
mod matrix;
mod multipart;
mod request;
mod sequence;
mod sharing;
mod unique;

use std::collections::HashMap;

use chrono::NaiveDate;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub use capture::{Capture, Captures};
pub use check::Check;
pub use coverage::{CoverageRules, Excuse, OperationEntry};
pub use expectation::{Expectation, is_success};
pub use identity::{Basic, ClientCert, CredentialShape, Identity, Marker, OwnProbe};
pub use list::{List, Paginate, Paging};
pub use login::{
    ClientAuth, Established, Grant, Injection, InjectionPlace, Login, LoginStep, OAuth2, Session, Token, TokenSource,
};
pub use matrix::{Matrix, PLACEHOLDER, Parameters, Specimen};
pub use multipart::{FormPart, PartContent, UploadedFile};
pub use request::{AnswerRule, Fields, JsonTest, Payload, Request, is_reading_method};
pub use sequence::{DEFAULT_TEARDOWN_STATUSES, Leftover, Sequence, Step, StepRole};
pub use sharing::{Sharing, Witness};

use super::json_template::with_variables_renamed;
use super::template::Template;
use crate::fs::MIB;
use crate::syntax::Position;
use crate::text::Name;

/// Every probe looks its identity up several times, and the default hasher is slow on short names.
pub type Identities = IndexMap<Name, Identity, foldhash::fast::RandomState>;

/// The caller that a control request is recorded as.
pub const FABRICATED: &str = "(fabricated)";

#[derive(Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Declaration {
    /// The path of the suite's file, relative to the repository or else to the working directory.
    pub file: String,
    pub target: Target,
    pub identities: Identities,
    pub checks: Vec<Check>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sequences: Vec<Sequence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<Waiver>,
    #[serde(default, skip_serializing_if = "Matrix::is_empty")]
    pub matrix: Matrix,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denial_statuses: Option<Vec<u16>>,
    #[serde(default, skip_serializing_if = "CoverageRules::is_empty")]
    pub coverage: CoverageRules,
    /// The `VERIDOR_…` names that stand for secrets written in the file, each with its line.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub concealed: IndexMap<String, u32>,
    /// When requests hold the same secret under several `VERIDOR_…` names, maps each later name to the first.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub aliases: IndexMap<String, String>,
}

impl Declaration {
    /// Returns the checks and the steps of sequences, without teardown.
    pub fn all_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().chain(self.sequences.iter().flat_map(|sequence| &sequence.steps).map(|step| &step.check))
    }

    pub fn teardowns(&self) -> impl Iterator<Item = &Check> {
        self.sequences.iter().flat_map(|sequence| &sequence.teardown).map(|step| &step.check)
    }

    pub fn checks_and_teardowns(&self) -> impl Iterator<Item = &Check> {
        self.all_checks().chain(self.teardowns())
    }

    /// Whether two requests were written alike. Equal secrets count as equal even if they got different names.
    pub fn is_same_request(&self, one: &Request, other: &Request) -> bool {
        one == other || (!self.aliases.is_empty() && self.without_aliases(one) == self.without_aliases(other))
    }

    /// Returns a part of the declaration as JSON, with each secret under its first name.
    pub fn without_aliases(&self, part: &impl Serialize) -> Value {
        with_variables_renamed(part, |name| self.aliases.get(name).cloned())
    }

    pub fn checks_by_id(&self) -> HashMap<&Name, &Check> {
        self.all_checks().map(|check| (&check.id, check)).collect()
    }

    pub fn denied_when<'d>(&'d self, request: &'d Request) -> &'d [AnswerRule] {
        request.denied_when.as_ref().unwrap_or(&self.target.denied_when)
    }

    pub fn served_when<'d>(&'d self, request: &'d Request) -> &'d [AnswerRule] {
        request.served_when.as_ref().unwrap_or(&self.target.served_when)
    }

    /// Returns a hash that changes when the request, or the rules that classify its answer, are edited.
    pub fn request_version(&self, request: &Request) -> u32 {
        let content = (request, self.denied_when(request), self.served_when(request));
        let digest = Sha256::digest(serde_json::to_vec(&content).expect("a request is plain data"));
        u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) >> 1
    }

    pub fn markers(&self) -> impl Iterator<Item = (&Name, &Marker)> {
        self.identities.iter().flat_map(|(owner, identity)| identity.markers.iter().map(move |marker| (owner, marker)))
    }

    /// The certificates, keys and token files that a run reads.
    pub fn local_files(&self) -> impl Iterator<Item = &Template> {
        let of_identities = self.identities.values().flat_map(|identity| {
            let token_file = match &identity.login {
                Some(Login::Token(Token { source: TokenSource::File(file), .. })) => Some(file),
                _ => None,
            };
            identity.client_cert.iter().flat_map(|pair| [&pair.cert_file, &pair.key_file]).chain(token_file)
        });
        self.target.ca_file.iter().chain(of_identities)
    }

    pub fn uploaded_files(&self) -> impl Iterator<Item = &UploadedFile> {
        let requests = self.checks_and_teardowns().flat_map(Check::requests);
        let requests = requests.chain(self.identities.values().flat_map(Identity::requests));
        requests.flat_map(Request::form_parts).filter_map(FormPart::file)
    }

    /// Returns the sequence that the check is a step of, or whose captures it uses.
    pub fn sequence_of(&self, check: &Check) -> Option<&Sequence> {
        self.sequences.iter().find(|sequence| {
            check.uses.as_ref() == Some(&sequence.id)
                || sequence.steps.iter().chain(&sequence.teardown).any(|step| step.check.id == check.id)
        })
    }

    pub fn marker(&self, name: &str) -> Option<&Marker> {
        self.markers().map(|(_, marker)| marker).find(|marker| &*marker.name == name)
    }

    pub fn expectation_mut(&mut self, check: &Name, identity: &Name) -> Option<&mut Expectation> {
        every_check(&mut self.checks, &mut self.sequences).find(|it| it.id == *check)?.expect.get_mut(identity)
    }

    /// Clears all line numbers, so that moving a line changes nothing in an exported baseline.
    pub fn forget_positions(&mut self) {
        let checks = every_check(&mut self.checks, &mut self.sequences);
        let positions = checks.flat_map(|check| check.expect.values_mut()).map(|expected| &mut expected.at);
        let positions = positions.chain(self.identities.values_mut().map(|identity| &mut identity.at));
        let positions = positions.chain(self.coverage.positions());
        positions.chain(self.waivers.iter_mut().map(|waiver| &mut waiver.at)).for_each(|at| *at = Position::default());
        self.concealed.clear();
    }

    /// Clears all origins, so that every request goes to the base URL.
    pub fn forget_origins(&mut self) {
        self.target.origins.clear();
        every_check(&mut self.checks, &mut self.sequences).for_each(|check| {
            check.request.origin = None;
            check.sharing.iter_mut().flat_map(|it| &mut it.witness).for_each(|it| it.request.origin = None);
        });
        for identity in self.identities.values_mut() {
            identity.origin = None;
            identity
                .marker_probe
                .iter_mut()
                .chain(&mut identity.liveness_probe)
                .for_each(|request| request.origin = None);
            if let Some(Login::Session(session)) = &mut identity.login {
                session.steps.iter_mut().for_each(|step| step.request.origin = None);
            }
        }
    }

    /// Returns the origins other than `target` that these requests reach, counting their senders' logins and own
    /// probes. The origin of a login's absolute URL is returned as written.
    pub fn origins_of<'r>(&'r self, sent: impl Iterator<Item = (&'r Request, &'r Name)>, target: &str) -> Vec<String> {
        // Most suites name no other origin, and going through all their probes would find nothing.
        let mut providers = self.identities.values().flat_map(|identity| &identity.login).flat_map(Login::providers);
        if self.target.origins.is_empty() && providers.next().is_none() {
            return Vec::new();
        }
        let (mut senders, mut origins) = (IndexSet::new(), IndexSet::new());
        let named = |request: &'r Request, identity: &'r Identity| {
            let origin = request.origin_for(Some(identity)).filter(|_| !request.absolute)?;
            self.target.origins.get(origin).map(String::as_str)
        };
        let origin_of = |url: &'r Template| {
            let url = url.as_written().split('?').next().unwrap_or_default();
            &url[..url.match_indices('/').nth(2).map_or(url.len(), |(slash, _)| slash)]
        };
        for (request, name) in sent {
            let identity = &self.identities[name];
            origins.extend(named(request, identity));
            if senders.insert(name) {
                origins.extend(identity.login.iter().flat_map(Login::providers).map(origin_of));
                origins.extend(identity.requests().filter_map(|own| named(own, identity)));
            }
        }
        origins.into_iter().filter(|origin| *origin != target).map(str::to_owned).collect()
    }

    pub fn shape_of(&self, identity: &str) -> Option<CredentialShape> {
        self.identities.get(identity)?.shape
    }

    pub fn is_signed_in(&self, identity: &str) -> bool {
        self.identities.get(identity).is_some_and(Identity::is_signed_in)
    }
}

fn every_check<'d>(checks: &'d mut [Check], sequences: &'d mut [Sequence]) -> impl Iterator<Item = &'d mut Check> {
    let steps = sequences.iter_mut().flat_map(|sequence| sequence.steps.iter_mut().chain(&mut sequence.teardown));
    checks.iter_mut().chain(steps.map(|step| &mut step.check))
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Target {
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub headers: Fields,
    /// Further base URLs, by name.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub origins: IndexMap<Name, String>,
    pub timeout_seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teardown_timeout_seconds: Option<f64>,
    pub max_body_bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_pages: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<Template>,
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    pub bypass_cache: bool,
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    pub digests: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied_when: Vec<AnswerRule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub served_when: Vec<AnswerRule>,
}

impl Target {
    pub const DEFAULT_MAX_BODY_BYTES: u64 = 64 * MIB;
    pub const DEFAULT_TIMEOUT_SECONDS: f64 = 10.0;
    pub const DEFAULT_MAX_PAGES: u64 = 100;
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiver {
    pub check: Name,
    pub identity: Name,
    pub verdict: String,
    pub leak: bool,
    pub reason: String,
    /// The last day on which it holds, in UTC.
    pub expires: NaiveDate,
    #[serde(default, skip_serializing_if = "Position::is_unset")]
    pub at: Position,
}

/// A waiver or an excuse still holds on the day that its `expires` names.
pub fn has_expired(expires: NaiveDate, today: NaiveDate) -> bool {
    expires < today
}
