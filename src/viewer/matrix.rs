//! The page that shows what each identity got from each request, at any point in time.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use maud::{Markup, html};

use super::badges::{link_to, outcome_badge};
use super::history_picker::HistoryPicker;
use super::layout::{Page, Tab, explained};
use super::page_url::PageUrl;
use super::request::PageRequest;
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::history::{self, Matrix, MatrixCell, Point, Run, RunFilter, RunOutcome, RunVerdicts, TimeSpec};
use crate::judge::IdentityStatus;
use crate::ledger::{Ledger, RunState, Verb};
use crate::map::{BlastRadius, MapDocument};
use crate::report::html::grid::{CellLink, Grid};
use crate::report::html::parts::{Tone, notice};
use crate::report::html::sequences::Steps;
use crate::report::html::{coverage, map};
use crate::text::{Name, counted};

const CELLS_ON_A_PAGE: usize = 2_000;
const ROWS_ON_A_PAGE: usize = 50;
const CANDIDATES_ON_A_PAGE: usize = 100;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let Some(picker) = &HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    match chosen_run(request, picker) {
        Ok(run) if run.history == picker.chosen.key => shown(request, picker, &run),
        Ok(run) => of_run(request, run),
        Err(error) => {
            let body = html! { (picker.heading("Matrix", "/matrix")) (controls(request, picker, None, &html! {})) (explained(&error)) };
            Ok(Page::new(Tab::Matrix, "Matrix", body).with_status(StatusCode::BAD_REQUEST))
        }
    }
}

fn chosen_run(request: &PageRequest<'_>, picker: &HistoryPicker) -> Result<Run> {
    let (ledger, scope) = (request.ledger, picker.filter());
    let run = match request.url.get("at") {
        Some(at) => scope.as_it_stood(ledger, TimeSpec::parse(at).as_end(ledger, &scope)?)?,
        None => scope.newest(ledger, |_| true)?,
    };
    run.ok_or_else(|| Error::new("no whole run had finished by that time", "choose a later time"))
}

pub fn of_run(request: &PageRequest<'_>, run: Run) -> Result<Page> {
    let url = request.url.at_path("/matrix").with_history(&run.history, run.verb).with("at", &run.run_id);
    let request = &PageRequest { url: &url, ..*request };
    let Some(picker) = &HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    shown(request, picker, &run)
}

fn shown(request: &PageRequest<'_>, picker: &HistoryPicker, run: &Run) -> Result<Page> {
    let link = |subject: &str, identity: &str| picker.timeline(subject, identity).to_string();
    let verdicts = &RunVerdicts::read(request.ledger, run, None)?;
    let content = if run.verb == Verb::Map && run.state != RunState::Incomplete {
        of_sealed_map(request, MapDocument::read(request.ledger, run.clone())?, &link)
    } else {
        of_any_run(request.ledger, run, verdicts)?
    };
    let declaration = history::optional_attachment(request.ledger, run)?;
    let steps = &declaration.as_ref().map(Steps::of).unwrap_or_default();
    let grid = Grid { matrix: &content.matrix, verdicts, steps, link: Some(&link) };
    let rows = chosen_rows(request, &grid);
    let rows_on_a_page = (CELLS_ON_A_PAGE / grid.matrix.identities.len().max(1)).clamp(1, ROWS_ON_A_PAGE);
    let (rows, pager) = request.paged(&rows, rows_on_a_page, "request");
    let body = html! {
        (picker.heading("Matrix", "/matrix"))
        p.faint { "As the " (run.verb.to_string()) " of " (link_to(run)) " saw it" @if run.partial { ", which sent only a part" } "." }
        (content.above)
        (controls(request, picker, Some(&grid), &neighbours(request, picker, run)?))
        @if rows.is_empty() { (notice(Tone::Plain, "No request fits the filter.")) }
        @else { (grid.table(rows, request.url.get("identity"))) }
        (pager)
        (content.below)
        p.scope { "A blast radius counts requests, not objects, and is a lower bound." }
    };
    Ok(Page::new(Tab::Matrix, "Matrix", body).with_choices(picker.choices()))
}

/// A matrix, with the markup that goes above and below it.
struct Content {
    above: Markup,
    matrix: Matrix,
    below: Markup,
}

fn of_sealed_map(request: &PageRequest<'_>, map: MapDocument, link: CellLink<'_>) -> Content {
    let (on_page, pager) = request.paged_by("candidates", &map.candidates, CANDIDATES_ON_A_PAGE, "candidate");
    let candidates = html! { a.button href="#candidates" { (counted(map.candidates.len(), "candidate")) } };
    Content {
        above: html! { (map::outcome(&map)) (on_this_page(&candidates, &map.blast_radius)) },
        below: html! {
            (map::candidates(&map, on_page, &pager, Some(link)))
            (map::blast_radius(&map.blast_radius, "operation"))
            (coverage::section(&map.coverage))
        },
        matrix: map.matrix,
    }
}

fn of_any_run(ledger: &Ledger, run: &Run, verdicts: &RunVerdicts) -> Result<Content> {
    let matrix = Matrix::of(ledger, run)?;
    let coverage: Option<Coverage> = history::optional_attachment(ledger, run)?;
    let identity_statuses: Vec<IdentityStatus> = history::records(ledger, run)?;
    let radii = BlastRadius::of_each(&identity_statuses, &matrix, verdicts, &Name::clone);
    let outcome = html! { a href=(PageUrl::run(&run.run_id)) { (outcome_badge(run, &RunOutcome::of(ledger, run)?)) } };
    let below = html! {
        @if !radii.is_empty() { (map::blast_radius(&radii, "check")) }
        @if let Some(coverage) = &coverage { (coverage::section(coverage)) }
        @else { h2 #coverage { "Coverage" } p.faint { "Unknown. It is recorded by " code { "veridor run --openapi FILE" } "." } }
    };
    Ok(Content { above: on_this_page(&outcome, &radii), matrix, below })
}

fn on_this_page(first: &Markup, radii: &[BlastRadius]) -> Markup {
    html! {
        nav.pager aria-label="On this page" {
            (first)
            @if !radii.is_empty() { a.button href="#blast-radius" { "Blast radius" } }
            a.button href="#coverage" { "Coverage" }
        }
    }
}

/// There is no grid if the URL names no run, and the form is then the way to correct that.
fn controls(request: &PageRequest<'_>, picker: &HistoryPicker, grid: Option<&Grid<'_>>, neighbours: &Markup) -> Markup {
    let identities = grid.iter().flat_map(|grid| &grid.matrix.identities).map(|name| (&**name, &**name));
    let identities = [("", "Anyone")].into_iter().chain(identities);
    let sequences =
        grid.iter().flat_map(|grid| grid.matrix.rows().filter_map(|row| grid.steps.sequence_id(&row[0].subject)));
    let sequences: BTreeSet<&str> = sequences.collect();
    let answers = [
        ("", "Any answer"),
        ("served", "Served"),
        ("withheld", "Not served"),
        ("marker", "Another's marker"),
        ("unknown", "Not measured"),
    ];
    html! {
        form.controls action="/matrix" {
            (picker.url("/matrix").hidden_fields())
            (request.text_field("Request", "filter", "Any part of its name"))
            @if !sequences.is_empty() || request.url.get("sequence").is_some() {
                (request.choice("Sequence", "sequence", [("", "All")].into_iter().chain(sequences.iter().map(|id| (*id, *id)))))
            }
            (request.choice("Where", "identity", identities))
            (request.choice("Got", "show", answers))
            (request.text_field("As it stood", "at", "Now; or 30d, a date, a commit"))
            button { "Apply" }
            (neighbours)
        }
    }
}

fn chosen_rows<'g>(request: &PageRequest<'_>, grid: &Grid<'g>) -> Vec<&'g [MatrixCell]> {
    let fits_name = request.name_filter();
    let is_wanted = |cell: &MatrixCell| {
        request.url.get("identity").is_none_or(|identity| *identity == *cell.identity)
            && match request.url.get("show") {
                Some("served") => cell.measured_access().is_served(),
                Some("withheld") => cell.measured_access().is_withheld(),
                Some("marker") => !cell.foreign_markers.is_empty(),
                Some("unknown") => !grid.cell_state(cell).is_known(),
                _ => true,
            }
    };
    let fits = |subject: &str| {
        let step = grid.steps.get(subject);
        request.url.get("sequence").is_none_or(|id| grid.steps.sequence_id(subject) == Some(id))
            && (fits_name(subject) || step.is_some_and(|step| fits_name(&step.check.request.to_string())))
    };
    let mut rows = grid.gravest_first();
    rows.retain(|row| fits(&row[0].subject) && row.iter().any(is_wanted));
    // One sequence is read from its first step to its last.
    if request.url.get("sequence").is_some() {
        rows.sort_by_key(|row| grid.steps.position(&row[0].subject));
    }
    rows
}

fn neighbours(request: &PageRequest<'_>, picker: &HistoryPicker, run: &Run) -> Result<Markup> {
    let earlier =
        RunFilter { until: Point::at(run.started_ms - 1), ..picker.filter() }.newest(request.ledger, |_| true)?;
    let later = RunFilter { after: run.point(), ..picker.filter() }.find(request.ledger, usize::MAX, |_| true)?.pop();
    Ok(html! {
        nav.pager aria-label="Time" {
            @for (label, other) in [("← Earlier", earlier), ("Later →", later)] {
                @if let Some(other) = other { a.button href=(request.url.clone().with("at", other.run_id)) { (label) } }
            }
        }
    })
}
