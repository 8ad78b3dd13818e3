//! Validates the `coverage` block.

use crate::suite::declaration::{CoverageRules, Excuse, OperationEntry, is_success};
use crate::suite::file::{self, Text};
use crate::suite::scalars;
use crate::suite::secret_extractor::SecretExtractor;
use crate::syntax::{ConfigError, ConfigResult};

pub fn rules(written: &file::Coverage, extractor: &SecretExtractor<'_>) -> ConfigResult<CoverageRules> {
    let require_all = |word: &Text| scalars::keyword::<String>(word, "requirement", &["all"]).map(|_| word.at);
    Ok(CoverageRules {
        require_all: written.require.as_ref().map(require_all).transpose()?,
        public: written.public.iter().map(|name| entry(name, extractor)).collect::<ConfigResult<_>>()?,
        excused: written.excused.iter().map(|written| excuse(written, extractor)).collect::<ConfigResult<_>>()?,
    })
}

fn entry(name: &Text, extractor: &SecretExtractor<'_>) -> ConfigResult<OperationEntry> {
    Ok(OperationEntry {
        written: scalars::operation(name)?,
        operation: extractor.mask(name.trim()).into(),
        at: name.at,
    })
}

fn excuse(written: &file::Excuse, extractor: &SecretExtractor<'_>) -> ConfigResult<Excuse> {
    let shown = |text: &Text| Some(extractor.mask(text.trim())).filter(|text| !text.is_empty());
    let blank = || ConfigError::new(written.reason.at, "the excuse's reason is empty", "say why it is not tested");
    Ok(Excuse {
        entry: entry(&written.operation, extractor)?,
        reason: shown(&written.reason).ok_or_else(blank)?,
        supply: written.supply.as_ref().and_then(shown),
        expires: written.expires.as_ref().map(scalars::expiry).transpose()?,
    })
}

pub fn denial_statuses(written: &file::Coverage) -> ConfigResult<Option<Vec<u16>>> {
    let Some(listed) = &written.denial_statuses else { return Ok(None) };
    let statuses = scalars::statuses(&listed.items)?;
    match listed.items.iter().find(|status| is_success(status.value as u16)) {
        Some(success) => Err(ConfigError::new(
            success.at,
            "a success is no denial",
            "for a refusal inside a 200, write `denied_when` and expect `access: refused`",
        )),
        None => Ok(Some(statuses)),
    }
}
