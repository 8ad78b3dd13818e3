//! Learns the ways in which a target says no, from answers that an outsider got and the owner did not.

use serde_json::{Value, json};

use super::glance::Glance;
use crate::observation::{Access, Observation, Reason, is_redirect};

pub struct Answer<'a> {
    pub observation: &'a Observation,
    pub glance: &'a Glance,
}

pub enum Refusal {
    /// Nothing else could mean this, on any request.
    OfTheTarget(Value),
    OfTheRequest(Value),
}

/// Returns the rule that would count the outsider's answer as a refusal. The owner must have been served.
pub fn refusal_in(outsiders: &Answer<'_>, owners: &Answer<'_>) -> Option<Refusal> {
    let (answer, glance) = (outsiders.observation, outsiders.glance);
    let status = answer.status.filter(|_| answer.access != Access::Refused)?;
    if is_redirect(status) {
        let is_the_owners_too =
            |prefix: &String| owners.glance.redirect.as_ref().is_some_and(|own| own.starts_with(prefix));
        return match glance
            .redirect
            .as_deref()
            .map(plain_start)
            .filter(|prefix| prefix.len() > 1 && !is_the_owners_too(prefix))
        {
            Some(prefix) if super::filter::leads_to_a_login(&prefix) => {
                Some(Refusal::OfTheTarget(json!({"status": status, "location": prefix})))
            }
            _ if owners.observation.status != Some(status) => Some(Refusal::OfTheRequest(json!({"status": status}))),
            _ => None,
        };
    }
    if answer.access.is_served() {
        return glance.failure.clone().filter(|_| owners.glance.failure.is_none()).map(Refusal::OfTheRequest);
    }
    // A gateway's error and a rate limit come and go whoever asks.
    let is_the_targets =
        answer.access == Access::Other || (answer.reason == Some(Reason::ServerError) && status == 500);
    is_the_targets.then(|| Refusal::OfTheRequest(json!({"status": status})))
}

/// The start of a path, up to the first segment that may be an id or a name made for this run.
fn plain_start(path: &str) -> String {
    let is_plain = |segment: &&str| {
        segment.chars().all(|c| c.is_ascii_alphabetic() || "-_.".contains(c)) && !segment.starts_with("vdr")
    };
    path.split('/').take_while(is_plain).collect::<Vec<_>>().join("/")
}
