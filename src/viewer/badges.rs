//! The links and badges with which every page mentions a run or a change.

use maud::{Markup, html};

use super::page_url::PageUrl;
use crate::exit::Exit;
use crate::history::drift::{Change, ChangeKind};
use crate::history::{Run, RunOutcome};
use crate::ledger::Verb;
use crate::report::drift::movement;
use crate::report::html::parts::{self, Tone, badge, commit, time, worded};

/// Links to a run, and shows its time and commit.
pub fn run_link(run_id: &str, at: &str, of_commit: Option<&str>) -> Markup {
    html! { a href=(PageUrl::run(run_id)) { (time(at)) } " " (commit(of_commit)) }
}

pub fn link_to(run: &Run) -> Markup {
    run_link(&run.run_id, &run.started_at, run.git_commit.as_deref())
}

pub fn outcome_badge(run: &Run, outcome: &RunOutcome) -> Markup {
    let (tone, word) = match (run.verb, outcome.exit) {
        (_, None) => (Tone::Doubtful, "Incomplete"),
        _ if outcome.is_observation => (Tone::Plain, "Part of tier 2"),
        (Verb::Baseline, _) => (Tone::Plain, "Accepted"),
        (Verb::Map, Some(Exit::Passed)) => (Tone::Plain, "Mapped"),
        (Verb::Mutate, Some(Exit::Passed)) if is_of_a_part(run, outcome) => {
            (Tone::Doubtful, "All killed, in the part tried")
        }
        (Verb::Mutate, Some(Exit::Passed)) => (Tone::Good, "All killed"),
        (Verb::Mutate, Some(Exit::Failed)) => (Tone::Bad, "Survivors"),
        (Verb::Learn, Some(Exit::Passed)) => (Tone::Plain, "Replayed"),
        (Verb::Scan, Some(Exit::Passed)) => (Tone::Plain, "Scanned"),
        (Verb::Triage, Some(Exit::Passed)) => (Tone::Plain, "Triaged"),
        (Verb::Triage, Some(Exit::Failed)) => (Tone::Bad, "Reproduced"),
        (Verb::Verify, Some(Exit::Passed)) => (Tone::Plain, "Not reproduced"),
        (Verb::Verify, Some(Exit::Failed)) => (Tone::Bad, "Confirmed"),
        (_, Some(exit)) => {
            parts::gate_outcome(exit, outcome.findings, outcome.has_doubts || outcome.inconclusive > 0 || run.partial)
        }
    };
    badge(tone, word)
}

pub fn is_of_a_part(mutation: &Run, outcome: &RunOutcome) -> bool {
    mutation.partial || outcome.has_doubts
}

pub fn change_badge(kind: ChangeKind) -> Markup {
    badge(if kind.is_more_access() { Tone::Bad } else { Tone::Plain }, &worded(<&str>::from(kind)))
}

pub fn what_moved(change: &Change) -> String {
    let edited = if change.request_edited { " (the request was edited in between)" } else { "" };
    movement(change).unwrap_or_default().replacen("->", "→", usize::from(change.marker.is_none())) + edited
}

pub fn link_to_run_before(change: &Change) -> Markup {
    run_link(&change.before_run, change.before_at.as_deref().unwrap_or_default(), change.before_commit.as_deref())
}
