//! One cell through all of its history, with the commits between which it moved.

use maud::{Markup, html};

use super::badges::{change_badge, moment_before, moment_of, what_moved};
use super::heat_map::HeatMap;
use super::history_picker::{HistoryPicker, lane_name};
use super::layout::{Page, Tab};
use super::page_url::PageUrl;
use super::request::PageRequest;
use crate::error::Result;
use crate::history::Run;
use crate::history::drift::{Change, Heat, HeatRow, RunSpan};
use crate::judge::Verdict;
use crate::report::html::grid;
use crate::report::html::parts::{Tone, cell_name, notice};
use crate::text::counted;

const STRETCHES_ON_A_PAGE: usize = 200;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let Some(lanes) = &HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    let [subject, identity] = ["subject", "identity"].map(|key| request.address.get(key).unwrap_or_default());
    let mut runs = lanes.filter().find(request.ledger, usize::MAX, |_| true)?;
    runs.reverse();
    let heat = Heat::of_subject(request.ledger, runs, subject)?;
    let Some(row) = heat.rows.iter().find(|row| *row.identity == *identity) else {
        return Ok(Page::not_found("No run of this history sent that request as that identity."));
    };
    let mut rows: Vec<&HeatRow> = heat.rows.iter().collect();
    rows.sort_by_key(|other| other.identity != row.identity);
    let newest_first: Vec<&RunSpan> = row.stretches.iter().rev().collect();
    let (stretches, pager) = request.paged(&newest_first, STRETCHES_ON_A_PAGE, "period");
    Ok(Page::new(
        Tab::History,
        format!("{subject} as {identity}"),
        html! {
            h1 { (cell_name(subject, identity)) }
            p { a href=(lanes.address("/")) { (lane_name(&lanes.chosen)) } }
            (present(row, &heat))
            (HeatMap { heat: &heat, lanes }.table(&rows))
            h2 { "Timeline, newest first" }
            ol.timeline { @for stretch in stretches { (entry(stretch, &heat.runs[stretch.runs.clone()], lanes)) } }
            (pager)
            p.scope { "A change happened at some time between the two runs named. Times are in UTC." }
        },
    ))
}

fn present(row: &HeatRow, heat: &Heat) -> Markup {
    let newest = row.newest();
    html! {
        @if let Some((opening, is_dated)) = row.open_since() {
            (notice(Tone::Bad, html! { strong { "Open since " } (moment_of(&heat.runs[opening.runs.start])) @if !is_dated { " or before: it was never seen closed" } }))
        }
        @if newest.runs.end < heat.runs.len() {
            (notice(Tone::Doubtful, format!("It was left out of the last {}.", counted(heat.runs.len() - newest.runs.end, "run"))))
        } @else if !newest.cell_state.is_known() {
            (notice(Tone::Doubtful, format!("{} in the last {}.", grid::meaning(newest.cell_state), counted(newest.runs.len(), "run"))))
        }
    }
}

fn entry(stretch: &RunSpan, runs: &[Run], lanes: &HistoryPicker) -> Markup {
    let (first, last) = (&runs[0], &runs[runs.len() - 1]);
    html! {
        li.card id=(first.run_id) {
            div {
                p { (grid::chip(&stretch.cell, stretch.cell_state, stretch.finding.as_ref())) }
                p.faint { (counted(runs.len(), &lanes.chosen.verb.to_string())) @if let Some(reason) = stretch.cell.reason { ": " (reason.explanation()) } }
            }
            div {
                p { (moment_of(first)) @if runs.len() > 1 { span.faint { " to " } (moment_of(last)) } }
                @if let Some(change) = stretch.changes.first() {
                    p { @for change in &stretch.changes { (change_badge(change.kind)) " " (what_moved(change)) " " } }
                    p.faint { "Last seen otherwise in " (moment_before(change)) }
                    (commits_between(change))
                }
                @if let Some(finding) = stretch.finding.as_ref().filter(|finding| finding.verdict != Verdict::Inconclusive) {
                    p { a href=(PageUrl::finding(&last.run_id, &finding.id)) { "The finding, with its curl command" } }
                }
            }
        }
    }
}

/// Only for hashes, since it is a command to paste.
fn commits_between(change: &Change) -> Markup {
    let is_hash = |commit: &&str| commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    html! {
        @if let Some((before, after)) = change.before_commit.as_deref().filter(is_hash).zip(change.after_commit.as_deref().filter(is_hash)) {
            @if before == after { p.faint { "Both runs are of one commit, so data or settings changed." } }
            @else { pre.command { code { "git log " (before) ".." (after) } } }
        }
    }
}
