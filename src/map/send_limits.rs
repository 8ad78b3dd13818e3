//! Limits a map's rate, size and targets, because a map sends requests that nobody has reviewed.

use std::net::IpAddr;
use std::time::Duration;

use indexmap::IndexMap;
use url::{Host, Url};

use super::plan::MapPlan;
use crate::error::{Error, Result};
use crate::execute::{Plan, Preview};
use crate::suite::{BaseUrl, Declaration, is_loopback};
use crate::text::Name;

pub const MAX_REQUESTS: u32 = 20_000;
pub const MAX_REMOTE_RATE: f64 = 10.0;

pub struct SendLimits {
    /// The rate, in requests a second.
    pub rate: f64,
    pub max_requests: u32,
    pub acknowledgements: Vec<String>,
}

/// What a plan costs the target, before retries and the search for a proof of life.
pub struct PlanCost {
    pub requests: usize,
    pub duration: Duration,
}

impl SendLimits {
    pub fn interval(&self) -> Duration {
        Duration::from_secs_f64(1.0 / self.rate)
    }

    pub fn cost(&self, plan: &Plan<'_>, declaration: &Declaration) -> PlanCost {
        let with_credentials = declaration.identities.values().filter(|identity| identity.is_signed_in()).count();
        let repeats = if plan.repeats_proofs && !plan.tasks.is_empty() { with_credentials } else { 0 };
        let requests = Preview::of(plan, declaration).requests + repeats;
        PlanCost { requests, duration: Duration::from_secs((requests as f64 / self.rate).ceil() as u64) }
    }

    pub fn reject_excess(&self, cost: &PlanCost) -> Result<()> {
        if cost.requests <= self.max_requests as usize {
            return Ok(());
        }
        let raise = if cost.requests <= MAX_REQUESTS as usize {
            format!("pass --max-requests {}", cost.requests)
        } else {
            format!("--max-requests is {MAX_REQUESTS} at most")
        };
        Err(Error::new(
            format!(
                "the plan has {} requests, more than --max-requests {}; nothing was sent",
                cost.requests, self.max_requests
            ),
            format!("{raise}, or narrow it with --include and --ignore; --dry-run prints the plan"),
        ))
    }

    /// The origins of identities and of routes are checked too, since requests go there.
    pub fn reject_target(
        &self,
        base_url: Option<&BaseUrl>,
        origins: &IndexMap<Name, BaseUrl>,
        plan: &MapPlan<'_>,
    ) -> Result<()> {
        self.reject_targets(base_url.into_iter().chain(plan.origins().into_iter().filter_map(|name| origins.get(name))))
    }

    /// Rejects a public host that the user has not acknowledged, and a high rate for any host but loopback.
    pub fn reject_targets<'u>(&self, urls: impl Iterator<Item = &'u BaseUrl>) -> Result<()> {
        for url in urls.map(BaseUrl::url).filter(|url| !is_loopback(url)) {
            let host = url.host_str().unwrap_or_default();
            if !is_private(url) && !self.acknowledgements.iter().any(|sentence| acknowledges(sentence, url)) {
                return Err(Error::new(
                    format!(
                        "{host} is not loopback or a private address, and unreviewed requests go only where you may test"
                    ),
                    format!("if you may, pass --acknowledge-target \"{AUTHORIZED} {host}\""),
                ));
            }
            if self.rate > MAX_REMOTE_RATE {
                return Err(Error::new(
                    format!("--rate {} is too high for {host}, which is not loopback", self.rate),
                    format!("pass {MAX_REMOTE_RATE} at most"),
                ));
            }
        }
        Ok(())
    }
}

const AUTHORIZED: &str = "I am authorized to test";

fn acknowledges(sentence: &str, url: &Url) -> bool {
    let sentence = sentence.split_whitespace().collect::<Vec<_>>().join(" ");
    let hosts = [url.host_str().unwrap_or_default(), url.authority()];
    hosts.iter().any(|host| sentence.eq_ignore_ascii_case(&format!("{AUTHORIZED} {host}")))
}

/// Only a literal private address counts. A name could resolve to anything, and a link-local address may be a cloud's
/// metadata service.
fn is_private(url: &Url) -> bool {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => IpAddr::from(address),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        _ => return false,
    };
    match address {
        IpAddr::V4(address) => address.is_private(),
        IpAddr::V6(address) => address.is_unique_local(),
    }
}
