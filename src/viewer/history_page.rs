//! The front page, which shows the heat map of a history.

use std::cell::Cell;
use std::collections::BTreeSet;

use maud::{Markup, html};

use super::badges::link_to;
use super::heat_map::{HeatMapTable, MAX_COLUMNS};
use super::history_picker::HistoryPicker;
use super::layout::{Page, Tab};
use super::request::PageRequest;
use crate::error::{Error, Result};
use crate::history::drift::{HeatMap, HeatMapRow};
use crate::history::{CellState, Run, RunFilter, TimeSpec};
use crate::report::html::parts::{Tone, figure, notice};
use crate::text::counted;

const ROWS_ON_A_PAGE: usize = 40;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let Some(picker) = &HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    let is_daily = request.url.get("runs") == Some("daily");
    let mut runs = columns(request, picker, is_daily)?;
    let older = (runs.len() > MAX_COLUMNS).then(|| runs.remove(0));
    let heat_map = HeatMap::of(request.ledger, &picker.chosen.key, runs)?;
    let rows = chosen_rows(request, &heat_map);
    let (rows, pager) = request.paged(&rows, ROWS_ON_A_PAGE, "cell");
    let until = |run_id: &str| request.url.clone().with("page", "").with("until", run_id);
    let identities: BTreeSet<&str> = heat_map.rows.iter().map(|row| &*row.identity).collect();
    Ok(Page::new(
        Tab::History,
        "History",
        html! {
            (picker.heading("History", "/"))
            @if let (Some(first), Some(last)) = (heat_map.runs.first(), heat_map.runs.last()) {
                p.faint { (counted(heat_map.runs.len(), &picker.chosen.verb.to_string())) " from " (link_to(first)) " to " (link_to(last)) ". Times are in UTC." }
            }
            @if is_daily { (notice(Tone::Doubtful, "Only the last whole run of each day is shown. What opened and closed between two of them is not.")) }
            (figures(&heat_map))
            form.controls action="/" {
                (picker.url("/").hidden_fields())
                (request.text_field("Request", "filter", "Any part of its name"))
                (request.choice("Identity", "identity", [("", "All")].into_iter().chain(identities.iter().map(|name| (*name, *name)))))
                (request.choice("Cells", "show", [("", "All"), ("moved", "That moved or have a finding"), ("gaps", "With gaps")]))
                (request.choice("Runs", "runs", [("", "Every run"), ("daily", "One a day")]))
                (request.text_field("Until", "until", "Now; or 30d, a date, git:COMMIT"))
                button { "Apply" }
                nav.pager aria-label="Time" {
                    @if let Some(older) = &older { a.button href=(until(&older.run_id)) { "← Older" } }
                    @if request.url.get("until").is_some() { a.button href=(until("")) { "Newest →" } }
                }
            }
            (HeatMapTable { heat_map: &heat_map, picker }.table(rows))
            @if rows.is_empty() { (notice(Tone::Plain, "No cell fits the filter.")) }
            (pager)
            p.scope { "Opened: it gives more than it did in an earlier run. That is an observation, and may be intended. Nothing is known of the time between runs." }
        },
    ))
}

/// Returns the runs oldest first, with one more than fits if there is an older one to link to.
fn columns(request: &PageRequest<'_>, picker: &HistoryPicker, is_daily: bool) -> Result<Vec<Run>> {
    let mut scope = picker.filter();
    if let Some(until) = request.url.get("until") {
        scope = RunFilter { until: TimeSpec::parse(until).as_end(request.ledger, &scope)?.point, ..scope };
    }
    let last_day = Cell::new(None);
    let is_last_of_its_day =
        |run: &Run| run.is_whole_and_finished() && last_day.replace(Some(run.day())) != Some(run.day());
    let mut runs = scope.find(request.ledger, MAX_COLUMNS + 1, |run| !is_daily || is_last_of_its_day(run))?;
    if runs.is_empty() {
        return Err(Error::new("this history has no such run by that time", "choose a later time, or every run"));
    }
    runs.reverse();
    Ok(runs)
}

/// Cells that are open now come first, then those that were open, those that changed, and those that are unknown.
fn chosen_rows<'h>(request: &PageRequest<'_>, heat_map: &'h HeatMap) -> Vec<&'h HeatMapRow> {
    let fits_name = request.name_filter();
    let is_notable = |row: &HeatMapRow| row.has_moved() || row.gravest() < CellState::Unmeasured;
    let is_wanted = |row: &&HeatMapRow| {
        fits_name(&row.subject)
            && request.url.get("identity").is_none_or(|identity| *identity == *row.identity)
            && match request.url.get("show") {
                Some("moved") => is_notable(row),
                Some("gaps") => row.spans.iter().any(|span| span.cell_state.is_a_gap()),
                _ => true,
            }
    };
    let mut rows: Vec<&HeatMapRow> = heat_map.rows.iter().filter(is_wanted).collect();
    rows.sort_by_cached_key(|row| {
        (
            !row.is_open(),
            row.gravest().min(CellState::Unmeasured),
            !is_notable(row),
            !row.is_unknown(heat_map),
            row.gravest() == CellState::Skipped,
        )
    });
    rows
}

fn figures(heat_map: &HeatMap) -> Markup {
    let count = |wanted: &dyn Fn(&HeatMapRow) -> bool| heat_map.rows.iter().filter(|row| wanted(row)).count();
    let (open, unknown) = (count(&HeatMapRow::is_open), count(&|row| row.is_unknown(heat_map)));
    let closed: usize = heat_map.rows.iter().map(HeatMapRow::times_closed).sum();
    let is_quiet =
        |row: &HeatMapRow| (CellState::Unmeasured..CellState::Skipped).contains(&row.gravest()) && !row.has_moved();
    let steady = count(&|row| is_quiet(row) && !row.is_unknown(heat_map) && !row.is_removed(heat_map));
    html! {
        div.figures {
            (figure(Tone::Bad.if_any(open), &open.to_string(), "cells open when last measured"))
            (figure(Tone::Plain, &closed.to_string(), "openings that closed again"))
            (figure(Tone::Doubtful.if_any(unknown), &unknown.to_string(), "unknown in the last run"))
            (figure(Tone::Plain, &steady.to_string(), "did not move in these runs"))
        }
    }
}
