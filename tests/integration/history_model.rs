//! Drift, `transitions` and `timeline` against a plain model, over seeded random histories that reach the ledger
//! out of order.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::properties::seeded;
use crate::support::invoices::*;
use crate::support::{BOB_TOKEN, MARKER, Project, Reply, Server};

const CHECKS: [&str; 3] = ["one", "two", "three"];
const IDENTITIES: [&str; 3] = ["ann", "anonymous", "bob"];
const HISTORIES: [(&str, &str); 3] = [("staging", "main"), ("staging", "topic"), ("production", "main")];

#[derive(Clone, Copy, Debug)]
struct Answer {
    status: u16,
    has_marker: bool,
    is_cut: bool,
}

#[derive(Clone, Debug)]
struct Run {
    history: usize,
    runner: usize,
    declares_three: bool,
    only: Option<usize>,
    bob_is_dead: bool,
    is_reseeded: bool,
    to_bob: [Answer; 3],
}

fn run() -> impl Strategy<Value = Run> {
    let chance = prop::bool::weighted;
    let answer = (select(vec![404, 404, 404, 403, 302, 200, 200, 503, 503]), chance(0.3), chance(0.15))
        .prop_map(|(status, has_marker, is_cut)| Answer { status, has_marker, is_cut });
    let parts = (
        select(vec![0, 0, 0, 1, 2]),
        0..3usize,
        chance(0.6),
        prop::option::weighted(0.25, 0..2usize),
        chance(0.15),
        chance(0.15),
    );
    (parts, [answer.clone(), answer.clone(), answer]).prop_map(
        |((history, runner, declares_three, only, bob_is_dead, is_reseeded), to_bob)| Run {
            history,
            runner,
            declares_three,
            only,
            bob_is_dead,
            is_reseeded,
            to_bob,
        },
    )
}

/// A cell's state in one run: the run's position, and what was read.
type Series<S> = Vec<(usize, S)>;

impl Run {
    fn plans(&self, check: usize) -> bool {
        self.only.map_or(check < 2 || self.declares_three, |only| only == check)
    }

    fn status(&self, check: usize, identity: &str) -> Option<u16> {
        match identity {
            _ if !self.plans(check) => None,
            "ann" => Some(200),
            "anonymous" => Some(401),
            _ => Some(self.to_bob[check].status).filter(|status| *status != 503 && !self.bob_is_dead),
        }
    }

    /// Whether bob received ann's marker, if this run can say.
    fn marker(&self, check: usize) -> Option<bool> {
        let answer = self.to_bob[check];
        let could_see = self.plans(check) && !self.bob_is_dead && !self.is_reseeded;
        could_see.then_some(answer.has_marker).filter(|seen| *seen || (answer.status != 503 && !answer.is_cut))
    }
}

fn kind_of_answer(before: u16, after: u16) -> Option<&'static str> {
    match (before == 200, after == 200) {
        (false, true) => Some("reach_opened"),
        (true, false) => Some("reach_closed"),
        _ if before != after && after == 302 => Some("guard_passed"),
        _ => (before != after).then_some("status_changed"),
    }
}

fn kind_of_marker(before: bool, after: bool) -> Option<&'static str> {
    (before != after).then_some(if after { "marker_appeared" } else { "marker_gone" })
}

struct Model<'m> {
    runs: &'m [Run],
    history: usize,
}

impl Model<'_> {
    fn series<S>(&self, read: impl Fn(&Run) -> Option<S>) -> Series<S> {
        let own = self.runs.iter().enumerate().filter(|(_, run)| run.history == self.history);
        own.filter_map(|(position, run)| Some((position, read(run)?))).collect()
    }

    fn transitions(&self, check: usize) -> Vec<String> {
        fn steps<S: Copy>(
            series: &Series<S>,
            kind: fn(S, S) -> Option<&'static str>,
        ) -> Vec<(&'static str, usize, usize)> {
            series.windows(2).filter_map(|pair| Some((kind(pair[0].1, pair[1].1)?, pair[0].0, pair[1].0))).collect()
        }
        let of_answers = steps(&self.series(|run| run.status(check, "bob")), kind_of_answer);
        let of_marker = steps(&self.series(|run| run.marker(check)), kind_of_marker);
        of_answers
            .into_iter()
            .chain(of_marker)
            .map(|(kind, before, after)| format!("{kind} {} bob c{before} c{after}", CHECKS[check]))
            .collect()
    }

    /// The period is the runs from `first` on. It gives the changes, the windows, and compared, blind and late.
    fn drift(&self, first: usize) -> (BTreeSet<String>, BTreeSet<String>, [usize; 3]) {
        let (mut changes, mut windows, mut counts) = (BTreeSet::new(), BTreeSet::new(), [0; 3]);
        for (check, identity) in (0..3).flat_map(|check| IDENTITIES.map(|identity| (check, identity))) {
            let cell = format!("{} {identity}", CHECKS[check]);
            let answers = from_start(self.series(|run| run.status(check, identity)), first);
            let served: Series<bool> = answers.iter().map(|(position, status)| (*position, *status == 200)).collect();
            let marker = from_start(self.series(|run| run.marker(check).filter(|_| identity == "bob")), first);
            let of_answers = net(&served)
                .or(net(&answers))
                .map(|runs| (kind_of_answer(answers[0].1, answers[answers.len() - 1].1), runs));
            let of_marker = net(&marker).map(|runs| (kind_of_marker(marker[0].1, !marker[0].1), runs));
            for (kind, (before, after)) in of_answers.into_iter().chain(of_marker) {
                changes.insert(format!("{} {cell} c{before} c{after}", kind.unwrap()));
            }
            windows.extend(
                [served, marker]
                    .iter()
                    .flat_map(open_spans)
                    .map(|(opened, closed)| format!("{cell} c{opened} c{closed}")),
            );

            // A partial run says only that what it has is planned.
            let said = self
                .series(|run| (run.plans(check) || run.only.is_none()).then(|| (run.plans(check), run.only.is_none())));
            let whole_before = said.iter().rfind(|(position, (_, is_whole))| *position < first && *is_whole);
            let plan: Vec<_> =
                whole_before.into_iter().chain(said.iter().filter(|(position, _)| *position >= first)).collect();
            let is_planned = plan.last().is_some_and(|(_, (is_planned, _))| *is_planned);
            if plan
                .iter()
                .find(|(_, (_, is_whole))| *is_whole)
                .is_some_and(|(_, (was_planned, _))| *was_planned != is_planned)
            {
                let turn = plan.windows(2).rfind(|pair| pair[0].1.0 != pair[1].1.0).unwrap();
                changes.insert(format!(
                    "{} {cell} c{} c{}",
                    if is_planned { "added" } else { "removed" },
                    turn[0].0,
                    turn[1].0
                ));
            }
            let newest = self.series(|run| run.plans(check).then(|| run.status(check, identity))).pop();
            let is_blind = is_planned && newest.is_some_and(|(position, status)| position >= first && status.is_none());
            let is_late = answers.first().is_some_and(|(position, _)| *position >= first);
            counts
                .iter_mut()
                .zip([answers.len() > 1, is_blind, is_late])
                .for_each(|(count, holds)| *count += usize::from(holds));
        }
        (changes, windows, counts)
    }
}

/// The last reading before the period, and those in it.
fn from_start<S>(mut series: Series<S>, first: usize) -> Series<S> {
    let earlier = series.iter().filter(|(position, _)| *position < first).count();
    series.split_off(earlier.saturating_sub(1))
}

/// If it ends otherwise than it began: the last run in the first state, and the run from which the last state held.
fn net<S: PartialEq>(series: &Series<S>) -> Option<(usize, usize)> {
    let (first, last) = (&series.first()?.1, &series.last()?.1);
    let settled = series.iter().rposition(|(_, state)| state != last).filter(|_| first != last)? + 1;
    Some((series.iter().rfind(|(_, state)| state == first)?.0, series[settled].0))
}

fn open_spans(series: &Series<bool>) -> Vec<(usize, usize)> {
    let openings = (1..series.len()).filter(|&index| series[index].1 && !series[index - 1].1);
    openings
        .filter_map(|index| Some((series[index].0, series[index..].iter().find(|(_, is_open)| !is_open)?.0)))
        .collect()
}

/// Makes the runs on three runners, and imports their ledgers in this order, each twice.
fn recorded(runs: &[Run], order: &[usize]) -> (Project, Vec<String>) {
    let (server, project) = (Server::start(correct), Project::empty());
    let run_once = |(position, run): (usize, &Run)| {
        let (to_bob, is_reseeded) = (run.to_bob, run.is_reseeded);
        server.deploy(move |request| match (caller(request), request.path.strip_prefix("/invoices/")) {
            (Caller::Ann, Some(_)) if is_reseeded => Reply::status(200),
            (Caller::Bob, Some(check)) => {
                let answer = to_bob[check.parse::<usize>().unwrap()];
                let reply =
                    Reply::status(answer.status).text(if answer.has_marker && !is_reseeded { MARKER } else { "" });
                if answer.is_cut { reply.cut() } else { reply }
            }
            _ => correct(request),
        });
        project.set("BOB_TOKEN", if run.bob_is_dead { "expired-4d1e0c9a7b" } else { BOB_TOKEN });
        project.configure(&edited(&server, |suite| {
            suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
            let declared = &CHECKS[..2 + usize::from(run.declares_three)];
            suite["checks"] = declared
                .iter()
                .enumerate()
                .map(|(number, id)| check(id, "GET", &format!("/invoices/{number}")))
                .collect();
        }));
        let ((environment, branch), commit, ledger) =
            (HISTORIES[run.history], format!("c{position}"), format!("{}.db", run.runner));
        let only = run.only.map_or(vec![], |only| vec!["--only", CHECKS[only]]);
        project
            .run(
                &[
                    &[
                        "--retries",
                        "0",
                        "--env",
                        environment,
                        "--branch",
                        branch,
                        "--commit",
                        &commit,
                        "--ledger",
                        &ledger,
                    ],
                    &only[..],
                ]
                .concat(),
            )
            .run_id()
    };
    let ids = runs.iter().enumerate().map(run_once).collect();
    for ledger in order.iter().map(|runner| format!("{runner}.db")).filter(|ledger| project.path(ledger).exists()) {
        project.veridor(&["ledger", "export", "--ledger", &ledger, "--output", "runs.jsonl"]).exits(0);
        project.veridor(&["ledger", "import", "runs.jsonl", &ledger]).exits(0);
    }
    (project, ids)
}

#[test]
fn history_agrees_with_a_plain_model() {
    const CHANGE: [&str; 5] = ["kind", "subject", "identity", "before_commit", "after_commit"];
    let kinds_seen = std::cell::RefCell::new(BTreeSet::new());
    proptest!(seeded(16), |(runs in prop::collection::vec(run(), 6..14), order in Just(vec![0, 1, 2]).prop_shuffle())| {
        let (project, ids) = recorded(&runs, &order);
        let sorted = |mut lines: Vec<String>| { lines.sort(); lines };
        let models = || (0..HISTORIES.len()).map(|history| Model { runs: &runs, history });
        let transitions = |check| sorted(models().flat_map(|model| model.transitions(check)).collect());
        prop_assert_eq!(sorted(project.sql(&format!("SELECT {} FROM transitions", CHANGE.join(", ")))), sorted((0..3).flat_map(transitions).collect()));
        if runs.iter().any(|run| run.plans(0)) {
            prop_assert_eq!(sorted(project.json(&["timeline", CHECKS[0]]).exits(0).list("", &CHANGE)), transitions(0));
        }

        // The view has its own wording of `measured`, for readers without this program.
        for id in &ids {
            let in_the_view = project.sql(&format!("SELECT subject, identity, measured FROM matrix WHERE run_id = '{id}'"));
            prop_assert_eq!(sorted(in_the_view), sorted(project.json(&["matrix", id]).list("", &["subject", "identity", "measured"])));
        }

        for model in models() {
            let positions: Vec<usize> = model.series(|_| Some(())).iter().map(|(position, ())| *position).collect();
            let after_each_run = positions.iter().rev().skip(1).map(|&position| (&*ids[position], position + 1));
            for (since, first) in after_each_run.chain(positions.first().map(|_| ("1h", 0))) {
                let (environment, branch) = HISTORIES[model.history];
                let drift = project.drift(&["--since", since, "--env", environment, "--branch", branch]).exits(0);
                let found = (
                    BTreeSet::from_iter(drift.list("/changes", &CHANGE)),
                    BTreeSet::from_iter(drift.list("/windows", &["subject", "identity", "opened_commit", "closed_commit"])),
                    ["compared", "blind", "late"].map(|count| drift.document["cells"][count].as_u64().unwrap() as usize),
                );
                kinds_seen.borrow_mut().extend(drift.list("/changes", &["kind"]).into_iter().chain(found.1.first().map(|_| "window".to_owned())));
                prop_assert_eq!(found, model.drift(first), "history {} from run {}", model.history, first);
            }
        }
    });
    assert_eq!(kinds_seen.into_inner().len(), 9, "the histories should have every kind of change, and a window");
}
