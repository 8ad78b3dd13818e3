//! The page that shows the drift between two chosen points.

use axum::http::StatusCode;
use maud::{Markup, html};

use super::badges::{change_badge, link_to_run_before, run_link, what_moved};
use super::history_picker::HistoryPicker;
use super::layout::{Page, Tab, explained};
use super::request::PageRequest;
use crate::error::Result;
use crate::history::drift::{self, Before, Drift};
use crate::history::{Run, RunFilter, TimeSpec};
use crate::report::drift::{SCOPE, exposure, gaps, without_changes};
use crate::report::html::parts::{self, Tone, capitalised, cell_name, figure, formatted, notice};
use crate::text::counted;

const DEFAULT_SINCE: &str = "7d";
/// In a period with more runs, only the two ends are compared, unless the URL asks for every run.
const MAX_RUNS_READ: usize = 90;
const RUNS_OFFERED: usize = 100;
const CHANGES_ON_A_PAGE: usize = 100;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let Some(picker) = &HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    let offered = picker.filter().find(request.ledger, RUNS_OFFERED, |_| true)?;
    let point = |label: &str, key: &str, default: &str| {
        html! {
            label { (label) input name=(key) value=[request.url.get(key)] placeholder=(default) list="runs" autocomplete="off"; }
        }
    };
    let compared = compare(request, picker);
    let status = if compared.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    let body = html! {
        (picker.heading("Drift", "/drift"))
        form.controls action="/drift" {
            (picker.url("/drift").hidden_fields())
            (point("From", "since", DEFAULT_SINCE))
            (point("To", "until", "Now"))
            datalist #runs {
                @for run in &offered {
                    option value=(run.run_id) { (formatted(&run.started_at, "%-d %b %Y, %H:%M ")) (run.git_commit.as_deref().unwrap_or_default()) }
                }
            }
            button.primary { "Compare" }
            p.faint { "Pick a run, or write 30d, a date, git:COMMIT or a baseline's name." }
        }
        (compared.unwrap_or_else(|error| explained(&error)))
        p.scope { (SCOPE) }
    };
    Ok(Page::new(Tab::Drift, "Drift", body).with_status(status))
}

fn compare(request: &PageRequest<'_>, picker: &HistoryPicker) -> Result<Markup> {
    let (ledger, scope) = (request.ledger, picker.filter());
    // A branch or a commit that this history lacks may be another's, as when a pull request is compared with main.
    let of_suite = RunFilter { branch: None, environment: None, ..scope.clone() };
    let since = TimeSpec::parse(request.url.get("since").unwrap_or(DEFAULT_SINCE));
    let start = since.as_start(ledger, &scope).or_else(|_| since.as_start(ledger, &of_suite))?;
    let end = request.url.get("until").map(|until| TimeSpec::parse(until).as_end(ledger, &scope)).transpose()?;
    let until = end.map_or(scope.until.clone(), |end| end.point);
    let mut runs =
        RunFilter { after: start.point.clone(), until, ..scope.clone() }.find(ledger, usize::MAX, |_| true)?;
    runs.reverse();
    let (Some(first), Some(last)) = (runs.first().cloned(), runs.last().cloned()) else {
        return Ok(notice(Tone::Doubtful, "This history has no run in that period, so nothing was compared."));
    };
    if runs.len() <= MAX_RUNS_READ || request.url.get("every").is_some() {
        let before_from = start.run.map_or(picker.chosen.key.clone(), |run| run.history);
        return Ok(shown(request, picker, &drift::through(ledger, runs, before_from, start.point)?, true));
    }
    let earlier = start.run.or(RunFilter { until: start.point, ..scope }.newest(ledger, Run::is_whole_and_finished)?);
    Ok(html! {
        (notice(Tone::Doubtful, html! {
            "Only the two ends of " (counted(runs.len(), "run")) " were compared, so what opened and closed between them is not shown. "
            a href=(request.url.clone().with("every", 1)) { "Read every run" }
        }))
        (shown(request, picker, &drift::against(ledger, last, Before::Run(earlier.unwrap_or(first)))?, false))
    })
}

fn shown(request: &PageRequest<'_>, picker: &HistoryPicker, drift: &Drift, has_windows: bool) -> Markup {
    let changes = drift.gravest_changes_first();
    let opened = changes.iter().filter(|change| change.kind.is_more_access()).count();
    let (on_page, pager) = request.paged(&changes, CHANGES_ON_A_PAGE, "change");
    let cell = |subject: &str, identity: &str| html! { a href=(picker.timeline(subject, identity)) { (cell_name(subject, identity)) } };
    let (cells, windows) = (drift.cells, &drift.windows);
    html! {
        div.figures {
            (figure(Tone::Bad.if_any(opened), &opened.to_string(), "changes to more access"))
            (figure(Tone::Plain, &(changes.len() - opened).to_string(), "other changes"))
            @if has_windows { (figure(Tone::Bad.if_any(windows.len()), &windows.len().to_string(), "exposure windows")) }
            (figure(Tone::Plain, &cells.compared.to_string(), "cells compared"))
            (figure(Tone::Doubtful.if_any(cells.blind), &cells.blind.to_string(), "blind in the newest run"))
            (figure(Tone::Plain, &cells.late.to_string(), "first measured in the period"))
        }
        @for gap in drift.histories.iter().flat_map(gaps) { (notice(Tone::Doubtful, capitalised(gap))) }
        h2 { "Changes" }
        @match (changes.len(), cells.compared) {
            (0, 0) => (notice(Tone::Doubtful, without_changes(cells))),
            (0, _) => (notice(Tone::Plain, without_changes(cells))),
            _ => (parts::table("Changes", &["Change", "Cell", "What", "Before", "After"], html! {
                @for change in on_page {
                    tr {
                        td { (change_badge(change.kind)) }
                        td { (cell(&change.subject, &change.identity)) }
                        td { (what_moved(change)) }
                        td { (link_to_run_before(change)) }
                        td { (run_link(&change.after_run, &change.after_at, change.after_commit.as_deref())) }
                    }
                }
            })),
        }
        (pager)
        @if !windows.is_empty() {
            h2 { "Opened, and closed again" }
            (parts::table("Exposure windows", &["Cell", "What", "For", "Opened", "Closed"], html! {
                @for window in windows.iter().take(CHANGES_ON_A_PAGE) {
                    tr {
                        td { (cell(&window.subject, &window.identity)) }
                        td { (exposure(window)) }
                        td.nowrap { (rounded(window.seconds)) }
                        td { (run_link(&window.opened_run, &window.opened_at, window.opened_commit.as_deref())) }
                        td { (run_link(&window.closed_run, &window.closed_at, window.closed_commit.as_deref())) }
                    }
                }
            }))
            (parts::left_out(windows.len(), CHANGES_ON_A_PAGE, "window"))
        }
    }
}

fn rounded(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, "second"));
    counted(((seconds + length / 2) / length) as usize, unit)
}
