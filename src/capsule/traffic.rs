//! What a capsule would send: where, how much, and whether any of it could write.

use indexmap::IndexSet;
use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};
use crate::suite::{Declaration, Request, Target, is_reading_method};
use crate::text::counted;

const MAX_REQUESTS: usize = 1_000;
const MAX_TIMEOUT_SECONDS: f64 = 120.0;

pub fn leaves_its_target(declaration: &Declaration) -> bool {
    let mut logins = declaration.identities.values().flat_map(|identity| &identity.login);
    !declaration.target.origins.is_empty() || logins.any(|login| login.providers().next().is_some())
}

/// Lists the requests that could write, such as `POST /invoices`. A capsule's own `safe: true` is not trusted.
pub fn possible_writes(declaration: &Declaration) -> IndexSet<String> {
    let is_a_write = |request: &Request| !is_reading_method(&request.method);
    let all = || requests(declaration).map(|(request, _)| request);
    let only_reads_may_write = !all().any(is_a_write) && may_override_method(declaration);
    let writes = all().filter(|request| only_reads_may_write || is_a_write(request));
    writes.map(Request::to_string).collect()
}

/// Returns each request with the number of identities that send it.
fn requests(declaration: &Declaration) -> impl Iterator<Item = (&Request, usize)> {
    let of_checks = declaration.checks_and_teardowns().map(|check| (&check.request, check.expect.len()));
    of_checks
        .chain(declaration.identities.values().flat_map(|identity| identity.requests()).map(|request| (request, 1)))
}

/// Many frameworks take a GET for a write if a header or a parameter such as `_method` says so.
fn may_override_method(declaration: &Declaration) -> bool {
    let identities = || declaration.identities.values();
    let headers = requests(declaration)
        .flat_map(|(request, _)| request.headers.keys())
        .chain(identities().flat_map(|identity| identity.headers.keys().chain(identity.query.keys())))
        .chain(
            identities()
                .filter_map(|identity| identity.session())
                .flat_map(|session| &session.inject)
                .map(|entry| &entry.name),
        )
        .chain(declaration.target.headers.keys());
    let mentions_method =
        |name: &str| percent_decode_str(name).decode_utf8_lossy().to_ascii_lowercase().contains("method");
    let has_parameter = |request: &Request| {
        let query = request.path.as_written().split_once('?').map_or("", |(_, query)| query);
        // A name that is filled in later could turn out to be `_method` too.
        let mut names = query.split(['&', ';']).filter_map(|parameter| parameter.split('=').next());
        let is_paged_by_it = request.paginate().is_some_and(|paginate| mentions_method(&paginate.parameter));
        request.payload.is_some() || is_paged_by_it || names.any(|name| mentions_method(name) || name.contains('{'))
    };
    headers.into_iter().any(|header| mentions_method(header))
        || requests(declaration).any(|(request, _)| has_parameter(request))
}

pub fn reject_excess(declaration: &Declaration) -> Result<()> {
    let Target { timeout_seconds, teardown_timeout_seconds, max_body_bytes, .. } = declaration.target;
    let logs_in_afresh =
        declaration.identities.values().filter_map(|identity| identity.session()).filter(|session| session.each_check);
    let repeated_logins = logs_in_afresh.map(|session| session.steps.len()).sum::<usize>()
        * (declaration.checks.len() + declaration.sequences.len());
    let planned = requests(declaration).map(|(_, senders)| senders).sum::<usize>() + repeated_logins;
    let longest_wait = requests(declaration).filter_map(|(request, _)| request.wait_seconds).fold(0.0, f64::max);
    let cause = if planned > MAX_REQUESTS {
        format!("would send {}, more than the limit of {MAX_REQUESTS}", counted(planned, "request"))
    } else if timeout_seconds.max(teardown_timeout_seconds.unwrap_or_default()).max(longest_wait) > MAX_TIMEOUT_SECONDS
    {
        format!("waits longer than the limit of {MAX_TIMEOUT_SECONDS} seconds for an answer")
    } else if max_body_bytes > 16 * Target::DEFAULT_MAX_BODY_BYTES {
        "reads bodies larger than the limit of 1 GiB".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::new(format!("the capsule {cause}"), "lower that in the capsule, or in the suite that it is made from"))
}
