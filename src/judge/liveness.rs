//! A dead token is refused just like a live outsider. This tells them apart, or says that it cannot.

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::EnumString;

use super::evidence::{Evidence, Repeat};
use super::positive_controls::MarkerControls;
use crate::ledger::{Event, Kind, ResendReason};
use crate::observation::{Access, Observation, Reason, is_redirect};
use crate::suite::{AnswerRule, Check, Declaration, Expectation, Identity, OwnProbe, Selection, Unit};
use crate::text::Name;

const NO_PROOF: &str = "it was served nothing that a caller without its credentials was refused; \
    check them, or give it a `liveness_probe`";
const LIKE_AN_OUTSIDER: &str = "it is refused as a signed-in outsider would be, so its credentials may still work. \
    Add a check on which every account is served, such as GET /me";
const LOST_SESSION: &str = "its session's cookie or an injected value was missing for a request: \
    the session ended, or the cookie is not valid for that origin and path";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Liveness {
    Live,
    Unproven,
    Dead,
    /// The identity has no credentials that could be dead.
    Anonymous,
    /// The identity's credentials are declared to be dead.
    Revoked,
    /// Proofs of life were switched off, or the identity sent no check.
    Unchecked,
}

/// What a run concluded about one identity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IdentityStatus {
    pub identity: Name,
    pub liveness: Liveness,
    /// Why the identity is dead or unproven.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub login_failed: bool,
    /// The identity sent checks, and none of them was answered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unanswered: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_markers: Vec<Name>,
}

impl Event for IdentityStatus {
    const KIND: Kind = Kind::Identity;

    fn identity(&self) -> Option<&Name> {
        Some(&self.identity)
    }
}

/// Being served on a read proves an identity live if the same read was withheld from a fabricated credential
/// of its shape or, where there was no such control, from an anonymous caller.
pub fn proves_life(own: Access, control: Option<Access>, withheld_from_anonymous: bool) -> bool {
    own.is_served() && control.map_or(withheld_from_anonymous, Access::is_withheld)
}

/// Whether this check served the identity as declared, and in a way that proved it live.
pub fn proved_by(check: &Check, name: &Name, declaration: &Declaration, evidence: &Evidence) -> bool {
    let mut tallies = Tallies::default();
    add_to_tallies(
        &mut tallies,
        declaration,
        evidence,
        &check.id,
        check.expect.iter().map(|(name, expected)| (name, Some(expected))),
        check.request.is_read(),
    );
    check.expect.get(name).is_some_and(|expected| !expected.declares_refusal() && tallies[name].proven)
}

/// A server that demands a client certificate refuses its control, which has none, during the handshake.
pub fn control_access(control: &Observation, imitated: &Identity) -> Access {
    if imitated.client_cert.is_some() && control.reason == Some(Reason::Tls) { Access::Refused } else { control.access }
}

/// A 401 that no `status` expects is a sign that the identity's credentials are dead.
pub fn is_undeclared_401(answer: &Observation, expected: Option<&Expectation>) -> bool {
    answer.status == Some(401) && !expected.is_some_and(|expected| expected.status.contains(&401))
}

type Tallies<'d> = HashMap<&'d Name, Tally>;

/// What the answers to an identity's checks say about its credentials.
#[derive(Default)]
struct Tally {
    answered: usize,
    undeclared_401s: usize,
    proven: bool,
    lost_session: bool,
}

pub fn identity_statuses<'d>(
    selection: &Selection<'d>,
    evidence: &Evidence,
    controls: &MarkerControls<'_>,
    prove_liveness: bool,
) -> IndexMap<&'d Name, IdentityStatus> {
    let mut tallies = Tallies::default();
    for unit in selection.units() {
        for check in unit.checks() {
            // A step cannot be sent again to show that its identity is still live, so it proves nothing.
            let may_prove = matches!(unit, Unit::Check(_)) && check.request.is_read();
            let callers = check.expect.iter().map(|(name, expected)| (name, Some(expected)));
            add_to_tallies(&mut tallies, selection.declaration, evidence, &check.id, callers, may_prove);
        }
    }
    statuses_from(&tallies, selection, evidence, controls, prove_liveness)
}

/// The statuses for a map. `subjects` has each route that was to be sent, and whether it is a read. A map declares
/// nothing, so an unproven identity's refusals would pass for boundaries. Such an identity therefore counts as dead.
pub fn map_identity_statuses<'s>(
    declaration: &Declaration,
    subjects: impl Iterator<Item = (&'s Name, bool)>,
    evidence: &Evidence,
    prove_liveness: bool,
) -> Vec<IdentityStatus> {
    let mut tallies = Tallies::default();
    for (subject, is_read) in subjects {
        let callers = declaration.identities.keys().map(|name| (name, None));
        add_to_tallies(&mut tallies, declaration, evidence, subject, callers, is_read);
    }
    let no_checks = Selection::new(declaration, Some(&[]));
    let controls = MarkerControls::new(&no_checks, evidence);
    let mut identity_statuses = statuses_from(&tallies, &no_checks, evidence, &controls, prove_liveness);
    for unproven in identity_statuses.values_mut().filter(|status| status.liveness == Liveness::Unproven) {
        unproven.liveness = Liveness::Dead;
        unproven.cause.get_or_insert_with(|| {
            if unproven.unanswered { "none of its requests was answered" } else { NO_PROOF }.to_owned()
        });
    }
    identity_statuses.into_values().collect()
}

fn statuses_from<'d>(
    tallies: &Tallies<'_>,
    selection: &Selection<'d>,
    evidence: &Evidence,
    controls: &MarkerControls<'_>,
    prove_liveness: bool,
) -> IndexMap<&'d Name, IdentityStatus> {
    let status_of = |(name, identity): (&'d Name, &Identity)| {
        let tally = tallies.get(name);
        let login_failure = evidence.login_failures.iter().find(|failure| failure.identity == *name);
        let (liveness, cause) = match tally {
            _ if login_failure.is_some() => (Liveness::Dead, login_failure.map(|failure| failure.cause.clone())),
            _ if identity.revoked && may_be_signed_in(name, selection, evidence) => {
                (Liveness::Unproven, Some(LIKE_AN_OUTSIDER.to_owned()))
            }
            _ if identity.revoked => (Liveness::Revoked, None),
            Some(tally) if tally.lost_session => (Liveness::Dead, Some(LOST_SESSION.to_owned())),
            Some(_) if prove_liveness && !identity.has_credentials() => without_credentials(name, identity, evidence),
            _ if !identity.has_credentials() => (Liveness::Anonymous, None),
            Some(tally) if prove_liveness => with_credentials(name, identity, tally, selection, evidence),
            _ => (Liveness::Unchecked, None),
        };
        let markers = identity.markers.iter().map(|marker| &marker.name);
        let status = IdentityStatus {
            identity: name.clone(),
            liveness,
            cause,
            login_failed: login_failure.is_some(),
            unanswered: tally.is_some_and(|tally| tally.answered == 0),
            lost_markers: markers.filter(|marker| controls.is_lost(marker)).cloned().collect(),
        };
        (name, status)
    };
    selection.declaration.identities.iter().map(status_of).collect()
}

/// Adds the answers to one subject. The callers of a map have no expectation, and a 401 may be their ordinary answer.
fn add_to_tallies<'d>(
    tallies: &mut Tallies<'d>,
    declaration: &Declaration,
    evidence: &Evidence,
    subject: &str,
    callers: impl Iterator<Item = (&'d Name, Option<&'d Expectation>)> + Clone,
    may_prove: bool,
) {
    let mut anonymous = callers.clone().filter(|(name, _)| declaration.shape_of(name).is_none());
    let withheld_from_anonymous = anonymous.any(|(name, _)| evidence.answer(subject, name).access().is_withheld());
    for (name, expected) in callers {
        let answer = &evidence.answer(subject, name).last;
        let tally = tallies.entry(name).or_default();
        tally.lost_session |= answer.reason == Some(Reason::NoSession);
        tally.answered += usize::from(answer.access.is_answer());
        tally.undeclared_401s += usize::from(expected.is_some() && is_undeclared_401(answer, expected));
        if may_prove && !tally.proven && declaration.shape_of(name).is_some() {
            let control = evidence.control_for(subject, name, declaration);
            let control = control.map(|control| control_access(&control.last, &declaration.identities[name]));
            tally.proven = proves_life(answer.access, control, withheld_from_anonymous);
        }
    }
}

fn with_credentials(
    name: &Name,
    identity: &Identity,
    tally: &Tally,
    selection: &Selection<'_>,
    evidence: &Evidence,
) -> (Liveness, Option<String>) {
    let mut proven = tally.proven;
    let mut doubt = None;
    for (kind, _) in identity.own_probes() {
        let subject = kind.subject(name);
        let answer = &evidence.answer(&subject, name).last;
        if answer.access.is_withheld() {
            return (Liveness::Dead, Some(own_probe_refused(kind, answer)));
        }
        let control = evidence.control_for(&subject, name, selection.declaration);
        proven |= proves_life(answer.access, control.map(|control| control_access(&control.last, identity)), false);
        doubt = doubt.or(Some(if control.is_some_and(|control| control.access().is_served()) {
            format!("its {kind} is served to a fabricated credential too")
        } else {
            format!("its {kind} or that request's control went unanswered")
        }));
    }
    let repeats = evidence.repeats(name);
    if let Some(repeat) = repeats.iter().find(|repeat| shows_death(repeat.occasion, &repeat.last)) {
        let cause = format!(
            "{} was served at first and drew {} when sent again: its credentials died in mid-run, or a write removed that object",
            repeat.subject, repeat.last
        );
        return (Liveness::Dead, Some(cause));
    }
    match repeats.last().filter(|repeat| !keeps_identity_live(repeat, selection.declaration)) {
        Some(repeat) => (Liveness::Unproven, Some(format!("{} drew {} when sent again", repeat.subject, repeat.last))),
        None if proven => (Liveness::Live, None),
        None if tally.answered > 0 && tally.undeclared_401s == tally.answered => {
            let cause = "it drew only 401, which no `status` declares: its credentials are dead, or the target says 401 for a forbidden request";
            (Liveness::Dead, Some(cause.to_owned()))
        }
        None => (Liveness::Unproven, doubt),
    }
}

/// Whether a revoked identity may still be signed in: each of its answers is one that a signed-in outsider would get,
/// and that a caller without working credentials did not get.
fn may_be_signed_in(name: &Name, selection: &Selection<'_>, evidence: &Evidence) -> bool {
    let declaration = selection.declaration;
    let is_like_an_outsider = |check: &Check| {
        let own = &evidence.answer(&check.id, name).last;
        let answers_of = |is_wanted: fn(&Identity) -> bool| {
            let others = check.expect.keys().filter(move |other| is_wanted(&declaration.identities[*other]));
            others.map(|other| &evidence.answer(&check.id, other).last)
        };
        let controls = evidence.controls(&check.id).iter().map(|(_, control)| &control.last);
        let strangers: Vec<_> = answers_of(|identity| !identity.has_credentials()).chain(controls).collect();
        let hides_an_object = own.status == Some(404) && check.expect.values().any(|it| !it.contains_marker.is_empty());
        own.access.is_withheld()
            && own.status != Some(401)
            && !strangers.iter().any(|stranger| stranger.is_like(own))
            && (hides_an_object || answers_of(Identity::is_signed_in).any(|outsider| outsider.is_like(own)))
    };
    let mut checks = selection.all_checks().filter(|check| check.expect.contains_key(name)).peekable();
    checks.peek().is_some() && checks.all(is_like_an_outsider)
}

/// An identity without credentials may still sign in by a value in its paths. Its `liveness_probe` then shows whether
/// that works.
fn without_credentials(name: &Name, identity: &Identity, evidence: &Evidence) -> (Liveness, Option<String>) {
    let kind = OwnProbe::LivenessProbe;
    match identity.liveness_probe.as_ref().map(|_| &evidence.answer(&kind.subject(name), name).last) {
        Some(answer) if answer.access.is_withheld() => (Liveness::Dead, Some(own_probe_refused(kind, answer))),
        Some(answer) if !answer.access.is_answer() => (Liveness::Unproven, Some(format!("its {kind} went unanswered"))),
        _ => (Liveness::Anonymous, None),
    }
}

fn own_probe_refused(kind: OwnProbe, answer: &Observation) -> String {
    let or_misplaced =
        if answer.status == Some(404) { ", or the base URL and that path do not fit together" } else { "" };
    format!("its {kind} drew {answer}: its credentials are dead, or that request is forbidden to it{or_misplaced}")
}

/// Whether the repeat of a proof shows that the identity is dead. A write may have removed the object, so after one
/// only a 401 does.
pub fn shows_death(occasion: ResendReason, repeat: &Observation) -> bool {
    repeat.reason == Some(Reason::NoSession)
        || match occasion {
            ResendReason::Repeat | ResendReason::AfterLogin => repeat.access.is_withheld(),
            ResendReason::RepeatAfterWrite => repeat.status == Some(401),
        }
}

/// A repeat keeps its identity live if it is served, or if a write seems to have removed its object. Some applications
/// answer for a missing object with a redirect. If `denied_when` names the redirect to the sign-in page, any other
/// redirect is taken to mean that.
fn keeps_identity_live(repeat: &Repeat, declaration: &Declaration) -> bool {
    let Observation { status, access, .. } = repeat.last;
    let knows_the_sign_in_page = declaration.target.denied_when.iter().any(AnswerRule::names_a_redirect);
    let is_another_redirect = knows_the_sign_in_page && access == Access::Other && status.is_some_and(is_redirect);
    let is_gone = matches!(status, Some(404 | 410)) || is_another_redirect;
    access.is_served() || (repeat.occasion == ResendReason::RepeatAfterWrite && is_gone)
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, OLD, Run, SOUND, check, identities_with, invoice, table};

    const REFUSED: &str = "access: refused";

    #[test]
    fn an_identity_is_live_if_it_is_served_a_read_that_its_control_is_denied() {
        let rows = [
            ["GET /me", "bob 200, anonymous 200, fake-bob 401", "live"],
            ["GET /me", "bob 200, anonymous 200, fake-bob 302", "live"],
            ["GET /me", "bob 200, anonymous 200, fake-ann 401", "live"],
            ["GET /me", "bob 200, anonymous 401", "live"],
            ["GET /me", "bob 200, anonymous 200", "unproven"],
            ["GET /me", "bob 200, anonymous 401, fake-bob 200", "unproven"],
            ["GET /me", "bob 200, anonymous 401, fake-bob timeout", "unproven"],
            ["GET /me", "bob 403, anonymous 401, fake-bob 401", "unproven"],
            ["PUT /me", "bob 200, anonymous 401", "unproven"],
        ];
        table(&rows, |[request, answers, _]| {
            let own =
                check("own", request, "ann: {access: served}, bob: {access: served}, anonymous: {access: refused}");
            Run::new(&[IDENTITIES, "checks:", &own], &[&format!("own: ann 200, {answers}")]).liveness_of("bob")
        });
    }

    #[test]
    fn a_step_never_proves_its_identity_live() {
        let sequence = "sequences: [{id: s, steps: [{as: bob, request: {path: /me}, expect: {status: 200}}]}]";
        assert_eq!(Run::new(&[IDENTITIES, sequence], &["s#1: bob 200, fake-bob 401"]).liveness_of("bob"), "unproven");
    }

    #[test]
    fn an_identity_that_gets_only_undeclared_401s_is_dead() {
        let rows = [
            [REFUSED, "bob 401", "dead: 3 identity_dead"],
            [REFUSED, "bob 401, anonymous 403, fake-bob 403", "dead: 3 identity_dead"],
            ["access: served", "bob 401", "dead: 3 identity_dead"],
            ["status: [401, 403]", "bob 401, anonymous 403, fake-bob 403", "unproven: 3 unproven"],
            [REFUSED, "bob 403, anonymous 403, fake-bob 403", "unproven: 3 unproven"],
            [REFUSED, "bob no_session", "dead: 3 identity_dead identity_unanswered"],
        ];
        table(&rows, |[declared, answers, _]| {
            let run = Run::new(&[IDENTITIES, &invoice(declared)], &[SOUND, &format!("invoice: {answers}")]);
            format!("{}: {}", run.liveness_of("bob"), run.gate(""))
        });
    }

    #[test]
    fn a_liveness_probe_and_its_repeat_decide_whether_a_refusal_counts() {
        const DEAD: &str = "dead: bob inconclusive n/a EXEC";
        const UNPROVEN: &str = "unproven: bob lacks proof of life";
        // The columns are the answers to bob's probe, and the status that everyone but ann gets for the invoice.
        let rows = [
            ["bob 200, fake-bob 403", "403", "live: holds"],
            ["bob 403, fake-bob 403", "403", DEAD],
            ["bob 302, fake-bob 302", "403", DEAD],
            ["bob timeout, fake-bob 403", "403", UNPROVEN],
            ["bob 200, fake-bob 200", "403", UNPROVEN],
            ["bob 200, fake-bob 200", "401", DEAD],
            ["bob 200, fake-bob 401, bob-again 200", "404", "live: holds"],
            ["bob 200, fake-bob 401, bob-again 401", "401", DEAD],
            ["bob 200, fake-bob 401, bob-again 404", "404", DEAD],
            ["bob 200, fake-bob 401, bob-again 503", "404", UNPROVEN],
            ["bob 200, fake-bob 401, bob-again 503 then 200", "404", "live: holds"],
        ];
        table(&rows, |[probe, status, _]| {
            let suite = [&*identities_with("bob", "liveness_probe: {path: /me}"), &invoice(REFUSED)];
            let refusals = format!("invoice: bob {status}, anonymous {status}, fake-bob {status}");
            let run = Run::new(&suite, &[SOUND, &refusals, &format!("bob (liveness_probe): {probe}")]);
            format!("{}: {}", run.liveness_of("bob"), run.verdicts())
        });
    }

    #[test]
    fn after_a_write_only_a_401_on_the_repeat_means_death() {
        const NAMES_THE_LOGIN_PAGE: &str = "target: {denied_when: {status: 302, location: /login}}";
        let rows = [
            ["", "bob-again 403", "dead"],
            ["", "bob-again 200, bob-after-write 200", "live"],
            ["", "bob-again 200, bob-after-write 401", "dead"],
            ["", "bob-again 200, bob-after-write 404", "live"],
            ["", "bob-again 200, bob-after-write 410", "live"],
            ["", "bob-again 200, bob-after-write 403", "unproven"],
            ["", "bob-again 200, bob-after-write 302", "unproven"],
            [NAMES_THE_LOGIN_PAGE, "bob-again 200, bob-after-write 302", "live"],
            [NAMES_THE_LOGIN_PAGE, "bob-again 200, bob-after-write 302 denied_when", "unproven"],
        ];
        table(&rows, |[target, repeats, _]| {
            let suite = [target, IDENTITIES, &invoice(REFUSED), &check("own", "GET /me", "bob: {access: served}")];
            Run::new(&suite, &[SOUND, &format!("own: bob 200, fake-bob 401, {repeats}")]).liveness_of("bob")
        });
    }

    #[test]
    fn a_revoked_identity_must_be_refused_otherwise_than_a_signed_in_outsider() {
        let rows = [
            ["old 401", "revoked"],
            ["old 403, anonymous 403", "revoked"],
            ["old 404, fake-bob 404", "revoked"],
            ["old 404", "unproven"],
            ["old 403, bob 403", "unproven"],
        ];
        table(&rows, |[answers, _]| {
            let refused = ["bob", "old", "anonymous"].map(|name| format!("{name}: {{{REFUSED}}}")).join(", ");
            let read =
                check("invoice", "GET /invoices/1", &format!("ann: {{status: 200, contains_marker: ann}}, {refused}"));
            let suite = [IDENTITIES, OLD, "checks:", &read];
            Run::new(&suite, &[SOUND, &format!("invoice: {answers}")]).liveness_of("old")
        });
    }

    #[test]
    fn without_proofs_of_life_a_dead_token_passes_for_a_refused_outsider() {
        let run = Run::without_liveness(&[IDENTITIES, &invoice(REFUSED)], &[SOUND, "invoice: bob 401"]);
        assert_eq!(
            [run.liveness_of("bob"), run.liveness_of("anonymous"), run.gate("")],
            ["unchecked", "anonymous", "0"]
        );
    }
}
