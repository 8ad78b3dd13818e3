//! Validates a waiver.

use super::check::CheckValidator;
use crate::suite::declaration::Waiver;
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Spanned};

const VERDICTS: [&str; 4] = ["vulnerable", "unexpected_denial", "unexpected_status", "inconclusive"];

pub fn waiver(
    written: &Spanned<file::Waiver>,
    validator: &CheckValidator<'_>,
    extractor: &SecretExtractor<'_>,
) -> ConfigResult<Waiver> {
    let expires = scalars::expiry(&written.expires)?;
    if written.reason.trim().is_empty() {
        return Err(ConfigError::new(
            written.reason.at,
            "the waiver's reason is empty",
            "say why the finding is accepted",
        ));
    }
    Ok(Waiver {
        check: extractor.mask(&validator.id_written_as(&written.check)?).into(),
        identity: scalars::name(&written.identity, "the identity's name")?,
        verdict: scalars::keyword(&written.verdict, "verdict", &VERDICTS)?,
        leak: written.leak,
        reason: extractor.mask(written.reason.trim()),
        expires,
        at: written.at,
    })
}
