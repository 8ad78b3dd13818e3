//! Over seeded random histories with branches, outages and partial runs, the viewer's Drift agrees with `veridor
//! drift`, and what its History calls open is what `finding_periods` does.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;

use crate::properties::seeded;
use crate::support::flawed::{Flaws, application, test_all_three};
use crate::support::invoices::*;
use crate::support::{Project, Reply};
use crate::viewer::{Viewer, text_of};

const HISTORIES: [(&str, &str); 3] = [("staging", "main"), ("staging", "topic"), ("preview", "pr-7")];

#[derive(Clone, Copy, Debug)]
enum Trouble {
    Nothing,
    /// Every request gets this status.
    Everything(u16),
    /// The identities are live, and find nothing.
    ObjectsGone,
    OutageForBob,
    Only(&'static str),
}

#[derive(Clone, Debug)]
struct Run {
    history: usize,
    flaws: Flaws,
    trouble: Trouble,
}

fn run() -> impl Strategy<Value = Run> {
    use Trouble::*;
    let troubles =
        vec![Everything(404), ObjectsGone, ObjectsGone, Everything(503), OutageForBob, Only("invoice"), Only("staff")];
    let trouble = prop_oneof![3 => Just(Nothing), 2 => select(troubles)];
    (select(vec![0, 0, 0, 0, 1, 2]), any::<[bool; 3]>(), trouble).prop_map(
        |(history, [read, field, write], trouble)| Run { history, flaws: Flaws { read, field, write }, trouble },
    )
}

/// Makes the runs, at the commits c0, c1 and so on.
fn recorded(runs: &[Run]) -> Project {
    let (server, project) = scene(correct, test_all_three);
    for (position, &Run { history, flaws, trouble }) in runs.iter().enumerate() {
        let application = application(flaws);
        server.deploy(move |request| match trouble {
            Trouble::Everything(status) => Reply::status(status),
            Trouble::ObjectsGone if request.path != "/me" => Reply::status(404),
            Trouble::OutageForBob if caller(request) == Caller::Bob => Reply::status(503),
            _ => application(request),
        });
        let ((environment, branch), commit) = (HISTORIES[history], format!("c{position}"));
        let mut flags = vec!["--retries", "0", "--env", environment, "--branch", branch, "--commit", &commit];
        if let Trouble::Only(check) = trouble {
            flags.extend(["--only", check]);
        }
        project.run(&flags);
    }
    project
}

/// The number in the figure whose label ends so, or 0 if the page has no such figure.
fn figure(page: &str, label: &str) -> u64 {
    let figures = page.split("<div class=\"figure ").skip(1).map(|rest| rest.split("</div>").next().unwrap());
    let mut texts = figures.map(text_of).filter(|text| text.ends_with(label));
    texts.next().map_or(0, |text| text.matches(|it: char| it.is_ascii_digit()).collect::<String>().parse().unwrap())
}

/// The text of each cell, in each row of the table with this label.
fn table(page: &str, label: &str) -> Vec<Vec<String>> {
    let Some(rest) = page.split(&format!("aria-label=\"{label}\"")).nth(1) else { return Vec::new() };
    let body = rest.split("<tbody>").nth(1).unwrap().split("</tbody>").next().unwrap();
    let cells = |row: &str| row.split_inclusive("</td>").map(text_of).collect();
    body.split_terminator("</tr>").map(cells).collect()
}

fn last_word(text: &str) -> &str {
    text.rsplit(' ').next().unwrap()
}

/// Holds the page to the command, and returns what kinds of result they had.
fn compare_drift(project: &Project, page: &str, flags: &[&str]) -> Result<Vec<String>, TestCaseError> {
    let drift = project.drift(flags).exits(0);
    let kind = |badge: &str| badge.to_lowercase().replace(' ', "_");
    let around = |row: &[String]| format!("{} {}", last_word(&row[3]), last_word(&row[4]));
    let changes = table(page, "Changes").into_iter();
    let changes = changes.map(|row| format!("{} {} {}", kind(&row[0]), row[1].replace(" as ", " "), around(&row)));
    let windows = table(page, "Exposure windows").into_iter();
    let windows = windows.map(|row| format!("{} {}", row[0].replace(" as ", " "), around(&row)));
    let counts = [
        ("compared", "compared"),
        ("blind", "blind in the newest run"),
        ("late", "first measured in the period"),
        ("not_probed", "not probed in the period"),
    ];
    let count = |key: &str| drift.document["cells"][key].as_u64().unwrap();
    let in_the_page = (BTreeSet::from_iter(changes), Vec::from_iter(windows), counts.map(|it| figure(page, it.1)));
    let in_the_command = (
        BTreeSet::from_iter(drift.list("/changes", &["kind", "subject", "identity", "before_commit", "after_commit"])),
        drift.list("/windows", &["subject", "identity", "opened_commit", "closed_commit"]),
        counts.map(|it| count(it.0)),
    );
    prop_assert_eq!(&in_the_page, &in_the_command, "{:?}", flags);
    let mut kinds = drift.list("/changes", &["kind"]);
    kinds.extend(counts.iter().filter(|it| count(it.0) > 0).map(|it| it.0.to_owned()));
    kinds.extend(in_the_page.1.first().map(|_| "window".to_owned()));
    kinds.extend(page.contains("May still be open").then(|| "unproven closing".to_owned()));
    kinds.extend(page.contains("The earlier measurements are those of").then(|| "another history".to_owned()));
    Ok(kinds)
}

/// Holds History, as of the run at this commit, to the view.
fn compare_open_cells(project: &Project, page: &str, commit: &str) -> Result<(), TestCaseError> {
    let in_the_view = project.sql(&format!(
        "SELECT subject || ' as ' || identity FROM finding_periods AS p JOIN runs AS r USING (environment, git_branch)
         WHERE r.git_commit = '{commit}' AND verdict = 'vulnerable' AND first_seen_at <= r.started_at
           AND coalesce(ended_at > r.started_at, 1)"
    ));
    prop_assert_eq!(figure(page, "open when last measured"), in_the_view.len() as u64, "{}", commit);
    prop_assert_eq!(figure(page, "opened, with no open finding"), 0, "{}", commit);
    let open = page.split("<tr>").filter(|row| row.contains("class=\"since ") || row.contains("still open"));
    let open = open.map(|row| row.split(" title=\"").nth(1).unwrap().split('"').next().unwrap().to_owned());
    prop_assert_eq!(BTreeSet::from_iter(open), BTreeSet::from_iter(in_the_view), "{}", commit);
    Ok(())
}

#[test]
fn the_viewer_agrees_with_the_commands_and_the_views() {
    let seen = RefCell::new(BTreeSet::new());
    let pairs = prop::collection::vec((0..8usize, 0..8usize), 10);
    proptest!(seeded(8), |(runs in prop::collection::vec(run(), 8..12), pairs in pairs)| {
        let project = recorded(&runs);
        let viewer = Viewer::start(&project, &[]);
        for (from, to) in pairs {
            let (from, to) = if runs[from].history == runs[to].history { (from.min(to), from.max(to)) } else { (from, to) };
            let [since, until] = [from, to].map(|position| format!("git:c{position}"));
            // The page is that of the default history, whichever the two runs are of.
            let page = viewer.get(&format!("/drift?since={since}&until={until}")).body;
            seen.borrow_mut().extend(compare_drift(&project, &page, &["--since", &since, "--until", &until])?);
        }
        let has_main = runs.iter().any(|run| run.history == 0 && !matches!(run.trouble, Trouble::Only(_)));
        for history in BTreeSet::from_iter(runs.iter().map(|run| run.history)) {
            let (environment, branch) = HISTORIES[history];
            for since in ["1h"].into_iter().chain(has_main.then_some("branch:main")) {
                let page = viewer.get(&format!("/drift?env={environment}&branch={branch}&since={since}")).body;
                let flags = ["--since", since, "--env", environment, "--branch", branch];
                seen.borrow_mut().extend(compare_drift(&project, &page, &flags)?);
            }
        }
        for commit in (0..runs.len()).map(|position| format!("c{position}")) {
            compare_open_cells(&project, &viewer.get(&format!("/?until={commit}")).body, &commit)?;
        }
    });
    let wanted = "reach_opened, reach_closed, marker_appeared, field_appeared, field_gone, effect_appeared, effect_gone, \
                  window, blind, late, not_probed, unproven closing, another history";
    let missing = Vec::from_iter(wanted.split(", ").filter(|kind| !seen.borrow().contains(*kind)));
    assert!(missing.is_empty(), "the histories should have had {missing:?}");
}
