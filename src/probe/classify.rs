//! Classifies a response as served, refused, other or unknown.

use url::{Position, Url};

use super::response::{Received, same_json};
use crate::observation::{Access, MatchedRule, Reason, is_redirect};
use crate::suite::{AnswerRule, JsonTest, Request, Suite};

pub struct Reading {
    pub access: Access,
    pub reason: Option<Reason>,
    pub matched_rule: Option<MatchedRule>,
}

pub struct Rules<'s> {
    suite: &'s Suite,
    denied_when: &'s [AnswerRule],
    served_when: &'s [AnswerRule],
}

/// Whether a rule matches. The variants are ordered so that a rule's fit is the minimum over its parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    /// The body is incomplete, and the missing part would decide.
    Undecided,
    Yes,
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}

impl<'s> Rules<'s> {
    pub fn new(suite: &'s Suite, request: &'s Request) -> Self {
        Self {
            suite,
            denied_when: suite.declaration.denied_when(request),
            served_when: suite.declaration.served_when(request),
        }
    }

    pub fn need_body(&self, status: u16) -> bool {
        let mut rules = self.denied_when.iter().chain(self.served_when);
        rules.any(|rule| (rule.body_contains.is_some() || rule.json.is_some()) && fits_status(rule, status))
    }

    pub fn read(&self, received: &Received<'_>) -> Reading {
        let reading = |access, reason: Option<Reason>, matched_rule| Reading {
            access,
            reason: reason.or(received.failure),
            matched_rule,
        };
        let non_answer = non_answer(received.status);
        let denied = self.denied_when.iter().map(|rule| match non_answer {
            Some(_) if rule.status.is_empty() => Fit::No,
            _ => self.fit(rule, received),
        });
        let denied = match first_fit(denied) {
            Ok(entry) => return reading(Access::Refused, None, Some(MatchedRule::DeniedWhen(entry))),
            Err(best) => best,
        };
        match Access::of_status(received.status) {
            _ if non_answer.is_some() => reading(Access::Unknown, non_answer, None),
            _ if is_redirect(received.status) && denied == Fit::No => {
                let fits = |rule: &AnswerRule| if rule.names_a_redirect() { self.fit(rule, received) } else { Fit::No };
                let entry = first_fit(self.served_when.iter().map(fits)).ok();
                reading(entry.map_or(Access::Other, |_| Access::Served), None, entry.map(MatchedRule::ServedWhen))
            }
            withheld if withheld.is_withheld() => reading(withheld, None, None),
            _ if denied == Fit::Undecided => reading(Access::Unknown, None, None),
            // An entry for a redirect says nothing of what a real 2xx looks like.
            _ if self.served_when.iter().all(AnswerRule::names_only_redirects) => reading(Access::Served, None, None),
            _ => match first_fit(self.served_when.iter().map(|rule| self.fit(rule, received))) {
                Ok(entry) => reading(Access::Served, None, Some(MatchedRule::ServedWhen(entry))),
                Err(Fit::Undecided) => reading(Access::Unknown, None, None),
                Err(_) => reading(Access::Unknown, Some(Reason::Unrecognised), None),
            },
        }
    }

    fn fit(&self, rule: &AnswerRule, received: &Received<'_>) -> Fit {
        let values = &self.suite.values;
        let redirect_fits = rule
            .location
            .as_ref()
            .is_none_or(|prefix| received.location.is_some_and(|to| self.leads_to(to, values.fill(prefix).expose())));
        if !fits_status(rule, received.status) || !redirect_fits {
            return Fit::No;
        }
        // An event stream may never end, so it is classified by what has arrived.
        let is_cut_short = received.failure.is_some_and(|failure| failure != Reason::StreamOpen);
        let text = match &rule.body_contains {
            Some(text) if memchr::memmem::find(received.body, values.fill(text).expose().as_bytes()).is_none() => {
                if is_cut_short {
                    Fit::Undecided
                } else {
                    Fit::No
                }
            }
            _ => Fit::Yes,
        };
        let structure = match &rule.json {
            None => Fit::Yes,
            Some(_) if is_cut_short => Fit::Undecided,
            Some((pointer, test)) => received.json().map_or(Fit::No, |body| {
                let found = body.pointer(pointer);
                Fit::from(match test {
                    JsonTest::Equals(declared) => {
                        found.is_some_and(|found| same_json(found, &values.fill_json(declared)))
                    }
                    JsonTest::Present(wanted) => found.is_some_and(|found| !found.is_null()) == *wanted,
                })
            }),
        };
        text.min(structure)
    }

    /// Whether a redirect matches the prefix, which may be a path, a path below the base URL's own, or a whole URL.
    fn leads_to(&self, location: &Url, prefix: &str) -> bool {
        let path = &location[Position::BeforePath..];
        let below_base = path.strip_prefix(self.suite.base_url.path_prefix()).unwrap_or(path);
        [location.as_str(), path, below_base, below_base.trim_start_matches('/')]
            .iter()
            .any(|form| form.starts_with(prefix))
    }
}

/// Returns the number of the first entry that fits, counted from 1, or else the best fit among them.
fn first_fit(fits: impl Iterator<Item = Fit>) -> Result<usize, Fit> {
    let mut best = Fit::No;
    for (index, fit) in fits.enumerate() {
        if fit == Fit::Yes {
            return Ok(index + 1);
        }
        best = best.max(fit);
    }
    Err(best)
}

fn fits_status(rule: &AnswerRule, status: u16) -> bool {
    rule.status.is_empty() || rule.status.contains(&status)
}

/// Returns a reason if the status says nothing about who may do what.
fn non_answer(status: u16) -> Option<Reason> {
    match status {
        407 => Some(Reason::ProxyAuthentication),
        408 => Some(Reason::RequestTimeout),
        429 => Some(Reason::RateLimited),
        ..200 | 500.. => Some(Reason::ServerError),
        _ => None,
    }
}
