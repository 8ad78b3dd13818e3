//! Holds the run document, `diff`, the views, the named queries and the viewer to one plain model of when a finding
//! begins and how it ends, over seeded random histories from two runners.
//!
//! The model takes each run's verdicts from its document, since other tests cover those, and nothing else.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::properties::seeded;
use crate::support::invoices::*;
use crate::support::{BOB_TOKEN, MARKER, Project, Reply, Server, wait_until};
use crate::viewer::Viewer;

const CHECKS: usize = 8;
const BRANCHES: [&str; 2] = ["main", "topic"];

/// What the suite says of one check.
#[derive(Clone, Debug, PartialEq)]
struct Declared {
    exists: bool,
    expects_bob: bool,
    has_query: bool,
    bobs_statuses: &'static [u16],
    excludes_marker: bool,
    is_waived: bool,
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Nothing,
    Delete,
    DropBob,
    Request,
    Statuses(&'static [u16]),
    Exclusion,
    Waiver,
}

/// What the target answers to one check.
#[derive(Clone, Copy, Debug)]
struct Answers {
    to_ann: u16,
    to_bob: u16,
    bob_gets_marker: bool,
    is_cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    Nothing,
    BobIsDead,
    /// Bob has no liveness probe, and a made-up credential gets the same 404.
    BobIsUnproven,
    Interrupted,
    Only(usize),
}

#[derive(Clone, Debug)]
struct Step {
    branch: usize,
    runner: usize,
    trouble: Trouble,
    checks: Vec<(Edit, Answers)>,
}

fn step() -> impl Strategy<Value = Step> {
    let statuses: Vec<&'static [u16]> = vec![&[404], &[404], &[403, 404], &[200, 404]];
    let edit = prop_oneof![
        8 => Just(Edit::Nothing),
        3 => select(statuses).prop_map(Edit::Statuses),
        5 => select(vec![Edit::Delete, Edit::DropBob, Edit::Request, Edit::Exclusion, Edit::Waiver]),
    ];
    let answers = (
        select(vec![200, 200, 200, 200, 200, 200, 404]),
        select(vec![200, 200, 200, 200, 404, 404, 404, 403, 503]),
        prop::bool::weighted(0.3),
        prop::bool::weighted(0.1),
    )
        .prop_map(|(to_ann, to_bob, bob_gets_marker, is_cut)| Answers { to_ann, to_bob, bob_gets_marker, is_cut });
    let trouble = prop_oneof![
        6 => Just(Trouble::Nothing),
        3 => select(vec![Trouble::BobIsDead, Trouble::BobIsUnproven, Trouble::Interrupted]),
        1 => (0..CHECKS).prop_map(Trouble::Only),
    ];
    (select(vec![0, 0, 0, 1]), select(vec![0, 0, 0, 0, 1]), trouble, prop::collection::vec((edit, answers), CHECKS))
        .prop_map(|(branch, runner, trouble, checks)| Step { branch, runner, trouble, checks })
}

impl Declared {
    const AT_FIRST: Self = Self {
        exists: true,
        expects_bob: true,
        has_query: false,
        bobs_statuses: &[403, 404],
        excludes_marker: true,
        is_waived: false,
    };

    /// What was deleted comes back with the next edit of any kind.
    fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Nothing => {}
            _ if !self.exists || !self.expects_bob => (self.exists, self.expects_bob) = (true, true),
            Edit::Delete => self.exists = false,
            Edit::DropBob => self.expects_bob = false,
            Edit::Request => self.has_query ^= true,
            Edit::Statuses(statuses) => self.bobs_statuses = statuses,
            Edit::Exclusion => self.excludes_marker ^= true,
            Edit::Waiver => self.is_waived ^= true,
        }
    }

    fn written(&self, number: usize) -> Value {
        let path = format!("/invoices/{number}{}", if self.has_query { "?full=1" } else { "" });
        let mut written = check(&number.to_string(), "GET", &path);
        written["expect"]["bob"] = json!({"status": self.bobs_statuses});
        if self.excludes_marker {
            written["expect"]["bob"]["excludes_marker"] = json!("ann");
        }
        if !self.expects_bob {
            written["expect"].as_object_mut().unwrap().remove("bob");
        }
        written
    }
}

/// A step that has been run.
struct Run {
    position: usize,
    step: Step,
    declared: Vec<Declared>,
    baseline: Option<usize>,
    document: Value,
}

/// One finding's time in one history.
struct Period<'r> {
    finding: &'r Value,
    runs: Vec<&'r Run>,
    end: Option<(&'r Run, Fate)>,
}

/// What a later run says of a finding that it lacks, and the situation that led to it.
#[derive(Clone, Copy)]
struct Fate {
    state: &'static str,
    situation: &'static str,
}

impl Fate {
    /// Only SQL and the viewer have a word for the redeclared findings whose cell left the suite.
    fn outcome(self) -> &'static str {
        if self.situation.starts_with("deleted") { "removed" } else { self.state }
    }
}

fn text<'v>(value: &'v Value, key: &str) -> &'v str {
    value[key].as_str().unwrap()
}

impl Run {
    fn id(&self) -> &str {
        text(&self.document, "run_id")
    }

    fn findings(&self) -> impl Iterator<Item = &Value> {
        self.document["findings"].as_array().unwrap().iter()
    }

    fn finding(&self, like: &Value) -> Option<&Value> {
        self.findings().find(|finding| finding["id"] == like["id"])
    }

    /// What this run says of a finding of `earlier` that it does not have.
    fn fate(&self, earlier: &Run, finding: &Value) -> Fate {
        // The suite ends with one more check, which is never edited, for a run to be interrupted in.
        let number: usize = text(finding, "check_id").parse().unwrap();
        let is_bob = finding["identity"] == "bob";
        let plain = Answers { to_ann: 200, to_bob: 404, bob_gets_marker: false, is_cut: false };
        let answers = self.step.checks.get(number).map_or(plain, |(_, answers)| *answers);
        let [was, is] = [earlier, self].map(|run| run.declared.get(number).unwrap_or(&Declared::AT_FIRST));
        let is_its_cell =
            |it: &&Value| (&it["check_id"], &it["identity"]) == (&finding["check_id"], &finding["identity"]);
        let successor = self.findings().find(is_its_cell).unwrap_or(&Value::Null);
        let is_unproven = self.document["liveness"]["unproven"].as_array().unwrap().iter().any(|it| is_its_cell(&it));
        let (is_leak, is_vulnerable) = (finding["leak"] == true, finding["verdict"] == "vulnerable");
        let accepts_more = is.bobs_statuses.iter().any(|status| !was.bobs_statuses.contains(status));
        let situations = [
            ("not_measured", "interrupted", self.step.trouble == Trouble::Interrupted),
            ("not_measured", "not selected", matches!(self.step.trouble, Trouble::Only(only) if only != number)),
            ("redeclared", "deleted check", !is.exists),
            ("redeclared", "deleted expectation", is_bob && !is.expects_bob),
            ("not_measured", "dead", is_bob && self.step.trouble == Trouble::BobIsDead),
            ("not_measured", "inconclusive", successor["verdict"] == "inconclusive"),
            ("not_measured", "unanswered", is_bob && answers.to_bob == 503),
            (
                "not_measured",
                "marker unverified",
                is_leak && (answers.is_cut || successor["marker_state"] == "unverified"),
            ),
            (
                "not_measured",
                "marker lost",
                is_leak && self.step.trouble == Trouble::Only(number) && answers.to_ann != 200,
            ),
            ("not_measured", "unproven", is_vulnerable && is_unproven),
            ("not_measured", "object gone", is_vulnerable && answers.to_ann != 200 && answers.to_bob != 200),
            ("redeclared", "edited request", was.has_query != is.has_query),
            ("redeclared", "exclusion dropped", is_bob && was.excludes_marker && !is.excludes_marker),
            ("redeclared", "loosened", is_bob && accepts_more && !was.bobs_statuses.contains(&answers.to_bob)),
            ("redeclared", "marker granted", is_leak && answers.bob_gets_marker),
            ("resolved", "fixed and loosened", is_bob && accepts_more),
            ("resolved", "fixed and tightened", is_bob && was.bobs_statuses != is.bobs_statuses),
            ("resolved", "fixed", true),
        ];
        let (state, situation, _) = situations.into_iter().find(|(.., applies)| *applies).unwrap();
        Fate { state, situation }
    }

    /// Each finding of either run, as `ID STATE`.
    fn compared_with(&self, earlier: &Run, seen: &Situations) -> BTreeSet<String> {
        let exposes = |finding: &Value| finding.get("exposed").is_some();
        let present = self.findings().map(|now| {
            let state = match earlier.finding(now) {
                None => "new",
                Some(then) if now["leak"] == true && then["leak"] == false => seen.note("became a leak", "escalated"),
                Some(then) if exposes(now) && !exposes(then) => "escalated",
                Some(then) if then["waived"] == true && now["waived"] == false => {
                    seen.note("waiver ended", "escalated")
                }
                Some(_) => "unchanged",
            };
            (now, state)
        });
        let gone = earlier.findings().filter(|then| self.finding(then).is_none());
        let gone = gone.map(|then| (then, self.fate(earlier, then).state));
        present.chain(gone).map(|(finding, state)| format!("{} {state}", text(finding, "id"))).collect()
    }
}

/// The situations that the histories have had so far.
#[derive(Default)]
struct Situations(RefCell<BTreeSet<String>>);

impl Situations {
    fn note<T>(&self, situation: &str, result: T) -> T {
        self.0.borrow_mut().insert(situation.to_owned());
        result
    }
}

/// Walks through the runs of one history, oldest first.
fn periods<'r>(runs: impl Iterator<Item = &'r Run>, seen: &Situations) -> Vec<Period<'r>> {
    let mut periods: Vec<Period<'r>> = Vec::new();
    let mut gaps: Vec<Vec<&str>> = Vec::new();
    for run in runs {
        for (period, gap) in periods.iter_mut().zip(&mut gaps).filter(|(period, _)| period.end.is_none()) {
            if let Some(finding) = run.finding(period.finding) {
                period.finding = finding;
                period.runs.push(run);
                gap.drain(..).for_each(|situation| seen.note(&format!("present after: {situation}"), ()));
                continue;
            }
            match run.fate(period.runs[period.runs.len() - 1], period.finding) {
                Fate { state: "not_measured", situation } => gap.push(situation),
                fate => period.end = Some((run, fate)),
            }
            if period.finding["verdict"] == "inconclusive" {
                // The public views leave these out, so they do not count as having had the situation.
                gap.clear();
            } else if let Some((_, fate)) = period.end {
                seen.note(&format!("ended: {}", fate.situation), ());
            }
        }
        for finding in run.findings() {
            match periods.iter().rfind(|period| period.finding["id"] == finding["id"]).map(|period| period.end) {
                Some(None) => continue,
                Some(Some((_, fate))) => seen.note(&format!("back after: {}", fate.situation), ()),
                None => {}
            }
            periods.push(Period { finding, runs: vec![run], end: None });
            gaps.push(Vec::new());
        }
    }
    periods
}

fn deploy(server: &Server, step: Step) {
    server.deploy(move |request| {
        let number = request.path.strip_prefix("/invoices/").map(|rest| usize::from(rest.as_bytes()[0] - b'0'));
        match (caller(request), number.map(|number| step.checks.get(number))) {
            (Caller::Ann, Some(None)) if step.trouble == Trouble::Interrupted => invoice().stalled(),
            (Caller::Stranger, Some(_)) if step.trouble == Trouble::BobIsUnproven => Reply::status(404),
            (Caller::Ann, Some(Some((_, answers)))) if answers.to_ann != 200 => Reply::status(answers.to_ann),
            (Caller::Bob, Some(Some((_, answers)))) => {
                let reply = Reply::status(answers.to_bob).text(if answers.bob_gets_marker { MARKER } else { "" });
                if answers.is_cut { reply.cut() } else { reply }
            }
            _ => correct(request),
        }
    });
}

fn configure(project: &Project, server: &Server, declared: &[Declared], trouble: Trouble) {
    project.set("BOB_TOKEN", if trouble == Trouble::BobIsDead { "expired-4d1e0c9a7b" } else { BOB_TOKEN });
    project.configure(&edited(server, |suite| {
        if trouble != Trouble::BobIsUnproven {
            suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
        }
        let existing = || declared.iter().enumerate().filter(|(_, it)| it.exists);
        let checks = existing().map(|(number, it)| it.written(number));
        suite["checks"] = checks.chain([Declared::AT_FIRST.written(CHECKS)]).collect();
        let waiver = |(number, _): (usize, _)| {
            json!({"check": number.to_string(), "identity": "bob", "verdict": "vulnerable", "leak": true,
                   "reason": "known", "expires": "2099-01-01"})
        };
        suite["waivers"] = existing().filter(|(_, it)| it.is_waived && it.expects_bob).map(waiver).collect();
    }));
}

/// Makes each run on its runner, against the last finished one there, and merges the two ledgers out of order.
fn record(steps: Vec<Step>) -> (Project, Vec<Run>) {
    let (server, project) = (Server::start(correct), Project::empty());
    let (mut runs, mut declared) = (Vec::<Run>::new(), vec![Declared::AT_FIRST; CHECKS]);
    for (position, mut step) in steps.into_iter().enumerate() {
        declared.iter_mut().zip(&step.checks).for_each(|(declared, (edit, _))| declared.apply(*edit));
        match step.trouble {
            Trouble::Only(only) => declared[only].exists = true,
            // Any other answer would prove bob live.
            Trouble::BobIsUnproven => step.checks.iter_mut().for_each(|(_, answers)| answers.to_bob = 404),
            _ => {}
        }
        deploy(&server, step.clone());
        configure(&project, &server, &declared, step.trouble);
        let baseline = runs.iter().rposition(|run| {
            (run.step.branch, run.step.runner) == (step.branch, step.runner) && run.step.trouble != Trouble::Interrupted
        });
        let (branch, runner) = (BRANCHES[step.branch], step.runner);
        let mut command =
            format!("run --retries 0 --jobs 1 --branch {branch} --commit c{position} --ledger {runner}.db");
        command.extend(baseline.map(|baseline| format!(" --baseline {}", runs[baseline].id())));
        if let Trouble::Only(only) = step.trouble {
            command += &format!(" --only {only}");
        }
        server.take_requests();
        let mut running = project.spawn(&Vec::from_iter(command.split(' ')));
        if step.trouble == Trouble::Interrupted {
            wait_until("the run stalls", || traffic(&server).contains(&format!("GET /invoices/{CHECKS} Ann")));
            running.signal("INT");
        }
        let outcome = running.wait();
        assert!(outcome.document.is_object(), "{}", outcome.stderr);
        runs.push(Run { position, step, declared: declared.clone(), baseline, document: outcome.document });
    }
    for ledger in ["1.db", "0.db"].into_iter().filter(|ledger| project.path(ledger).exists()) {
        project.veridor(&["ledger", "import", ledger]).exits(0);
    }
    (project, runs)
}

fn check_run_documents(project: &Project, runs: &[Run], seen: &Situations) {
    let mut rows = BTreeSet::new();
    for run in runs {
        let known = runs[..=run.position].iter();
        let known = known.filter(|it| (it.step.branch, it.step.runner) == (run.step.branch, run.step.runner));
        let periods = periods(known, seen);
        for finding in run.findings() {
            let began = periods.iter().rfind(|period| period.finding["id"] == finding["id"]).unwrap().runs[0];
            assert_eq!(
                finding["first_seen"]["git_commit"],
                format!("c{}", began.position),
                "c{} {finding}",
                run.position
            );
            rows.insert(format!("{} {} {} {}", run.id(), text(finding, "id"), began.id(), text(finding, "diff")));
        }
        if let Some(baseline) = run.baseline {
            let lists = run.document["diff"].as_object().unwrap().iter();
            let states = lists.flat_map(|(state, ids)| {
                ids.as_array().unwrap().iter().map(move |id| format!("{} {state}", id.as_str().unwrap()))
            });
            assert_same(
                states,
                run.compared_with(&runs[baseline], seen),
                &format!("the document of c{}", run.position),
            );
        }
    }
    assert_same(project.sql("SELECT run_id, finding_id, first_seen_run, diff FROM findings"), rows, "findings");
}

/// Compares the two runs on either side of each period's end, and each run with the one before it.
fn check_diffs(project: &Project, runs: &[Run], periods: &[Period<'_>], seen: &Situations) {
    let ends = periods.iter().filter_map(|period| Some((period.runs.last()?.position, period.end?.0.position)));
    for (before, after) in BTreeSet::from_iter(ends.chain((1..runs.len()).map(|after| (after - 1, after)))) {
        let diff = project.json(&["diff", runs[before].id(), runs[after].id()]).exits(0);
        let expected = runs[after].compared_with(&runs[before], seen);
        assert_same(diff.list("/findings", &["id", "diff"]), expected, &format!("diff c{before} c{after}"));
    }
}

fn check_sql(project: &Project, branch: &str, periods: &[Period<'_>]) {
    let start = |period: &Period<'_>| format!("{} c{}", text(period.finding, "id"), period.runs[0].position);
    let end = |period: &Period<'_>| period.end.map(|(run, fate)| format!("c{} {}", run.position, fate.outcome()));
    let rows = periods.iter().map(|period| {
        let (last, end) = (period.runs[period.runs.len() - 1], end(period).unwrap_or("- open".to_owned()));
        format!(
            "{} {end} {} {} {}",
            start(period),
            last.id(),
            period.runs.len(),
            u8::from(period.finding["waived"] == true)
        )
    });
    let columns = "finding_id, first_commit, ended_commit, outcome, last_run, runs, waived";
    let sql = format!("SELECT {columns} FROM finding_periods WHERE git_branch = '{branch}'");
    assert_same(project.sql(&sql), rows, "finding_periods");
    let query = |name, columns: &[&str]| project.json(&["query", name, "--branch", branch]).exits(0).list("", columns);
    let open = periods.iter().filter(|period| period.end.is_none()).map(start);
    assert_same(query("open-findings", &["finding_id", "first_commit"]), open, "open-findings");
    let ended = periods.iter().filter_map(|period| Some(format!("{} {}", start(period), end(period)?)));
    assert_same(query("time-to-fix", &["finding_id", "first_commit", "ended_commit", "outcome"]), ended, "time-to-fix");
}

/// A row of the list links to the finding in its last run, to its first run, and to the run that ended it.
fn check_viewer(viewer: &Viewer<'_>, branch: &str, periods: &[Period<'_>]) {
    let page = viewer.get(&format!("/findings?branch={branch}")).body;
    let shown = page.split("<tr>").skip(2).map(|row| {
        let links = row.split("href=\"/runs/").skip(1).map(|link| link.split('"').next().unwrap());
        let state = ["Open", "Resolved", "Redeclared", "Removed"].into_iter().find(|state| row.contains(state));
        format!("{} {}", links.collect::<Vec<_>>().join(" "), state.unwrap().to_lowercase())
    });
    let link = |period: &Period<'_>| {
        format!("{}/findings/{}", period.runs[period.runs.len() - 1].id(), text(period.finding, "id"))
    };
    let expected = periods.iter().map(|period| {
        let end = period.end.map_or("open".to_owned(), |(run, fate)| format!("{} {}", run.id(), fate.outcome()));
        format!("{} {} {end}", link(period), period.runs[0].id())
    });
    assert_same(shown, expected, "the viewer's list");
    if let Some(longest) = periods.iter().max_by_key(|period| period.runs.len()) {
        let page = viewer.get(&format!("/runs/{}", link(longest))).body;
        let first_seen = page.split_once("First seen").unwrap().1.split_once("</dd>").unwrap().0;
        assert!(first_seen.contains(&format!(">c{}<", longest.runs[0].position)), "{first_seen}");
    }
}

#[track_caller]
fn assert_same(found: impl IntoIterator<Item = String>, expected: impl IntoIterator<Item = String>, place: &str) {
    let (mut found, mut expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    let only_in =
        |one: &[String], other: &[String]| Vec::from_iter(one.iter().filter(|it| !other.contains(it)).cloned());
    found.sort();
    expected.sort();
    let (surplus, missing) = (only_in(&found, &expected), only_in(&expected, &found));
    assert!(found == expected, "{place} has {surplus:#?}, where the model has {missing:#?}");
}

#[test]
fn every_reader_agrees_with_a_plain_model_of_findings() {
    let seen = Situations::default();
    let without_shrinking = ProptestConfig { max_shrink_iters: 0, ..seeded(5) };
    proptest!(without_shrinking, |(steps in prop::collection::vec(step(), 14))| {
        let (project, runs) = record(steps);
        check_run_documents(&project, &runs, &seen);
        let (viewer, mut all) = (Viewer::start(&project, &[]), Vec::new());
        for (number, branch) in BRANCHES.iter().enumerate() {
            let mut periods = periods(runs.iter().filter(|run| run.step.branch == number), &seen);
            periods.retain(|period| period.finding["verdict"] != "inconclusive");
            if !periods.is_empty() {
                seen.note(&format!("findings on {branch}"), ());
                check_sql(&project, branch, &periods);
                check_viewer(&viewer, branch, &periods);
            }
            all.extend(periods);
        }
        check_diffs(&project, &runs, &all, &seen);
    });
    let gaps = ["interrupted", "not selected", "dead", "inconclusive", "marker unverified", "unproven", "object gone"];
    let endings = ["deleted check", "deleted expectation", "edited request", "exclusion dropped", "loosened"];
    let endings = endings.into_iter().chain(["fixed and loosened", "fixed and tightened", "fixed"]);
    let others =
        ["back after: deleted check", "back after: fixed", "became a leak", "waiver ended", "findings on topic"];
    let wanted = gaps.map(|gap| format!("present after: {gap}")).into_iter();
    let wanted = wanted.chain(endings.map(|ending| format!("ended: {ending}"))).chain(others.map(str::to_owned));
    let never_seen: Vec<String> = wanted.filter(|situation| !seen.0.borrow().contains(situation)).collect();
    assert_eq!(never_seen, [""; 0], "the seeds should have each of these situations");
}
