//! The page that shows the drift between two chosen points.

use axum::http::StatusCode;
use maud::{Markup, html};

use super::badges::{change_badge, link_to_run_before, run_link, what_moved};
use super::figures::rounded;
use super::history_picker::HistoryPicker;
use super::layout::{Page, Tab, explained};
use super::page_url::PageUrl;
use super::period_end;
use super::request::PageRequest;
use crate::error::Result;
use crate::history::drift::{self, Change, ChangeKind, Drift, DriftRequest};
use crate::history::{Bound, HistoryKey, RunFilter, TimeSpec};
use crate::ledger::Verb;
use crate::report::drift::{SCOPE, exposure, further_counts, gaps, without_changes};
use crate::report::html::parts::{self, Tone, capitalised, cell_name, count_figure, figure, formatted, notice};
use crate::text::counted;

const DEFAULT_SINCE: &str = "7d";
/// In a period with more runs, only the two ends are compared, unless the URL asks for every run.
const MAX_RUNS_READ: usize = 90;
const RUNS_OFFERED: usize = 100;
const CHANGES_ON_A_PAGE: usize = 100;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let Some(mut picker) = HistoryPicker::of(request)? else { return Ok(request.first_steps()) };
    let compared = period_end::choose(request, &mut picker).and_then(|end| compare(request, &picker, end));
    let offered = picker.filter().find(request.ledger, RUNS_OFFERED, |_| true)?;
    let point = |label: &str, key: &str, default: &str| {
        html! {
            label { (label) input name=(key) value=[request.url.get(key)] placeholder=(default) list="runs" autocomplete="off"; }
        }
    };
    let status = if compared.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    let body = html! {
        (picker.heading("Drift", "/drift"))
        form.controls action="/drift" {
            (picker.choices().same_choices_at("/drift").hidden_fields())
            (point("From", "since", DEFAULT_SINCE))
            (point("To", "until", "Now"))
            datalist #runs {
                @for run in &offered {
                    option value=(run.run_id) { (formatted(&run.started_at, "%-d %b %Y, %H:%M ")) (run.git_commit.as_deref().unwrap_or_default()) }
                }
            }
            button.primary { "Compare" }
            p.faint { "Pick a run, or write 30d, a date, a commit, branch:NAME or a baseline's name." }
        }
        (compared.unwrap_or_else(|error| explained(&error)))
        p.scope { (SCOPE) }
    };
    Ok(Page::new(Tab::Drift, "Drift", body).with_status(status).with_choices(picker.choices()))
}

/// Asks what `veridor drift` asks when its flags name the picker's history.
fn compare(request: &PageRequest<'_>, picker: &HistoryPicker, end: Option<Bound>) -> Result<Markup> {
    let asked = DriftRequest {
        since: TimeSpec::parse(request.url.get("since").unwrap_or(DEFAULT_SINCE)),
        until: end.map(TimeSpec::from),
        among: RunFilter::of(Verb::PROBING).in_history(&picker.chosen.key),
    };
    let max_runs = if request.url.get("every").is_some() { usize::MAX } else { MAX_RUNS_READ };
    let (drift, unread) = drift::drift_within(request.ledger, &asked, max_runs)?;
    let Some(history) = drift.histories.first() else {
        return Ok(notice(Tone::Doubtful, "This history has no run in that period, so nothing was compared."));
    };
    Ok(html! {
        @if let Some(other) = &history.compared_with {
            (notice(Tone::Plain, format!("The earlier measurements are those of {other}.")))
        }
        @if unread > 0 {
            (notice(Tone::Doubtful, html! {
                "Only the two ends of " (counted(history.runs + unread, "run")) " were compared, so what opened and closed between them is not shown. "
                a href=(request.url.clone().with("every", 1)) { "Read every run" }
            }))
        }
        (shown(request, picker, &drift, unread == 0))
    })
}

fn shown(request: &PageRequest<'_>, picker: &HistoryPicker, drift: &Drift, has_windows: bool) -> Markup {
    let changes = drift.gravest_changes_first();
    let opened = changes.iter().filter(|change| change.kind.is_more_access()).count();
    let (on_page, pager) = request.paged(&changes, CHANGES_ON_A_PAGE, "change");
    let cell = |history: &HistoryKey, verb: Option<Verb>, subject: &str, identity: &str| {
        let timeline = PageUrl::timeline(history, verb.unwrap_or(picker.chosen.verb), subject, identity);
        html! { a href=(timeline) { (cell_name(subject, identity)) } }
    };
    // A cell that was removed may have been sent only in the history that this one is compared with.
    let earlier = drift.histories.iter().find_map(|history| history.compared_with.as_ref());
    let changed_cell = |change: &Change| {
        let history = earlier.filter(|_| change.kind == ChangeKind::Removed).unwrap_or(&change.history);
        cell(history, change.verb, &change.subject, &change.identity)
    };
    let (cells, windows) = (drift.cells, &drift.windows);
    let (windows_on_page, windows_pager) = request.paged_by("windows", windows, CHANGES_ON_A_PAGE, "window");
    html! {
        div.figures {
            (count_figure(Tone::Bad, opened, "change", "to more access"))
            (count_figure(Tone::Plain, changes.len() - opened, "other change", ""))
            @if has_windows { (count_figure(Tone::Bad, windows.len(), "exposure window", "")) }
            (count_figure(Tone::Plain, cells.compared, "cell", "compared"))
            (count_figure(Tone::Doubtful, cells.blind, "cell", "blind in the newest run"))
            (count_figure(Tone::Plain, cells.late, "cell", "first measured in the period"))
            @for (count, what) in further_counts(cells) { (figure(Tone::Doubtful, &count.to_string(), what)) }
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
                        td { (changed_cell(change)) }
                        td { (what_moved(change)) }
                        td { (link_to_run_before(change)) }
                        td { (run_link(&change.after_run, &change.after_at, change.after_commit.as_deref())) }
                    }
                }
            })),
        }
        (pager)
        @if has_windows && !windows.is_empty() {
            h2 #windows { "Opened, and closed again" }
            (parts::table("Exposure windows", &["Cell", "What", "For", "Opened", "Closed"], html! {
                @for window in windows_on_page {
                    tr {
                        td { (cell(&window.history, window.verb, &window.subject, &window.identity)) }
                        td { (exposure(window)) }
                        td.nowrap { (rounded(window.seconds)) }
                        td { (run_link(&window.opened_run, &window.opened_at, window.opened_commit.as_deref())) }
                        td { (run_link(&window.closed_run, &window.closed_at, window.closed_commit.as_deref())) }
                    }
                }
            }))
            (windows_pager)
        }
    }
}
