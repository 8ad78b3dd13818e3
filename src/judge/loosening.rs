//! Finds the places where a declaration asks for less than an earlier one did.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::cell::Cell;
use crate::observation::Access;
use crate::suite::{Check, CoverageRules, Declaration, Expectation, Waiver};
use crate::text::Name;

#[derive(Serialize, Deserialize)]
pub struct Loosening {
    pub kind: LooseningKind,
    pub check_id: Name,
    pub identity: Option<Name>,
    pub message: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LooseningKind {
    CheckRemoved,
    ExpectationRemoved,
    ExpectationLoosened,
    DeniedWhenWidened,
    CredentialsRemoved,
    WaiverAdded,
    UnprovenAccepted,
    CoverageNotRequired,
    /// An operation became public or excused. Its name stands in `check_id`.
    OperationExempted,
}

pub fn loosenings(before: &Declaration, after: &Declaration) -> Vec<Loosening> {
    let new_checks = after.checks_by_id();
    let of_checks = before.all_checks().flat_map(|old| of_check(old, new_checks.get(&old.id).copied(), before, after));
    of_checks
        .chain(newly_accepted(before, after))
        .chain(new_waivers(before, after))
        .chain(of_coverage(&before.coverage, &after.coverage))
        .collect()
}

/// An entry exempts an operation only from `require: all`, so it loosens nothing if the earlier suite lacked that.
fn of_coverage(before: &CoverageRules, after: &CoverageRules) -> Vec<Loosening> {
    let loosening = |kind, check_id, message| Loosening { kind, check_id, identity: None, message };
    if before.require_all.is_none() {
        return Vec::new();
    }
    if after.require_all.is_none() {
        let message = "coverage: `require: all` was removed".to_owned();
        return vec![loosening(LooseningKind::CoverageNotRequired, "coverage".into(), message)];
    }
    let mut earlier: Vec<_> = before.exemptions().collect();
    // Sorted by day, an operation's longest exemption is the one that stays in the map.
    earlier.sort_by_key(|(_, last_day)| *last_day);
    let earlier: HashMap<_, _> = earlier.into_iter().collect();
    let new = after.exemptions().filter(|(name, last_day)| earlier.get(name).is_none_or(|was| was < last_day));
    new.map(|(name, _)| {
        let message = format!("{name}: it is newly public or excused, or excused for longer");
        loosening(LooseningKind::OperationExempted, name.clone(), message)
    })
    .collect()
}

/// Adding `accept_unproven` loosens the suite even on a new check, as adding a waiver does.
fn newly_accepted<'d>(before: &'d Declaration, after: &'d Declaration) -> impl Iterator<Item = Loosening> {
    let accepted: HashSet<&Name> =
        before.all_checks().filter(|it| it.accept_unproven.is_some()).map(|it| &it.id).collect();
    after.all_checks().filter(move |check| !accepted.contains(&check.id)).filter_map(|check| {
        Some(Loosening {
            kind: LooseningKind::UnprovenAccepted,
            check_id: check.id.clone(),
            identity: None,
            message: format!("{}: its refusals are accepted unproven ({})", check.id, check.accept_unproven.as_ref()?),
        })
    })
}

fn of_check(old: &Check, new: Option<&Check>, before: &Declaration, after: &Declaration) -> Vec<Loosening> {
    let loosening = |kind, identity: Option<&Name>, message: String| Loosening {
        kind,
        check_id: old.id.clone(),
        identity: identity.cloned(),
        message,
    };
    let Some(new) = new else {
        return vec![loosening(LooseningKind::CheckRemoved, None, format!("{}: the check was removed", old.id))];
    };
    let mut loosenings = Vec::new();
    let denied_before = before.denied_when(&old.request);
    if after.denied_when(&new.request).iter().any(|rule| !denied_before.contains(rule)) {
        let message = format!("{}: denied_when counts more answers as refusals", old.id);
        loosenings.push(loosening(LooseningKind::DeniedWhenWidened, None, message));
    }
    for (identity, was) in &old.expect {
        let cell = Cell::new(&old.id, identity);
        let (kind, message) = match new.expect.get(identity) {
            None => (LooseningKind::ExpectationRemoved, format!("{cell}: the expectation ({was}) was removed")),
            Some(is) if drops_assertions(was, is) || accepts_more(was, is) => {
                (LooseningKind::ExpectationLoosened, format!("{cell}: was {was}; is now {is}"))
            }
            Some(_) if before.is_signed_in(identity) && !after.is_signed_in(identity) => {
                (LooseningKind::CredentialsRemoved, format!("{cell}: the identity no longer has credentials that work"))
            }
            Some(_) if has_a_witness(old) && !has_a_witness(new) && was.is_watched() => {
                (LooseningKind::ExpectationLoosened, format!("{cell}: no witness shows that the write has no effect"))
            }
            Some(_) => continue,
        };
        loosenings.push(loosening(kind, Some(identity), message));
    }
    loosenings
}

fn has_a_witness(check: &Check) -> bool {
    check.witness.is_some() || check.shared_witness().is_some()
}

/// A waiver also counts as new if it was extended, or now covers a leak.
fn new_waivers<'d>(before: &'d Declaration, after: &'d Declaration) -> impl Iterator<Item = Loosening> {
    let is_known = move |new: &&Waiver| {
        let mut same = before
            .waivers
            .iter()
            .filter(|old| (&old.check, &old.identity, &old.verdict) == (&new.check, &new.identity, &new.verdict));
        same.any(|old| old.expires >= new.expires && old.leak >= new.leak)
    };
    after.waivers.iter().filter(move |waiver| !is_known(waiver)).map(|waiver| Loosening {
        kind: LooseningKind::WaiverAdded,
        check_id: waiver.check.clone(),
        identity: Some(waiver.identity.clone()),
        message: format!(
            "{} as {}: {} is waived through {}",
            waiver.check, waiver.identity, waiver.verdict, waiver.expires
        ),
    })
}

pub fn drops_assertions(old: &Expectation, new: &Expectation) -> bool {
    fn drops<T: PartialEq>(old: &[T], new: &[T]) -> bool {
        old.iter().any(|assertion| !new.contains(assertion))
    }

    drops(&old.contains_marker, &new.contains_marker)
        || drops(&old.excludes_marker, &new.excludes_marker)
        || drops(&old.excludes_fields, &new.excludes_fields)
        || drops(&old.each, &new.each)
        || (old.has_no_effect && !new.is_watched())
        || old.contains_fields.iter().any(|(pointer, value)| new.contains_fields.get(pointer) != Some(value))
}

pub fn accepts_more(old: &Expectation, new: &Expectation) -> bool {
    if new.status.is_empty() {
        return !old.status.is_empty() || old.access != new.access;
    }
    new.status.iter().any(|&status| !old.accepts(status, new.access.unwrap_or(Access::of_status(status))))
}
