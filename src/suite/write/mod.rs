//! Converts the parts of a declaration back into the file's types, which serialize as an equivalent suite. A secret
//! that the original file wrote out appears as a `${VERIDOR_…}` reference.

mod check;
mod identity;
mod request;

use super::declaration::Target;
use super::file;
use super::overrides::WrittenAddress;
use crate::syntax::Spanned;
use identity::Relocate;
use request::{answer_rules, fields};

impl file::Target {
    pub fn of(target: &Target, address: &WrittenAddress, relocate: Relocate<'_>) -> Self {
        let has_custom_cap = target.max_body_bytes != Target::DEFAULT_MAX_BODY_BYTES;
        Self {
            base_url: address.base_url.as_ref().map(Spanned::of),
            origins: target.origins.iter().map(|(name, url)| (name, Spanned::of(url))).collect(),
            environment: address.environment.as_ref().map(Spanned::of),
            headers: fields(&target.headers),
            timeout_seconds: Some(Spanned::of(target.timeout_seconds)),
            teardown_timeout_seconds: target.teardown_timeout_seconds.map(Spanned::of),
            max_body_bytes: has_custom_cap.then(|| Spanned::of(target.max_body_bytes)),
            max_pages: target.max_pages.map(Spanned::of),
            ca_file: target.ca_file.as_ref().map(|path| Spanned::of(relocate(path))),
            bypass_cache: (!target.bypass_cache).then_some(false),
            digests: (!target.digests).then_some(false),
            denied_when: answer_rules(&target.denied_when),
            served_when: answer_rules(&target.served_when),
        }
    }
}

#[cfg(test)]
mod tests;
