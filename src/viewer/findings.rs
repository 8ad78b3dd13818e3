//! The page that lists a history's findings, and the page of one finding.

use std::collections::{BTreeSet, HashMap};

use maud::{Markup, html};

use super::badges::{link_to, outcome_badge, run_link};
use super::history_picker::HistoryPicker;
use super::layout::{Page, Tab};
use super::page_url::PageUrl;
use super::request::PageRequest;
use crate::error::Result;
use crate::history::{self, FindingPeriod, Run, RunDocument, RunOutcome, RunRef};
use crate::judge::FirstSeen;
use crate::ledger::Verb;
use crate::report::html::parts::{self, Tone, badge, cell_name, notice, time, worded};
use crate::report::html::run;
use crate::report::{decided, rule_texts};
use crate::text::counted;

const PERIODS_ON_A_PAGE: usize = 100;

pub fn list(request: &PageRequest<'_>) -> Result<Page> {
    let Some(picker) = &HistoryPicker::preferring(Some(Verb::Run), request)? else { return Ok(request.first_steps()) };
    if picker.chosen.verb != Verb::Run {
        let body = html! {
            (picker.heading("Findings", "/findings"))
            (notice(Tone::Plain, html! {
                "No checks have been run in this history. Findings come from " code { "veridor run" } ". A map has only "
                a href={ (picker.url("/matrix")) "#candidates" } { "candidates" } "."
            }))
        };
        return Ok(Page::new(Tab::Findings, "Findings", body));
    }
    let periods = history::finding_periods(request.ledger, &picker.chosen.key)?;
    let open = periods.iter().filter(|period| period.ended.is_none()).count();
    let newest = picker.filter().newest(request.ledger, |_| true)?;
    let newest = newest.map(|run| RunOutcome::of(request.ledger, &run).map(|outcome| (run, outcome))).transpose()?;
    let (fits_name, identity) = (request.name_filter(), request.url.get("identity"));
    let identities: BTreeSet<&str> = periods.iter().map(|period| &*period.identity).collect();
    let is_wanted =
        |period: &&FindingPeriod| fits_name(&period.subject) && identity.is_none_or(|it| it == period.identity);
    let chosen: Vec<&FindingPeriod> = periods.iter().filter(is_wanted).collect();
    let (shown, pager) = request.paged(&chosen, PERIODS_ON_A_PAGE, "finding");
    Ok(Page::new(
        Tab::Findings,
        "Findings",
        html! {
            (picker.heading("Findings", "/findings"))
            (notice(Tone::Bad.if_any(open), html! {
                strong { (open) " open" } ", and " (periods.len() - open) " ended."
                @if let Some((run, outcome)) = &newest { " The newest run is of " (link_to(run)) " " (outcome_badge(run, outcome)) }
            }))
            @if !periods.is_empty() {
                form.controls action="/findings" {
                    (picker.url("/findings").hidden_fields())
                    (request.text_field("Request", "filter", "Any part of its name"))
                    (request.choice("Identity", "identity", [("", "All")].into_iter().chain(identities.iter().map(|name| (*name, *name)))))
                    button { "Apply" }
                }
                @if shown.is_empty() { (notice(Tone::Plain, "No finding fits the filter.")) } @else { (table(shown)) }
            }
            (pager)
            p.scope { "A finding stays open until a run measures its cell without it, so an outage closes nothing." }
        },
    ))
}

fn table(periods: &[&FindingPeriod]) -> Markup {
    let link = |at: &RunRef| run_link(&at.run_id, &at.at, at.commit.as_deref());
    parts::table(
        "Findings",
        &["Finding", "Verdict", "State", "First seen", "Ended"],
        html! {
            @for period in periods {
                tr {
                    th scope="row" { a href=(PageUrl::finding(&period.last_run, &period.finding_id)) { (cell_name(&period.subject, &period.identity)) } }
                    td.nowrap {
                        @if period.ended.is_none() { (run::verdict_badge(&period.verdict, period.waived)) } @else { (worded(&period.verdict)) }
                        @if period.evidence_grade != "n/a" { " " span.faint { (period.evidence_grade) } }
                    }
                    td.nowrap {
                        @match &*period.outcome {
                            "open" => strong { "Open" },
                            "resolved" => (badge(Tone::Good, "Resolved")),
                            unfixed => (badge(Tone::Doubtful, &worded(unfixed))),
                        }
                        span.faint { " after " (counted(period.runs, "run")) }
                    }
                    td { (link(&period.first)) }
                    td { @if let Some(ended) = &period.ended { (link(ended)) } @else { span.faint { "Not yet; last seen " (time(&period.last_seen_at)) } } }
                }
            }
        },
    )
}

/// Returns the run's document and its history's periods. The periods date the findings, because the run itself knew
/// only the runs of its own ledger.
pub fn dated_document(request: &PageRequest<'_>, run: &Run) -> Result<(RunDocument, Vec<FindingPeriod>)> {
    let mut document = history::document(request.ledger, run.clone())?;
    if decided(&document).is_empty() || run.verb != Verb::Run {
        return Ok((document, Vec::new()));
    }
    let periods = history::finding_periods(request.ledger, &run.history)?;
    let around_it =
        periods.iter().filter(|period| (&period.first.at..=&period.last_seen_at).contains(&&run.started_at));
    let firsts: HashMap<&String, &RunRef> = around_it.map(|period| (&period.finding_id, &period.first)).collect();
    for finding in &mut document.findings {
        if let Some(RunRef { run_id, commit, at }) = firsts.get(&finding.id) {
            finding.first_seen = Some(FirstSeen { run_id: run_id.clone(), at: at.clone(), git_commit: commit.clone() });
        }
    }
    Ok((document, periods))
}

pub fn one(request: &PageRequest<'_>, run_id: &str, finding_id: &str) -> Result<Page> {
    let Some(run) = request.run(run_id)?.filter(|run| matches!(run.verb, Verb::Run | Verb::Verify)) else {
        return Ok(Page::not_found("This ledger has no such run."));
    };
    let (document, periods) = dated_document(request, &run)?;
    let Some(finding) = document.findings.iter().find(|finding| finding.id == finding_id) else {
        return Ok(Page::not_found("That run has no finding with that id."));
    };
    let (rule, cell) = (rule_texts::text_of(finding.rule), &finding.cell);
    let periods: Vec<&FindingPeriod> = periods.iter().filter(|period| period.finding_id == finding.id).collect();
    let (periods, pager) = request.paged(&periods, PERIODS_ON_A_PAGE, "period");
    let is_a_cell =
        document.probes.iter().any(|probe| probe.check_id == cell.subject && probe.identity == *finding.sender());
    Ok(Page::new(
        Tab::Findings,
        cell,
        html! {
            h1 { (rule.summary) }
            p.faint { "Finding " code { (finding.id) } ", as the run of " (link_to(&run)) " saw it." }
            (run::findings(&document, &[finding], |_| None))
            h2 { "What to do" }
            p { (rule.description) " " (parts::prose(rule.help)) }
            @if !periods.is_empty() {
                h2 { "Its history" }
                (table(periods))
                (pager)
                @if is_a_cell {
                    nav.pager aria-label="Its cell" {
                        a.button href=(PageUrl::timeline(&run.history, run.verb, &cell.subject, finding.sender())) { "The cell's timeline and commits" }
                    }
                }
            }
            p.scope { (document.interpretation) }
        },
    ))
}
