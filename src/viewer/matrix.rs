//! The page that shows what each identity got from each request, at any point in time.

use maud::{Markup, html};

use super::badges::{link_to, outcome_badge};
use super::history_picker::HistoryPicker;
use super::layout::{Page, Tab};
use super::page_url::PageUrl;
use super::request::PageRequest;
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::history::{self, Matrix, MatrixCell, Point, Run, RunFilter, RunOutcome, RunVerdicts, TimeSpec};
use crate::judge::IdentityStatus;
use crate::ledger::{Ledger, RunState, Verb};
use crate::map::{BlastRadius, MapDocument};
use crate::report::html::grid::{CellLink, Grid};
use crate::report::html::map;
use crate::report::html::parts::{Tone, notice};
use crate::text::{Name, counted};

const CELLS_ON_A_PAGE: usize = 2_000;
const ROWS_ON_A_PAGE: usize = 30;
const MAX_CANDIDATES: usize = 100;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let Some(picker) = &HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    let (ledger, scope) = (request.ledger, picker.filter());
    let run = match request.url.get("at") {
        Some(at) => scope.as_it_stood(ledger, TimeSpec::parse(at).as_end(ledger, &scope)?)?,
        None => scope.newest(ledger, |_| true)?,
    };
    let run = run.ok_or_else(|| Error::new("no whole run had finished by that time", "choose a later time"))?;
    if run.history == picker.chosen.key { shown(request, picker, &run) } else { of_run(request, run) }
}

pub fn of_run(request: &PageRequest<'_>, run: Run) -> Result<Page> {
    let url = PageUrl::in_history("/matrix", &run.history, run.verb).with("at", &run.run_id);
    let request = &PageRequest { url: &url, ..*request };
    let Some(picker) = &HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    shown(request, picker, &run)
}

fn shown(request: &PageRequest<'_>, picker: &HistoryPicker, run: &Run) -> Result<Page> {
    let link = |subject: &str, identity: &str| picker.timeline(subject, identity).to_string();
    let content = if run.verb == Verb::Map && run.state != RunState::Incomplete {
        of_sealed_map(MapDocument::read(request.ledger, run.clone())?, &link)
    } else {
        of_any_run(request.ledger, run)?
    };
    let grid =
        Grid { matrix: &content.matrix, verdicts: &RunVerdicts::read(request.ledger, run, None)?, link: Some(&link) };
    let rows = chosen_rows(request, &grid);
    let rows_on_a_page = (CELLS_ON_A_PAGE / grid.matrix.identities.len().max(1)).clamp(1, ROWS_ON_A_PAGE);
    let (rows, pager) = request.paged(&rows, rows_on_a_page, "request");
    let body = html! {
        (picker.heading("Matrix", "/matrix"))
        p.faint { "As the " (run.verb.to_string()) " of " (link_to(run)) " saw it" @if run.partial { ", which sent only a part" } "." }
        (content.above)
        (controls(request, picker, run, &grid.matrix.identities)?)
        (grid.table(rows))
        @if rows.is_empty() { (notice(Tone::Plain, "No request fits the filter.")) }
        (pager)
        (content.below)
        p.scope { "A blast radius counts requests, not objects, and is a lower bound." }
    };
    Ok(Page::new(Tab::Matrix, "Matrix", body))
}

/// A matrix, with the markup that goes above and below it.
struct Content {
    above: Markup,
    matrix: Matrix,
    below: Markup,
}

fn of_sealed_map(map: MapDocument, link: CellLink<'_>) -> Content {
    let candidates = html! { a.button href="#candidates" { (counted(map.candidates.len(), "candidate")) } };
    Content {
        above: html! { (map::outcome(&map)) (on_this_page(&candidates, &map.blast_radius)) },
        below: html! {
            (map::candidates(&map, MAX_CANDIDATES, Some(link)))
            (map::blast_radius(&map.blast_radius, "operation"))
            (map::coverage(&map.coverage))
        },
        matrix: map.matrix,
    }
}

fn of_any_run(ledger: &Ledger, run: &Run) -> Result<Content> {
    let matrix = Matrix::of(ledger, run)?;
    let coverage: Option<Coverage> = history::optional_attachment(ledger, run)?;
    let identity_statuses: Vec<IdentityStatus> = history::records(ledger, run)?;
    let radii = BlastRadius::of_each(&identity_statuses, &matrix, &Name::clone);
    let outcome = html! { a href=(PageUrl::run(&run.run_id)) { (outcome_badge(run, &RunOutcome::of(ledger, run)?)) } };
    let below = html! {
        @if !radii.is_empty() { (map::blast_radius(&radii, "check")) }
        @if let Some(coverage) = &coverage { (map::coverage(coverage)) }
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

fn controls(request: &PageRequest<'_>, picker: &HistoryPicker, run: &Run, identities: &[Name]) -> Result<Markup> {
    let identities = [("", "Anyone")].into_iter().chain(identities.iter().map(|name| (&**name, &**name)));
    let answers = [
        ("", "Any answer"),
        ("served", "Served"),
        ("withheld", "Not served"),
        ("marker", "Another's marker"),
        ("unknown", "Not measured"),
    ];
    Ok(html! {
        form.controls action="/matrix" {
            (picker.url("/matrix").hidden_fields())
            (request.text_field("Request", "filter", "Any part of its name"))
            (request.choice("Where", "identity", identities))
            (request.choice("Got", "show", answers))
            (request.text_field("As it stood", "at", "Now; or 30d, a date, git:COMMIT"))
            button { "Apply" }
            (neighbours(request, picker, run)?)
        }
    })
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
    grid.gravest_first().into_iter().filter(|row| fits_name(&row[0].subject) && row.iter().any(is_wanted)).collect()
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
