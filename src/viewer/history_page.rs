//! The front page, which shows the heat map of a history.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use maud::{Markup, html};

use super::badges::link_to;
use super::heat_map::{HeatMapTable, MAX_COLUMNS};
use super::history_picker::HistoryPicker;
use super::layout::{Page, Tab, explained};
use super::period_end;
use super::request::PageRequest;
use crate::error::{Error, Result};
use crate::history::drift::{HeatMap, HeatMapRow};
use crate::history::{self, Bound, CellState, Run, RunFilter};
use crate::ledger::Verb;
use crate::report::html::parts::{Tone, count_figure, notice};
use crate::report::html::sequences::Steps;
use crate::text::counted;

const ROWS_ON_A_PAGE: usize = 40;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let Some(mut picker) = HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    let runs = period_end::choose(request, &mut picker).and_then(|end| columns(request, &picker, end));
    let (status, content) = match runs {
        Ok(runs) => (StatusCode::OK, shown(request, &picker, runs)?),
        Err(error) => {
            let identities = request.url.get("identity").into_iter().collect();
            (StatusCode::BAD_REQUEST, html! { (controls(request, &picker, &identities, None)) (explained(&error)) })
        }
    };
    Ok(Page::new(Tab::History, "History", html! { (picker.heading("History", "/")) (content) })
        .with_status(status)
        .with_choices(picker.choices()))
}

fn is_daily(request: &PageRequest<'_>) -> bool {
    request.url.get("runs") == Some("daily")
}

/// Returns the runs oldest first, with one more than fits if there is an older one to link to.
fn columns(request: &PageRequest<'_>, picker: &HistoryPicker, end: Option<Bound>) -> Result<Vec<Run>> {
    let scope = end.map_or(picker.filter(), |end| RunFilter { until: end.point, ..picker.filter() });
    let mut runs = if is_daily(request) {
        history::daily_runs(request.ledger, &scope, MAX_COLUMNS + 1)?
    } else {
        scope.find(request.ledger, MAX_COLUMNS + 1, |_| true)?
    };
    if runs.is_empty() {
        return Err(Error::new("this history has no run by that time", "choose a later time"));
    }
    runs.reverse();
    Ok(runs)
}

fn shown(request: &PageRequest<'_>, picker: &HistoryPicker, mut runs: Vec<Run>) -> Result<Markup> {
    let older = (runs.len() > MAX_COLUMNS).then(|| runs.remove(0));
    let declaration = runs.last().map(|run| history::optional_attachment(request.ledger, run)).transpose()?.flatten();
    let steps = &declaration.as_ref().map(Steps::of).unwrap_or_default();
    let heat_map = HeatMap::of(request.ledger, &picker.chosen.key, runs)?;
    let rows = chosen_rows(request, &heat_map, steps);
    let (rows, pager) = request.paged(&rows, ROWS_ON_A_PAGE, "cell");
    let identities = heat_map.rows.iter().map(|row| &*row.identity).collect();
    let open_rows = heat_map.rows.iter().filter(|row| row.has_open_finding).count();
    Ok(html! {
        @if let (Some(first), Some(last)) = (heat_map.runs.first(), heat_map.runs.last()) {
            p.faint { (counted(heat_map.runs.len(), &picker.chosen.verb.to_string())) " from " (link_to(first)) " to " (link_to(last)) ". Times are in UTC." }
        }
        @if is_daily(request) { (notice(Tone::Doubtful, "Only the gravest run of each day is shown, and the newest run. What opened and closed between two of them is not.")) }
        (figures(&heat_map, picker.chosen.verb))
        @if heat_map.open_findings > open_rows {
            (notice(Tone::Bad, html! {
                "Not every open cell has a row of its own here. " a href=(picker.url("/findings")) { "Findings" } " lists them all."
            }))
        }
        (controls(request, picker, &identities, older.as_ref()))
        (HeatMapTable { heat_map: &heat_map, picker }.table(rows, steps))
        @if rows.is_empty() { (notice(Tone::Plain, "No cell fits the filter.")) }
        (pager)
        p.scope { "Opened: it gives more than it did in an earlier run. That is an observation, and may be intended. Nothing is known of the time between runs." }
    })
}

fn controls(
    request: &PageRequest<'_>,
    picker: &HistoryPicker,
    identities: &BTreeSet<&str>,
    older: Option<&Run>,
) -> Markup {
    let until = |run_id: &str| request.url.clone().with("page", "").with("until", run_id);
    html! {
        form.controls action="/" {
            (picker.url("/").hidden_fields())
            (request.text_field("Request", "filter", "Any part of its name"))
            (request.choice("Identity", "identity", [("", "All")].into_iter().chain(identities.iter().map(|name| (*name, *name)))))
            (request.choice("Cells", "show", [("", "All"), ("moved", "That moved or have a finding"), ("gaps", "With gaps")]))
            (request.choice("Runs", "runs", [("", "Every run"), ("daily", "One a day")]))
            (request.text_field("Until", "until", "Now; or 30d, a date, a commit"))
            button { "Apply" }
            nav.pager aria-label="Time" {
                @if let Some(older) = older { a.button href=(until(&older.run_id)) { "← Older" } }
                @if request.url.get("until").is_some() { a.button href=(until("")) { "Newest →" } }
            }
        }
    }
}

/// Cells that are open now come first, then those that were open, those that changed, and those that are unknown.
fn chosen_rows<'h>(request: &PageRequest<'_>, heat_map: &'h HeatMap, steps: &Steps<'_>) -> Vec<&'h HeatMapRow> {
    let fits_name = request.name_filter();
    let is_notable = |row: &HeatMapRow| row.has_moved() || row.is_open() || row.gravest() < CellState::Unmeasured;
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
            !row.is_unknown(&heat_map.runs),
            row.gravest() == CellState::Skipped,
            steps.position(&row.subject),
        )
    });
    rows
}

fn figures(heat_map: &HeatMap, verb: Verb) -> Markup {
    let count = |wanted: &dyn Fn(&HeatMapRow) -> bool| heat_map.rows.iter().filter(|row| wanted(row)).count();
    let (runs, opened) = (&heat_map.runs, count(&HeatMapRow::is_open_without_a_finding));
    // A map has no findings, so there a cell is open while it gives more than it did.
    let (open, opened) = if verb == Verb::Map { (opened, 0) } else { (heat_map.open_findings, opened) };
    let closed: usize = heat_map.rows.iter().map(HeatMapRow::times_closed).sum();
    let is_quiet = |row: &HeatMapRow| {
        (CellState::Unmeasured..CellState::Skipped).contains(&row.gravest()) && !row.has_moved() && !row.is_open()
    };
    let steady = count(&|row| is_quiet(row) && !row.is_unknown(runs) && !row.is_removed(runs));
    html! {
        div.figures {
            (count_figure(Tone::Bad, open, "cell", "open when last measured"))
            @if opened > 0 { (count_figure(Tone::Bad, opened, "cell", "opened, with no open finding")) }
            (count_figure(Tone::Plain, closed, "opening", "that closed again"))
            (count_figure(Tone::Doubtful, count(&|row| row.is_unknown(runs)), "cell", "unknown in the last run"))
            (count_figure(Tone::Plain, steady, "cell", "did not move in these runs"))
        }
    }
}
