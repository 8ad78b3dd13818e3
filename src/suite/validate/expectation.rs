//! Validates what one identity is expected to get from a request.

use super::check::CheckValidator;
use super::payload;
use crate::observation::{Access, is_redirect};
use crate::suite::declaration::{Expectation, is_success};
use crate::suite::file::{self, Text};
use crate::suite::scalars;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::syntax::{ConfigError, ConfigResult, Position};
use crate::text::Name;

impl CheckValidator<'_> {
    pub fn expectation(
        &self,
        written: &file::Expectation,
        owner: &str,
        at: Position,
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Expectation> {
        let mut markers =
            |names: &[Text]| names.iter().map(|name| self.marker(name, extractor)).collect::<ConfigResult<Vec<_>>>();
        let (contains_marker, excludes_marker) =
            (markers(&written.contains_marker.items)?, markers(&written.excludes_marker.items)?);
        let allows_marker = markers(&written.allows_marker.items)?;
        let fields = written.contains_fields.0.0.iter().map(|(pointer, value)| {
            Ok((
                scalars::json_pointer(pointer)?,
                payload::json(value, SecretName { owner, what: pointer, at: value.at }, extractor)?,
            ))
        });
        let expectation = Expectation {
            status: scalars::statuses(&written.status.items)?,
            access: written
                .access
                .as_ref()
                .map(|word| scalars::keyword(word, "access", &["served", "refused"]))
                .transpose()?,
            contains_marker,
            excludes_marker,
            allows_marker,
            contains_fields: fields.collect::<ConfigResult<_>>()?,
            excludes_fields: written
                .excludes_fields
                .items
                .iter()
                .map(scalars::json_pointer)
                .collect::<ConfigResult<_>>()?,
            each: Vec::new(),
            has_no_effect: false,
            at,
        };
        reject_contradictions(&expectation)?;
        Ok(expectation)
    }

    fn marker(&self, written: &Text, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Name> {
        let name = scalars::name(written, "the marker's name")?;
        if let Some((_, sought)) = self.markers.get(&*name) {
            return Ok(sought.marker.name.clone());
        }
        if extractor.holds_a_known_secret(&name) || name.starts_with("${") {
            return Err(ConfigError::new(
                written.at,
                "this is a marker's value, where its name belongs",
                "write the name of the identity that owns the marker",
            ));
        }
        if self.identities.get(&name).is_some_and(|identity| identity.markers.is_empty()) {
            return Err(ConfigError::new(
                written.at,
                format!("the identity `{name}` has no marker"),
                "plant one from `veridor new-marker` in its data, and add it to the identity as `marker`",
            ));
        }
        Err(ConfigError::unknown(written.at, "marker", &name, self.markers.keys().copied()))
    }
}

fn reject_contradictions(expected: &Expectation) -> ConfigResult<()> {
    let reject = |cause: &str, remedy| Err(ConfigError::new(expected.at, cause, remedy));
    if expected.status.is_empty() && expected.access.is_none() {
        return reject(
            "this expectation has neither `status` nor `access`",
            "add `access: served`, `access: refused` or a list such as `status: [403, 404]`",
        );
    }
    let could_be_served = |status: &u16| is_success(*status) || is_redirect(*status);
    if expected.access == Some(Access::Served) && !expected.status.iter().all(could_be_served) {
        return reject("`access: served` contradicts a status that is not 2xx or 3xx", "keep `status` or `access`");
    }
    if let Some(both) = expected.allows_marker.iter().find(|name| expected.excludes_marker.contains(name)) {
        return reject(
            &format!("the marker `{both}` is both allowed and excluded"),
            "keep `allows_marker` or `excludes_marker`",
        );
    }
    if let Some(both) = expected.contains_marker.iter().find(|name| expected.excludes_marker.contains(name)) {
        return reject(
            &format!("the marker `{both}` is both required and excluded"),
            "keep `contains_marker` or `excludes_marker`",
        );
    }
    Ok(())
}
