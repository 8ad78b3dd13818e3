//! Finds the twin of a refusal: the same declared request, served to someone in the same run. A refusal counts only
//! with a twin, because a target also refuses a typo, a stale id, a wrong method and a missing CSRF header.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::evidence::Evidence;
use crate::cell::Cell;
use crate::observation::Observation;
use crate::suite::credential::{is_csrf_like, is_harmless_header};
use crate::suite::{
    CAPTURE_PREFIX, Check, Declaration, Expectation, Identity, PlannedCheck, Request, Selection, Sequence, UNIQUE,
    with_variables_renamed,
};
use crate::text::Name;

pub struct Twins<'t> {
    selection: &'t Selection<'t>,
    /// Most refusals have their twin in their own check, so the index is built only when one does not.
    index: OnceCell<Index<'t>>,
}

/// Whether a refusal has a twin in this run.
#[derive(Debug, PartialEq)]
pub enum Twin {
    Served,
    /// This probe should have been the twin, and was not served.
    Failed(Cell),
    Undeclared,
}

#[derive(Default)]
struct Index<'t> {
    groups: Vec<RequestGroup<'t>>,
    /// The keys are the ids of checks and steps.
    checks: HashMap<&'t Name, CheckEntry<'t>>,
}

struct CheckEntry<'t> {
    /// The position of the check's request in `groups`.
    group: usize,
    /// The sequence whose captures the check takes. Its id stands for the object that the check is about.
    object: Option<&'t Name>,
    /// The request that had removed that object before the check was sent.
    removal: Option<Removal<'t>>,
}

#[derive(Clone, Copy)]
struct Removal<'t> {
    /// The removing request's position in the order of sending.
    position: usize,
    check: &'t Name,
    by: &'t Name,
}

/// What happened to all the probes that have the same method, path and payload.
#[derive(Default)]
struct RequestGroup<'t> {
    /// The header names of each request that was served. A request that lacks one of them may have been refused for
    /// that reason.
    served_with_headers: HashSet<Vec<String>>,
    served_to: HashSet<&'t Name>,
    failed_twin: Option<Cell>,
    /// The statuses that the allowed identities got.
    statuses_of_allowed: HashSet<u16>,
    /// For each object, the last position in the order of sending at which this request was served.
    last_served: HashMap<Option<&'t Name>, usize>,
}

impl<'t> Twins<'t> {
    pub fn new(selection: &'t Selection<'t>) -> Self {
        Self { selection, index: OnceCell::new() }
    }

    pub fn of(&self, check: &Check, evidence: &Evidence) -> Twin {
        if serves_someone(check, evidence) {
            return Twin::Served;
        }
        let index = self.index(evidence);
        let (same_request, own_headers) = (&index.groups[index.checks[&check.id].group], header_names(&check.request));
        if same_request.served_with_headers.iter().any(|headers| headers.iter().all(|it| own_headers.contains(it))) {
            Twin::Served
        } else {
            same_request.failed_twin.clone().map_or(Twin::Undeclared, Twin::Failed)
        }
    }

    /// Returns the check that had already removed the object, so that anyone would have been refused. It returns `None`
    /// for an identity that removed the object or was served this request, since that identity is testing whether the
    /// object is gone.
    pub fn removed_by(&self, check: &Check, identity: &Name, evidence: &Evidence) -> Option<&Name> {
        if serves_someone(check, evidence) {
            return None;
        }
        let index = self.index(evidence);
        let entry = &index.checks[&check.id];
        let same_request = &index.groups[entry.group];
        let removal =
            entry.removal.filter(|removal| removal.by != identity && !same_request.served_to.contains(identity))?;
        same_request
            .last_served
            .get(&entry.object)
            .is_none_or(|served| *served <= removal.position)
            .then_some(removal.check)
    }

    /// Returns the name of a CSRF token that this identity lacks, if such tokens are the only thing that every served
    /// identity sent and this one did not.
    pub fn lacking_token(&self, check: &Check, identity: &Name, evidence: &Evidence) -> Option<String> {
        let identities = &self.selection.declaration.identities;
        if check.request.is_read() || !identities[identity].is_signed_in() {
            return None;
        }
        let (index, own) = (self.index(evidence), sent_names(&identities[identity]));
        let lacking = index.groups[index.checks[&check.id].group].served_to.iter().map(|served| {
            let extra: Vec<String> =
                sent_names(&identities[*served]).into_iter().filter(|it| !own.contains(it)).collect();
            extra.iter().all(|name| is_csrf_like(name)).then(|| extra.into_iter().next())?
        });
        lacking.collect::<Option<Vec<String>>>()?.into_iter().min()
    }

    /// Naming an answer in `denied_when` is right only if the request works, and nobody who is allowed drew that answer.
    pub fn could_be_a_refusal(&self, check: &Check, answer: &Observation, evidence: &Evidence) -> bool {
        let index = self.index(evidence);
        let statuses_of_allowed = &index.groups[index.checks[&check.id].group].statuses_of_allowed;
        self.of(check, evidence) == Twin::Served && answer.status.is_some_and(|it| !statuses_of_allowed.contains(&it))
    }

    fn index(&self, evidence: &Evidence) -> &Index<'t> {
        self.index.get_or_init(|| Index::new(self.selection, evidence))
    }
}

impl<'t> Index<'t> {
    fn new(selection: &Selection<'t>, evidence: &Evidence) -> Self {
        let (mut index, mut groups_by_key) = (Self::default(), HashMap::default());
        let declaration = selection.declaration;
        let sequences: HashMap<&Name, &Sequence> = selection.all_sequences().map(|it| (&it.id, it)).collect();
        let mut group_of =
            |request: &Request, place: Option<(&Sequence, &Check)>, groups: &mut Vec<RequestGroup<'t>>| {
                *groups_by_key.entry(request_key(declaration, request, place)).or_insert_with(|| {
                    groups.push(RequestGroup::default());
                    groups.len() - 1
                })
            };
        for (name, identity) in &declaration.identities {
            for (kind, request) in identity.own_probes() {
                if evidence.answer(&kind.subject(name), name).access().is_served() {
                    let group = group_of(request, None, &mut index.groups);
                    index.groups[group].served_with_headers.insert(header_names(request));
                }
            }
        }
        let mut removed: HashMap<(Option<&Name>, String), Removal<'t>> = HashMap::default();
        for (position, planned) in selection.in_sending_order().enumerate() {
            let (check, sequence) = (planned.check, planned.unit.sequence().map(|id| sequences[id]));
            let object = sequence.filter(|it| it.sources_of(check).next().is_some()).map(|it| &it.id);
            let group = group_of(&check.request, sequence.zip(Some(check)), &mut index.groups);
            let addresses = || addresses(&check.request, group).map(|address| (object, address));
            let removal = (!removed.is_empty()).then(|| addresses().find_map(|it| removed.get(&it).copied())).flatten();
            index.checks.insert(&check.id, CheckEntry { group, object, removal });
            for (name, expected) in &check.expect {
                let answer = &evidence.answer(&check.id, name).last;
                if !index.groups[group].add(planned, (name, expected), answer) {
                    continue;
                }
                index.groups[group].last_served.insert(object, position);
                match address_removed_by(&check.request, group) {
                    Some(address) => {
                        _ = removed.insert((object, address), Removal { position, check: &check.id, by: name })
                    }
                    None if removal.is_some() => addresses().for_each(|address| _ = removed.remove(&address)),
                    None => {}
                }
            }
        }
        index
    }
}

impl<'t> RequestGroup<'t> {
    /// Adds one probe, and returns whether it was served.
    fn add(
        &mut self,
        planned: PlannedCheck<'_>,
        (name, expected): (&'t Name, &Expectation),
        answer: &Observation,
    ) -> bool {
        let is_served = answer.access.is_served();
        let is_allowed = expected.must_be_served() || !planned.is_probe();
        if is_served {
            self.served_with_headers.insert(header_names(&planned.check.request));
            self.served_to.insert(name);
        } else if is_allowed {
            self.failed_twin.get_or_insert_with(|| Cell::new(&planned.check.id, name));
        }
        self.statuses_of_allowed.extend(answer.status.filter(|_| is_allowed));
        is_served
    }
}

/// Requests with the same key can be twins. The key holds the method, origin, path and payload. A capture or an
/// object's `${unique}` is represented by the request that it comes from, so objects that one request creates in several sequences share a key,
/// and objects that different requests find do not.
fn request_key(declaration: &Declaration, request: &Request, place: Option<(&Sequence, &Check)>) -> String {
    let (sequence, naming_step) =
        (place.map(|it| it.0), place.and_then(|(sequence, check)| sequence.naming_step(check)));
    let source_of = |variable: &str| {
        let name = variable.strip_prefix(CAPTURE_PREFIX).unwrap_or(variable);
        let captured = sequence?.steps.iter().find_map(|step| Some((step, Some(step.capture.get(name)?))));
        let (step, capture) = captured.or(naming_step.filter(|_| name == UNIQUE).map(|step| (step, None)))?;
        let from = &step.check.request;
        let search = from.payload.as_ref().filter(|_| from.is_read());
        let source = declaration.without_aliases(&(&from.method, &from.path, search, capture)).to_string();
        Some(FixedState::default().hash_one(source).to_string())
    };
    let parts = (&request.method, &request.origin, &request.path, &request.payload);
    let mut key =
        with_variables_renamed(&parts, |name| source_of(name).or_else(|| declaration.aliases.get(name).cloned()));
    key.sort_all_objects();
    key.to_string()
}

fn serves_someone(check: &Check, evidence: &Evidence) -> bool {
    check.expect.keys().any(|name| evidence.answer(&check.id, name).access().is_served())
}

/// The addresses under which a request's object may have been removed: the request's group, its path, and each path
/// above that.
fn addresses(request: &Request, group: usize) -> impl Iterator<Item = String> {
    let routes = std::iter::successors(Some(request.route()), |route| Some(route.rsplit_once('/')?.0));
    [group.to_string(), request.path.as_written().to_owned()].into_iter().chain(routes.map(str::to_owned))
}

/// The address that this request removes, if it is a deletion. A payload may name the object, so a deletion with a
/// payload removes only the object of the same request.
fn address_removed_by(request: &Request, group: usize) -> Option<String> {
    let (object, verb) = request.route().trim_end_matches('/').rsplit_once('/')?;
    let path = match &*request.method {
        "DELETE" => request.path.as_written(),
        "POST" if ["delete", "destroy", "remove"].contains(&verb) && request.route() == request.path.as_written() => {
            object
        }
        _ => return None,
    };
    Some(if request.payload.is_some() { group.to_string() } else { path.trim_end_matches('/').to_owned() })
}

/// The names of the headers and injected fields that an identity adds to its requests. A session counts as `cookie`.
fn sent_names(identity: &Identity) -> Vec<String> {
    let injected = identity.session().into_iter().flat_map(|session| &session.inject).map(|it| &it.name);
    let names = identity.headers.keys().chain(injected).chain(&identity.credential_headers);
    let names = names.filter(|name| !is_harmless_header(name)).map(|name| name.to_ascii_lowercase());
    names.chain(identity.session().map(|_| "cookie".to_owned())).collect()
}

fn header_names(request: &Request) -> Vec<String> {
    request.headers.keys().filter(|name| !is_harmless_header(name)).map(|name| name.to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, check, table};

    /// Judges the sequence `s`, whose steps are each written as `SENDER METHOD PATH STATUS` and get that status.
    fn sequence(steps: &str) -> Run {
        let (mut suite, mut answers) = ("sequences:\n  - id: s\n    steps:".to_owned(), String::new());
        for (number, step) in (1..).zip(steps.split(", ")) {
            let [sender, method, path, status] = step.split(' ').collect::<Vec<_>>()[..] else { panic!("{step}") };
            let request = format!("{{method: {method}, path: {path}}}");
            suite += &format!("\n      - {{as: {sender}, request: {request}, expect: {{status: {status}}}}}");
            answers += &format!("s#{number}: {sender} {status}; ");
        }
        Run::without_liveness(&[IDENTITIES, &suite], &[&answers])
    }

    #[test]
    fn a_twin_is_the_same_request_served_with_no_header_that_the_refused_one_lacks() {
        const NONE: &str = "bob lacks a twin";
        let rows = [
            ["method: PUT, path: /docs/7, json: {a: 1, b: 2}", "200", "holds"],
            ["method: PUT, path: /docs/7, json: {b: 2, a: 1}, headers: {Accept: text/html}", "200", "holds"],
            ["method: PUT, path: /docs/7, json: {a: 1, b: 2}", "302 served_when", "holds"],
            ["method: PUT, path: /docs/7, json: {a: 1, b: 2}", "302", NONE],
            ["method: PUT, path: /docs/7, json: {a: 1, b: 2}", "404", NONE],
            ["method: PUT, path: /docs/7, json: {a: 1}", "200", NONE],
            ["method: PUT, path: /docs/8, json: {a: 1, b: 2}", "200", NONE],
            ["method: PATCH, path: /docs/7, json: {a: 1, b: 2}", "200", NONE],
            ["method: PUT, path: /docs/7, json: {a: 1, b: 2}, headers: {X-Csrf: '${CSRF}'}", "200", NONE],
        ];
        table(&rows, |[request, answer, _]| {
            let refused = "request: {method: PUT, path: /docs/7, json: {a: 1, b: 2}}, expect: {bob: {status: 404}}";
            let expected =
                if answer.ends_with("served_when") { "access: served" } else { &format!("status: {answer}") };
            let other = format!("request: {{{request}}}, expect: {{ann: {{{expected}}}}}");
            let checks = format!("checks: [{{id: edit, {refused}}}, {{id: other, {other}}}]");
            let mut run =
                Run::without_liveness(&[IDENTITIES, &checks], &[&format!("edit: bob 404; other: ann {answer}")]);
            run.judgement.unproven.retain(|unproven| &*unproven.cell.subject == "edit");
            run.verdicts()
        });
    }

    #[test]
    fn a_teardown_is_a_twin_if_it_is_served() {
        let suite = "sequences:
          - id: s
            steps: [{as: bob, request: {method: DELETE, path: /docs/7}, expect: {status: 403}}]
            teardown: [{as: ann, request: {method: DELETE, path: /docs/7}}]";
        let rows = [["204", "holds"], ["404", "s#1 as bob lacks a twin"], ["500", "s#1 as bob lacks a twin"]];
        table(&rows, |[answer, _]| {
            Run::without_liveness(&[IDENTITIES, suite], &[&format!("s#1: bob 403; s#teardown-1: ann {answer}")])
                .verdicts()
        });
    }

    #[test]
    fn the_same_operation_on_an_object_that_was_created_the_same_way_is_a_twin() {
        table(&[["/docs", "holds"], ["/drafts", "bob#2 as bob lacks a twin"]], |[anns_source, _]| {
            let on_a_new_object = |sender: &str, source: &str, status: u16| {
                let create =
                    format!("role: setup, as: ann, request: {{method: POST, path: {source}}}, capture: {{id: $.id}}");
                let edit = format!(
                    "as: {sender}, request: {{method: PUT, path: '/docs/${{id}}'}}, expect: {{status: {status}}}"
                );
                format!("  - {{id: {sender}, steps: [{{{create}}}, {{{edit}}}]}}")
            };
            let suite = [
                IDENTITIES,
                "sequences:",
                &on_a_new_object("ann", anns_source, 200),
                &on_a_new_object("bob", "/docs", 403),
            ];
            Run::without_liveness(&suite, &["ann#1: ann 201; ann#2: ann 200; bob#1: ann 201; bob#2: bob 403"])
                .verdicts()
        });
    }

    #[test]
    fn after_a_deletion_a_refusal_counts_only_for_one_who_deleted_the_object_or_was_served_it() {
        const LAST: &str = "s#3 as bob lacks a twin";
        let rows = [
            ["bob DELETE /docs/7 404, ann DELETE /docs/7 200", "holds"],
            ["ann DELETE /docs/7 200, bob DELETE /docs/7 404", "s#2 as bob lacks a twin"],
            ["ann PATCH /docs/7/lines 200, ann DELETE /docs/7 200, bob PATCH /docs/7/lines 404", LAST],
            ["ann PATCH /docs/7/lines 200, ann POST /docs/7/delete 200, bob PATCH /docs/7/lines 404", LAST],
            ["ann PATCH /docs/7/lines 200, ann DELETE /docs/8 200, bob PATCH /docs/7/lines 404", "holds"],
            ["ann PATCH /docs/7/lines 200, ann DELETE /docs/7 200, ann PATCH /docs/7/lines 404", "holds"],
            ["ann PATCH /docs/7/lines 200, bob DELETE /docs/7 200, bob PATCH /docs/7/lines 404", "holds"],
            ["bob GET /docs/7 200, ann DELETE /docs/7 200, bob GET /docs/7 404", "holds"],
            ["ann DELETE /docs/7 200, bob GET /docs/7 404, ann GET /docs/7 200", "holds"],
        ];
        table(&rows, |[steps, _]| sequence(steps).verdicts());
    }

    #[test]
    fn a_twin_may_not_send_a_csrf_token_that_the_refused_identity_lacks_unless_the_refusal_is_a_404() {
        let rows = [["ann", "403", "bob lacks a twin"], ["ann", "404", "holds"], ["ann bob", "403", "holds"]];
        table(&rows, |[with_a_token, answer, _]| {
            let identities = with_a_token.split(' ').fold(IDENTITIES.to_owned(), |text, name| {
                text.replace(&format!("{name}: {{headers: {{"), &format!("{name}: {{headers: {{X-CSRF-Token: t1, "))
            });
            let edit = check("edit", "POST /docs/7", "ann: {access: served}, bob: {access: refused}");
            Run::without_liveness(&[&identities, "checks:", &edit], &[&format!("edit: ann 200, bob {answer}")])
                .verdicts()
        });
    }
}
