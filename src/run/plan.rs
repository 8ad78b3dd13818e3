//! The order in which a run sends its checks, and the controls and proofs that go with them.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::waits;
use crate::execute::{Caller, Plan, Task, UniqueName, Wait};
use crate::judge::proves_life;
use crate::ledger::Role;
use crate::observation::Access;
use crate::suite::{Check, Declaration, Expectation, Request, Selection, Sequence, Step, StepRole, Unit};
use crate::text::Name;

/// A read that serves all its identities may be public and prove nothing, so several are tried.
const MAX_CONTROLS_ADDED_FOR_A_PROOF: usize = 3;

/// The identities' own probes come first. An object that was made for the checks is torn down before the other
/// sequences run, because one of them may create an object with the same name.
pub fn plan<'d>(selection: &Selection<'d>, prove_liveness: bool) -> Plan<'d> {
    let declaration = selection.declaration;
    let check = |check: &&'d Check| check_task(declaration, check, Unit::Check(check), prove_liveness);
    let mut checks: Vec<Task<'d>> = selection.checks.iter().map(check).collect();
    if prove_liveness {
        add_controls_for_proofs(selection, &mut checks);
    }
    let (mut checks, by_id) = (checks.into_iter(), OnceCell::new());
    let mut tasks = own_probes(selection, prove_liveness);
    let sequences: HashMap<&Name, &Sequence> = selection.all_sequences().map(|it| (&it.id, it)).collect();
    for planned in selection.in_sending_order() {
        let mut task = match planned.step {
            Some(step) => step_task(declaration, planned.unit, step, prove_liveness),
            None => checks.next().expect("there is a task for each check"),
        };
        let sequence = planned.unit.sequence().map(|id| sequences[id]);
        task.unique = unique_name(sequence, planned.check);
        match planned.check.witness.as_ref().map(|id| by_id.get_or_init(|| declaration.checks_by_id())[id]) {
            Some(read) => {
                let (reader, expected) = read.most_entitled_served().expect("a witness serves someone");
                let witness = (&read.request, reader, expected);
                tasks.extend(with_witness(declaration, planned.check, task, witness, unique_name(sequence, read)))
            }
            None if planned.check.sharing.is_some() && !planned.check.request.is_read() => {
                let naming = sequence.and_then(|sequence| sequence.first_to_name(planned.check));
                let unique = naming.map_or(UniqueName::Unused, |step| UniqueName::Of(&step.check.id));
                let witness = planned.check.shared_witness().zip(planned.check.owner());
                match witness.map(|(witness, owner)| (&witness.request, owner, &witness.expected)) {
                    Some(read) => tasks.extend(with_witness(declaration, planned.check, task, read, unique)),
                    None => tasks.push(task),
                }
            }
            None => tasks.push(task),
        }
    }
    Plan { units: selection.units().collect(), tasks, repeats_proofs: prove_liveness, inspector: None }
}

/// A request without `${unique}` still gets its object's name, which a field of its expectation may ask for.
fn unique_name<'d>(sequence: Option<&'d Sequence>, check: &Check) -> UniqueName<'d> {
    let (step, otherwise) = if check.request.has_unique() {
        (sequence.and_then(|sequence| sequence.naming_step(check)), UniqueName::New)
    } else {
        (sequence.and_then(|sequence| sequence.first_to_name(check)), UniqueName::Unused)
    };
    step.map_or(otherwise, |step| UniqueName::Of(&step.check.id))
}

fn step_task<'d>(declaration: &Declaration, unit: Unit<'d>, step: &'d Step, prove_liveness: bool) -> Task<'d> {
    let with_controls = prove_liveness && step.role == StepRole::Assert;
    Task {
        role: match step.role {
            StepRole::Setup => Role::Setup,
            StepRole::Assert => Role::Assert,
            StepRole::Teardown => Role::Teardown,
        },
        step: Some(step),
        extract: Some(&step.capture).filter(|captures| !captures.is_empty()),
        wait: if let Unit::Sequence(sequence) = unit { waits::of_step(declaration, sequence, step) } else { None },
        ..check_task(declaration, &step.check, unit, with_controls)
    }
}

fn own_probes<'d>(selection: &Selection<'d>, prove_liveness: bool) -> Vec<Task<'d>> {
    let callers: HashSet<&Name> = selection.callers().map(|(name, _)| name).collect();
    let relying_on_probe = selection.markers_relying_on_probe();
    Task::own_probes(
        selection.declaration,
        |name| prove_liveness && callers.contains(name),
        |identity| identity.markers.iter().any(|marker| relying_on_probe.contains(&marker.name)),
    )
}

fn check_task<'d>(declaration: &Declaration, check: &'d Check, unit: Unit<'d>, with_controls: bool) -> Task<'d> {
    let mut task = Task {
        unit: Some(unit),
        excluded_fields: unit.excluded_fields(),
        wait: waits::of_check(check),
        ..Task::new(check.id.clone(), Role::Check, &check.request, Vec::with_capacity(check.expect.len()))
    };
    let with_controls = with_controls && check.request.is_read();
    for (name, expected) in check.in_sending_order() {
        let identity = position_of(declaration, name);
        task.callers.push(Caller { identity, expected: Some(expected) });
        if with_controls && expected.withholds() {
            add_control(declaration, &mut task, identity);
        }
    }
    // If only anonymous callers are refused, a control still tests that a fabricated credential does not get the
    // owner's marker.
    if with_controls && task.controls.is_empty() && check.expect.values().any(Expectation::withholds) {
        let receiver = check.most_entitled_served().filter(|(_, expected)| !expected.contains_marker.is_empty());
        receiver.into_iter().for_each(|(name, _)| add_control(declaration, &mut task, position_of(declaration, name)));
    }
    task
}

/// The owner reads the object before the write, and again after each sender who must change nothing. In a shared
/// step she reads it after every sender, to show whether her own write changes what the read shows.
fn with_witness<'d>(
    declaration: &Declaration,
    write: &'d Check,
    task: Task<'d>,
    (read, reader, expected): (&'d Request, &Name, &'d Expectation),
    unique: UniqueName<'d>,
) -> Vec<Task<'d>> {
    let reader = Caller { identity: position_of(declaration, reader), expected: Some(expected) };
    let witness_task = |after: Option<&Name>| Task {
        unit: task.unit,
        step: task.step,
        wait: Wait::longest([read, &write.request]).map(|wait| Wait { watches_a_write: after.is_some(), ..wait }),
        unique,
        ..Task::new(write.witness_subject(after), Role::Witness, read, vec![reader])
    };
    let mut tasks = vec![witness_task(None)];
    for (&caller, (name, expected)) in task.callers.iter().zip(write.in_sending_order()) {
        tasks.push(Task {
            unit: task.unit,
            excluded_fields: task.excluded_fields.clone(),
            unique: task.unique,
            step: task.step,
            extract: task.extract,
            ..Task::new(task.subject.clone(), task.role, task.request, vec![caller])
        });
        tasks.extend((expected.is_watched() || write.sharing.is_some()).then(|| witness_task(Some(name))));
    }
    tasks
}

/// An identity without a probe of its own can be proven live only by a read that serves it. This adds a control to such
/// a read, unless the declared answers would already prove the identity live.
fn add_controls_for_proofs(selection: &Selection<'_>, tasks: &mut [Task<'_>]) {
    let declaration = selection.declaration;
    let mut needs_proof = vec![false; declaration.identities.len()];
    let mut provable = needs_proof.clone();
    for (name, expected) in selection.all_checks().flat_map(|check| &check.expect) {
        needs_proof[position_of(declaration, name)] |= expected.withholds();
    }
    let mut served_by: Vec<Vec<usize>> = vec![Vec::new(); needs_proof.len()];
    for (index, (check, task)) in selection.checks.iter().zip(&*tasks).enumerate() {
        let refuses_anonymous = check
            .expect
            .iter()
            .any(|(name, expected)| declaration.shape_of(name).is_none() && !expected.declares_success());
        // A read that refuses nobody may be public, and would then serve a control too.
        let access_of_controls = if refuses_someone(check) { Access::Refused } else { Access::Served };
        for (name, expected) in &check.expect {
            let identity = position_of(declaration, name);
            if check.request.is_read() && expected.must_be_served() {
                let has_control = has_control_for(declaration, task, identity);
                provable[identity] |=
                    proves_life(Access::Served, has_control.then_some(access_of_controls), refuses_anonymous);
                if !has_control {
                    served_by[identity].push(index);
                }
            }
        }
    }
    for (identity, declared) in declaration.identities.values().enumerate() {
        if !needs_proof[identity] || declared.revoked || provable[identity] || declared.own_probes().next().is_some() {
            continue;
        }
        let guarded = served_by[identity].iter().find(|&&index| refuses_someone(selection.checks[index]));
        let reads = guarded.map_or(&served_by[identity][..], std::slice::from_ref);
        for &index in reads.iter().take(MAX_CONTROLS_ADDED_FOR_A_PROOF) {
            add_control(declaration, &mut tasks[index], identity);
        }
    }
}

fn refuses_someone(check: &Check) -> bool {
    check.expect.values().any(|expected| !expected.declares_success())
}

fn add_control(declaration: &Declaration, task: &mut Task<'_>, identity: usize) {
    if declaration.identities[identity].is_signed_in() && !has_control_for(declaration, task, identity) {
        task.controls.push(identity);
    }
}

fn has_control_for(declaration: &Declaration, task: &Task<'_>, identity: usize) -> bool {
    task.controls
        .iter()
        .any(|&imitated| declaration.identities[imitated].shape == declaration.identities[identity].shape)
}

fn position_of(declaration: &Declaration, identity: &Name) -> usize {
    declaration.identities.get_index_of(identity).expect("checks name declared identities")
}

#[cfg(test)]
mod tests {
    use super::plan;
    use crate::execute::Task;
    use crate::judge::testing::{CAT, DAN, IDENTITIES, OLD, check, declaration, identities_with, invoice, table};
    use crate::suite::Selection;

    /// Each request with its senders, in the order of sending.
    fn planned(suite: &[&str], prove_liveness: bool) -> String {
        let declaration = declaration(suite);
        let name = |identity: usize| declaration.identities.get_index(identity).unwrap().0;
        let describe = |task: &Task<'_>| {
            let callers = task.callers.iter().map(|caller| format!(" {}", name(caller.identity)));
            let controls = task.controls.iter().map(|&imitated| format!(" fake-{}", name(imitated)));
            format!("{}:{}", task.subject, callers.chain(controls).collect::<String>())
        };
        plan(&Selection::new(&declaration, None), prove_liveness)
            .tasks
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join("; ")
    }

    #[test]
    fn a_read_that_withholds_something_gets_one_control_for_each_shape_of_credential() {
        let rows = [
            ["GET /a", "bob: {status: 404}, ann: {status: 200}", "c: ann bob fake-bob"],
            ["GET /a", "bob: {status: 404}, cat: {status: 404}", "c: bob cat fake-bob"],
            ["GET /a", "bob: {status: 404}, dan: {status: 404}", "c: bob dan fake-bob fake-dan"],
            ["GET /a", "ann: {status: 200}, bob: {status: 200, excludes_fields: /pay}", "c: ann bob fake-bob"],
            ["GET /a", "ann: {status: 200}, bob: {status: 200}", "c: ann bob"],
            ["GET /a", "ann: {status: 200}, old: {status: 401}", "c: ann old"],
            ["GET /a", "ann: {status: 200}, anonymous: {status: 401}", "c: ann anonymous"],
            [
                "GET /a",
                "ann: {status: 200, contains_marker: ann}, anonymous: {status: 401}",
                "c: ann anonymous fake-ann",
            ],
            ["PUT /a", "ann: {status: 200}, bob: {status: 404}", "c: bob ann"],
        ];
        table(&rows, |[request, expect, _]| {
            planned(&[IDENTITIES, CAT, DAN, OLD, "checks:", &check("c", request, expect)], true)
        });
    }

    #[test]
    fn a_control_is_added_to_a_read_that_serves_an_identity_which_nothing_else_would_prove_live() {
        // Bob is refused a write. The first column says who else is refused each of the reads that serve him.
        let rows = [
            ["-", "1: bob fake-bob"],
            ["- - - -", "1: bob fake-bob; 2: bob fake-bob; 3: bob fake-bob; 4: bob"],
            ["- anonymous", "1: bob; 2: bob anonymous"],
            ["- ann", "1: bob; 2: bob ann fake-ann"],
            ["- dan", "1: bob; 2: bob dan fake-dan fake-bob"],
        ];
        table(&rows, |[refused, _]| {
            let read = |(number, other): (u8, &str)| {
                let other = if other == "-" { String::new() } else { format!("{other}: {{access: refused}}") };
                check(&format!("'{number}'"), &format!("GET /{number}"), &format!("bob: {{status: 200}}, {other}"))
            };
            let reads = (1..).zip(refused.split(' ')).map(read).collect::<Vec<_>>().join("\n");
            let suite = [IDENTITIES, DAN, "checks:", &reads, &check("write", "PUT /a", "bob: {status: 403}")];
            planned(&suite, true).replace("; write: bob", "")
        });
    }

    #[test]
    fn a_read_that_refuses_nobody_may_be_public_so_its_control_is_not_relied_on() {
        let list = check("list", "GET /list", "ann: {status: 200}, bob: {status: 200, excludes_fields: /pay}");
        let suite = [IDENTITIES, "checks:", &list, &check("own", "GET /own", "bob: {status: 200}")];
        assert_eq!(planned(&suite, true), "list: ann bob fake-bob; own: bob fake-bob");
    }

    #[test]
    fn a_liveness_probe_goes_first_with_its_control_unless_proofs_are_off() {
        let own = check("own", "GET /own", "bob: {status: 200}");
        let suite = [&*identities_with("bob", "liveness_probe: {path: /me}"), &invoice("status: 404"), &own];
        assert_eq!(
            planned(&suite, true),
            "bob (liveness_probe): bob fake-bob; invoice: ann bob anonymous fake-bob; own: bob"
        );
        assert_eq!(planned(&suite, false), "invoice: ann bob anonymous; own: bob");
    }

    #[test]
    fn a_witness_is_read_before_a_write_and_after_each_identity_that_should_be_refused() {
        const WATCHED: &str = "w (before): ann; w: bob; w (after bob): ann; w: ann";
        let rows = [
            ["DELETE /invoices/1", "", WATCHED],
            ["POST /invoices/1/redact", "", WATCHED],
            ["POST /rpc/purge", "witness: invoice", WATCHED],
            ["POST /rpc/purge", "", "w: bob ann"],
        ];
        table(&rows, |[request, key, _]| {
            let write = check("w", request, "ann: {status: 200}, bob: {status: 404}");
            let suite = [IDENTITIES, &invoice("status: 404"), &write, &format!("    {key}")];
            planned(&suite, false).replace("invoice: ann bob anonymous; ", "")
        });
    }
}
