//! The page that shows one cell's whole history, with the commits between which it changed.

use chrono::Utc;
use maud::{Markup, html};

use super::badges::{change_badge, link_to, link_to_run_before, what_moved};
use super::figures::rounded;
use super::heat_map::HeatMapTable;
use super::history_picker::{HistoryPicker, history_name};
use super::layout::{Page, Tab};
use super::page_url::PageUrl;
use super::request::PageRequest;
use crate::error::Result;
use crate::history::drift::{Change, HeatMap, HeatMapRow, Opening, RunSpan};
use crate::history::{CellState, Run};
use crate::judge::Verdict;
use crate::report::html::grid;
use crate::report::html::parts::{Tone, cell_name, command, notice};
use crate::report::html::sequences::Steps;
use crate::text::counted;

const SPANS_ON_A_PAGE: usize = 200;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let Some(picker) = &HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    let [subject, identity] = ["subject", "identity"].map(|key| request.url.get(key).unwrap_or_default());
    let mut runs = picker.filter().find(request.ledger, usize::MAX, |_| true)?;
    runs.reverse();
    let heat_map = HeatMap::of_subject(request.ledger, runs, subject)?;
    let Some(row) = heat_map.rows.iter().find(|row| *row.identity == *identity) else {
        return Ok(Page::not_found("No run of this history sent that request as that identity."));
    };
    let mut rows: Vec<&HeatMapRow> = heat_map.rows.iter().collect();
    rows.sort_by_key(|other| other.identity != row.identity);
    let newest_first: Vec<&RunSpan> = row.spans.iter().rev().collect();
    let (spans, pager) = request.paged(&newest_first, SPANS_ON_A_PAGE, "period");
    let openings = row.openings();
    let length_from = |span: &RunSpan| {
        let opening = openings.iter().find(|opening| opening.first.runs == span.runs);
        opening.map(|opening| length(opening, row, &heat_map.runs))
    };
    Ok(Page::new(
        Tab::History,
        format!("{subject} as {identity}"),
        html! {
            h1 { (cell_name(subject, identity)) }
            p { a href=(picker.url("/")) { (history_name(&picker.chosen)) } }
            (present(row, &heat_map))
            (HeatMapTable { heat_map: &heat_map, picker }.table(&rows, &Steps::default()))
            h2 { "Timeline, newest first" }
            ol.timeline { @for span in spans { (entry(span, &heat_map.runs[span.runs.clone()], length_from(span), picker)) } }
            (pager)
            p.scope { "A change happened at some time between the two runs named. Times are in UTC." }
        },
    ))
}

fn present(row: &HeatMapRow, heat_map: &HeatMap) -> Markup {
    let newest = row.newest();
    html! {
        @if let Some(opening) = row.present_opening() {
            (notice(Tone::Bad, html! { strong { "Open since " } (link_to(&heat_map.runs[opening.first.runs.start])) @if !opening.is_dated { " or before: it was never seen closed" } }))
        }
        @if newest.runs.end < heat_map.runs.len() {
            (notice(Tone::Doubtful, format!("It was left out of the last {}.", counted(heat_map.runs.len() - newest.runs.end, "run"))))
        } @else if !newest.cell_state.is_known() {
            (notice(Tone::Doubtful, format!("{} in the last {}.", grid::meaning(newest.cell_state), counted(newest.runs.len(), "run"))))
        }
    }
}

/// Says how long an opening lasted, from the run that found it open. `runs` are those of the heat map.
fn length(opening: &Opening<'_>, row: &HeatMapRow, runs: &[Run]) -> Markup {
    let at_least = if opening.is_dated { "" } else { "at least " };
    let open_until = |ms: i64| {
        let seconds = (ms - runs[opening.first.runs.start].started_ms).max(0).unsigned_abs() / 1000;
        html! { strong { "Open for " (at_least) (rounded(seconds)) } }
    };
    let last = &runs[opening.last.runs.end - 1];
    html! {
        @if let Some(end) = opening.end {
            @let closing = &runs[end.runs.start];
            (open_until(closing.started_ms)) ", until " @if end.follows_an_edit { "an edit of the suite ended its finding in " } (link_to(closing))
        } @else if row.is_removed(runs) {
            (open_until(last.started_ms)) ", until it was last tested in " (link_to(last))
        } @else {
            (open_until(Utc::now().timestamp_millis())) " so far"
        }
    }
}

fn entry(span: &RunSpan, runs: &[Run], length: Option<Markup>, picker: &HistoryPicker) -> Markup {
    let (first, last) = (&runs[0], &runs[runs.len() - 1]);
    html! {
        li.card id=(first.run_id) {
            div {
                p { (grid::chip(&span.cell, span.cell_state, span.finding.as_ref())) }
                p.faint { (counted(runs.len(), &picker.chosen.verb.to_string())) @if let Some(reason) = span.cell.reason { ": " (reason.explanation()) } }
            }
            div {
                p { (link_to(first)) @if runs.len() > 1 { span.faint { " to " } (link_to(last)) } }
                @if let Some(length) = length { p { (length) } }
                @if span.has_open_finding && span.cell_state != CellState::Vulnerable { p { "This does not show its finding gone, so the finding stays open." } }
                @if let Some(change) = span.changes.first() {
                    p { @for change in &span.changes { (change_badge(change.kind)) " " (what_moved(change)) " " } }
                    p.faint { "Last seen otherwise in " (link_to_run_before(change)) }
                    (commits_between(change))
                }
                @if let Some(finding) = span.finding.as_ref().filter(|finding| finding.verdict != Verdict::Inconclusive) {
                    p { a href=(PageUrl::finding(&last.run_id, &finding.id)) { "The finding, with its curl command" } }
                }
            }
        }
    }
}

/// The command is shown only if both commits are hashes, since the user will paste it into a shell.
fn commits_between(change: &Change) -> Markup {
    let is_hash = |commit: &&str| commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    html! {
        @if let Some((before, after)) = change.before_commit.as_deref().filter(is_hash).zip(change.after_commit.as_deref().filter(is_hash)) {
            @if before == after { p.faint { "Both runs are of one commit, so data or settings changed." } }
            @else { (command(&format!("git log {before}..{after}"))) }
        }
    }
}
