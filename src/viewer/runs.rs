//! The page that lists the runs, and the page of one run.

use maud::html;

use super::badges::outcome_badge;
use super::layout::{Page, Tab};
use super::page_url::PageUrl;
use super::request::PageRequest;
use super::{findings, matrix, mutation, sequence_table};
use crate::error::Result;
use crate::history::{Run, RunFilter, RunOutcome};
use crate::ledger::Verb;
use crate::report::decided;
use crate::report::html::parts::{self, Tone, commit, time};
use crate::report::html::{coverage, run};

const RUNS_ON_A_PAGE: usize = 50;
const FINDINGS_ON_A_PAGE: usize = 25;

pub fn list(request: &PageRequest<'_>) -> Result<Page> {
    let fits = request.words_in("search");
    let runs = RunFilter::of(Verb::ALL).find(request.ledger, usize::MAX, |run| fits(&searched_text(run)))?;
    if runs.is_empty() && request.url.get("search").is_none() {
        return Ok(request.first_steps());
    }
    let (runs, pager) = request.paged(&runs, RUNS_ON_A_PAGE, "run");
    let outcomes: Vec<RunOutcome> =
        runs.iter().map(|run| RunOutcome::of(request.ledger, run)).collect::<Result<_>>()?;
    let columns = ["Started, UTC", "Verb", "Outcome", "Findings", "Commit", "Branch", "Suite", "Environment", "Label"];
    Ok(Page::new(
        Tab::Runs,
        "Runs",
        html! {
            h1 { "Runs" }
            form.controls action="/runs" {
                (request.url.same_choices_at("/runs").hidden_fields())
                (request.text_field("Search", "search", "A commit, branch, suite or verb"))
                button { "Apply" }
            }
            (parts::table("Runs", &columns, html! {
                @for (run, outcome) in runs.iter().zip(&outcomes) {
                    tr {
                        th scope="row" { a href=(PageUrl::run(&run.run_id)) { (time(&run.started_at)) } }
                        td.nowrap { (run.verb.to_string()) @if run.partial { span.faint { ", partial" } } }
                        td { (outcome_badge(run, outcome)) }
                        td.nowrap {
                            @if run.verb == Verb::Run && outcome.exit.is_some() { (outcome.findings) }
                            @if outcome.inconclusive > 0 { span.faint { ", and " (outcome.inconclusive) " not measured" } }
                        }
                        td { (commit(run.git_commit.as_deref())) }
                        td { (run.history.branch.as_deref().unwrap_or_default()) }
                        td { (run.history.suite) }
                        td { (run.history.environment) }
                        td { (run.label.as_deref().unwrap_or_default()) }
                    }
                }
            }))
            @if runs.is_empty() { (parts::notice(Tone::Plain, "No run fits the search.")) }
            (pager)
        },
    ))
}

/// Returns the text that is searched.
fn searched_text(run: &Run) -> String {
    let (key, verb) = (&run.history, run.verb.to_string());
    let optional = [&key.branch, &run.git_commit, &run.label].into_iter().flatten();
    let words = [&run.run_id, &key.suite, &key.environment, &verb].into_iter().chain(optional);
    words.map(String::as_str).collect::<Vec<_>>().join(" ")
}

pub fn one(request: &PageRequest<'_>, run_id: &str) -> Result<Page> {
    let Some(run) = request.run(run_id)? else {
        return Ok(Page::not_found("This ledger has no run with that id."));
    };
    match run.verb {
        Verb::Run | Verb::Verify => findings_page(request, run),
        Verb::Map => matrix::of_run(request, run),
        Verb::Mutate => mutation::of_run(request, &run),
        Verb::Triage => Ok(in_the_console(&run, "A report was triaged", "triages")),
        Verb::Scan => Ok(in_the_console(&run, "Source was scanned", "leads")),
        Verb::Learn => Ok(in_the_console(&run, "A draft of a suite was replayed", "probes")),
        Verb::Baseline => Ok(Page::message(
            Tab::Runs,
            "A baseline was accepted",
            html! {
                p { "On " (time(&run.started_at)) ", for the suite " (run.history.suite) ". It sent nothing." }
                p { a href=(PageUrl::new("/sql").with("q", "SELECT * FROM baselines ORDER BY accepted_at DESC")) { "See the baselines" } }
            },
        )),
    }
}

fn findings_page(request: &PageRequest<'_>, run: Run) -> Result<Page> {
    let view = |path: &str| PageUrl::in_history(path, &run.history, run.verb);
    let (document, _) = findings::dated_document(request, &run)?;
    let findings = decided(&document);
    let (findings, pager) = request.paged(&findings, FINDINGS_ON_A_PAGE, "finding");
    Ok(Page::new(
        Tab::Runs,
        format!("Run {}", run.run_id),
        html! {
            (run::overview(&document))
            @if run.verb == Verb::Run {
                nav.pager aria-label="This run" {
                    a.button href=(view("/matrix").with("at", &run.run_id)) { "Its matrix" }
                    a.button href=(view("/").with("until", &run.run_id)) { "History up to it" }
                    a.button href=(view("/drift").with("since", &run.run_id)) { "Drift since" }
                    @if document.coverage.is_some() { a.button href="#coverage" { "Coverage" } }
                }
            } @else {
                p.faint { "This is the run of a capsule: exit 1 confirms its claim, 0 does not reproduce it, and 2 is inconclusive." }
            }
            @if !findings.is_empty() {
                h2 { "Findings" }
                (run::findings(&document, findings, |finding| Some(PageUrl::finding(&run.run_id, &finding.id).to_string())))
                (pager)
            }
            (run::doubts(&document))
            @if let Some(of_run) = &document.coverage { (coverage::section(of_run)) }
            @if run.verb == Verb::Run { (sequence_table::section(request, &document, &view("/matrix").with("at", &run.run_id))) }
            p.scope { (document.interpretation) }
        },
    ))
}

fn in_the_console(run: &Run, title: &str, view: &str) -> Page {
    let query = format!("SELECT * FROM {view} WHERE run_id = '{}'", run.run_id.replace('\'', "''"));
    let body = html! {
        p { "On " (time(&run.started_at)) ", for " (run.history.suite) ". It is no part of a target's history." }
        p { a href=(PageUrl::new("/sql").with("q", &query)) { "See it in " code { (view) } } }
    };
    Page::message(Tab::Runs, title, body)
}
