use super::check::Scope;
use crate::config::declaration::Waiver;
use crate::config::file;
use crate::config::parse::At;
use crate::config::problem::{Checked, Problem};
use crate::config::vault::Vault;
use crate::text;

const VERDICTS: [&str; 4] = ["vulnerable", "unexpected_denial", "unexpected_status", "inconclusive"];

pub fn waiver(written: &At<file::Waiver>, scope: &Scope<'_>, vault: &Vault<'_>) -> Checked<Waiver> {
    let expires = text::date(written.expires.trim()).ok_or_else(|| {
        Problem::new(
            written.expires.at,
            "`expires` is not a date in the order year, month, day",
            "write it like 2027-01-31",
        )
    })?;
    if written.reason.trim().is_empty() {
        return Err(Problem::new(written.reason.at, "the waiver's reason is empty", "say why the finding is accepted"));
    }
    Ok(Waiver {
        check: vault.mask(&scope.id_written_as(&written.check)?).into(),
        identity: super::name(&written.identity, "the identity's name")?,
        verdict: super::keyword(&written.verdict, "verdict", &VERDICTS)?,
        leak: written.leak,
        reason: vault.mask(written.reason.trim()),
        expires,
        at: written.at,
    })
}
