//! Writes drift as text or as rows. It states what was not measured before it lists the changes.

use std::io::{self, Write};
use std::time::Duration;

use serde::Serialize;

use super::rows::{Format, RowWriter, markdown_text};
use super::terminal::{BAD, DOUBTFUL, FAINT, PLAIN, STRONG, Terminal, run_with_commit};
use crate::history::drift::{
    CellCounts, Change, ChangeKind, Drift, DriftGate, Exposure, FailOnDrift, HistorySummary, SCHEMA_VERSION, Window,
};
use crate::ledger::{RowSink, ValueRef};
use crate::observation::Access;
use crate::text::{counted, listed};

pub const SCOPE: &str =
    "A change is an observation, not a finding. Drift cannot see what was always open, or what no run probed.";

pub fn write(out: &mut dyn Write, drift: &Drift, gate: &DriftGate, format: Format) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'d> {
        schema_version: u32,
        interpretation: &'d str,
        #[serde(flatten)]
        drift: &'d Drift,
        gate: &'d DriftGate,
    }

    match format {
        Format::Table => text(&mut Terminal(out), drift, gate),
        Format::Json => {
            super::json::write(out, &Document { schema_version: SCHEMA_VERSION, interpretation: SCOPE, drift, gate })
        }
        Format::Csv | Format::Jsonl => rows(out, drift.gravest_changes_first(), format),
        Format::Markdown => {
            caveats(drift, gate).iter().try_for_each(|line| writeln!(out, "- {}", markdown_text(line)))?;
            writeln!(out)?;
            rows(out, drift.gravest_changes_first(), format)
        }
    }
}

/// Returns the warnings that a list of changes cannot carry.
pub fn caveats(drift: &Drift, gate: &DriftGate) -> Vec<String> {
    let mut lines = gaps_and_windows(drift);
    lines.extend(gate.reason.as_ref().map(|reason| format!("exit {}: {reason}", u8::from(gate.exit_code))));
    lines.push(SCOPE.to_owned());
    lines
}

pub(super) fn gaps_and_windows(drift: &Drift) -> Vec<String> {
    let mut lines = Vec::from_iter(drift.histories.is_empty().then(|| NO_RUN.to_owned()));
    for history in &drift.histories {
        lines.extend(gaps_and_counts(history).map(|line| format!("{}: {line}", history.key)));
    }
    lines.extend(
        drift
            .windows
            .iter()
            .map(|window| format!("exposure window: {}, {}", what_was_exposed(window), when_exposed(window))),
    );
    lines.extend(others(drift));
    lines
}

pub const UNPROVEN_CLOSING: &str = "may still be open, because the newest answer does not prove a refusal";
const NO_RUN: &str = "There is no run in this period, so nothing was compared.";

fn text(terminal: &mut Terminal<'_>, drift: &Drift, gate: &DriftGate) -> io::Result<()> {
    if drift.histories.is_empty() {
        terminal.line(DOUBTFUL, NO_RUN)?;
    }
    // Every history's wider access is written before any history's other changes, which may be many.
    let mut remaining = Vec::new();
    for history in &drift.histories {
        terminal.led_by(STRONG, &history.key, format_args!("({} in the period)", counted(history.runs, "run")))?;
        let (wider, rest): (Vec<&Change>, Vec<&Change>) =
            introduce(terminal, drift, history)?.into_iter().partition(|change| change.kind.is_more_access());
        wider.iter().try_for_each(|shown| change(terminal, shown))?;
        windows(terminal, drift, history)?;
        terminal.gap()?;
        remaining.extend((!rest.is_empty()).then_some((&history.key, rest)));
    }
    for (history, changes) in remaining {
        terminal.led_by(STRONG, history, format_args!("({} without more access)", counted(changes.len(), "change")))?;
        changes.iter().try_for_each(|shown| change(terminal, shown))?;
        terminal.gap()?;
    }
    if let Some(others) = others(drift) {
        terminal.line(PLAIN, others)?;
    }
    match &gate.reason {
        Some(reason) => terminal.outcome(gate.exit_code, reason)?,
        None if gate.fail_on_drift != FailOnDrift::None => {
            terminal.outcome(gate.exit_code, "nothing that --fail-on-drift fails on")?
        }
        None => {}
    }
    terminal.line(FAINT, SCOPE)
}

fn windows(terminal: &mut Terminal<'_>, drift: &Drift, history: &HistorySummary) -> io::Result<()> {
    for window in drift.windows.iter().filter(|window| window.history == history.key) {
        terminal.gap()?;
        terminal.led_by(DOUBTFUL, "exposure window", what_was_exposed(window))?;
        terminal.detail("open", when_exposed(window))?;
    }
    Ok(())
}

/// Writes one run's drift from its baseline. It omits the runs around each change, which are always the same two.
pub(super) fn in_brief(terminal: &mut Terminal<'_>, drift: &Drift, history: &HistorySummary) -> io::Result<()> {
    const MAX_SHOWN: usize = 100;
    let changes = introduce(terminal, drift, history)?;
    let (replanned, moved): (Vec<&Change>, _) = changes.iter().partition(|change| change.kind.is_of_the_plan());
    for change in moved.iter().take(MAX_SHOWN) {
        headline(terminal, change, if change.request_edited { " (the request was edited in between)" } else { "" })?;
    }
    if moved.len() > MAX_SHOWN {
        terminal.line(STRONG, format_args!("and {} more, which the JSON lists", moved.len() - MAX_SHOWN))?;
    }
    for kind in [ChangeKind::Added, ChangeKind::Removed] {
        let cells = replanned.iter().filter(|change| change.kind == kind);
        if cells.clone().next().is_some() {
            terminal.led_by(
                STRONG,
                <&str>::from(kind),
                listed(cells.map(|change| format!("{} as {}", change.subject, change.identity))),
            )?;
        }
    }
    terminal.line(FAINT, SCOPE)
}

/// States what was and was not compared, and returns the history's changes. Those that widen access come first.
fn introduce<'d>(
    terminal: &mut Terminal<'_>,
    drift: &'d Drift,
    history: &HistorySummary,
) -> io::Result<Vec<&'d Change>> {
    if let Some(other) = &history.compared_with {
        terminal.field("against", other)?;
    }
    gaps(history).iter().try_for_each(|gap| terminal.line(DOUBTFUL, gap))?;
    terminal.field("cells", cells(history))?;
    let mut changes = drift.gravest_changes_first();
    changes.retain(|change| change.history == history.key);
    if changes.is_empty() {
        terminal.line(PLAIN, without_changes(history.cells))?;
    }
    Ok(changes)
}

/// The wording never claims that the target is secure.
pub fn without_changes(cells: CellCounts) -> &'static str {
    match cells.compared {
        0 => "Nothing was compared: a cell needs measurements from two runs.",
        _ => "No compared cell ends the period other than it began.",
    }
}

/// Returns the answers before and after, such as `404 refused`. A cell that was added or removed has neither.
pub(super) fn answers(change: &Change) -> [Option<String>; 2] {
    [(change.before_status, change.before_access), (change.after_status, change.after_access)]
        .map(|(status, access)| Some(answer(status, access?)))
}

pub(super) fn answer(status: Option<u16>, access: Access) -> String {
    status.map_or("no answer".to_owned(), |status| format!("{status} {access}"))
}

/// Describes a change, such as `404 refused -> 200 served`, `marker ann` or `field /budget`.
pub fn movement(change: &Change) -> Option<String> {
    let [before, after] = answers(change);
    let of_marker = change.marker.as_ref().map(|marker| format!("marker {marker}"));
    let of_exposure = change.exposure().map(|exposure| exposure.to_string());
    of_marker.or(of_exposure).or(before.zip(after).map(|(before, after)| format!("{before} -> {after}")))
}

fn headline(terminal: &mut Terminal<'_>, change: &Change, remark: &str) -> io::Result<()> {
    let what = movement(change).map(|movement| format!(": {movement}")).unwrap_or_default();
    let style = if change.kind.is_more_access() { BAD } else { STRONG };
    terminal.led_by(
        style,
        <&str>::from(change.kind),
        format_args!("{} as {}{what}{remark}", change.subject, change.identity),
    )
}

fn change(terminal: &mut Terminal<'_>, change: &Change) -> io::Result<()> {
    terminal.gap()?;
    headline(terminal, change, "")?;
    terminal.detail("before", run_with_commit(&change.before_run, change.before_commit.as_deref()))?;
    terminal.detail("after", run_with_commit(&change.after_run, change.after_commit.as_deref()))?;
    if change.request_edited {
        terminal.detail("note", "the request was edited in between")?;
    }
    Ok(())
}

pub(super) fn gaps_and_counts(history: &HistorySummary) -> impl Iterator<Item = String> {
    gaps(history).into_iter().chain([cells(history)])
}

pub fn gaps(history: &HistorySummary) -> Vec<String> {
    let unmeasured = Vec::from_iter(history.blind.iter().filter(|cell| !history.unproven_closings.contains(cell)));
    let exposed = history.first_exposures.iter().map(|first| format!("{} ({})", first.cell, first.exposure));
    let crossing = history.first_sightings.iter().map(|seen| format!("{} (marker {})", seen.cell, seen.marker));
    let gaps = [
        (format!("{} not measured by the newest run", counted(unmeasured.len(), "blind cell")), listed(unmeasured)),
        (UNPROVEN_CLOSING.to_owned(), listed(&history.unproven_closings)),
        ("a finding, with no earlier run that shows it absent".to_owned(), listed(exposed)),
        ("another's marker, with no earlier scan to compare".to_owned(), listed(crossing)),
        ("no earlier measurement at all".to_owned(), listed(&history.identities_without_before)),
        (
            "no longer receives its own marker, so a crossing would go unseen".to_owned(),
            listed(&history.owners_without_marker),
        ),
    ];
    gaps.into_iter().filter(|(_, which)| !which.is_empty()).map(|(what, which)| format!("{what}: {which}")).collect()
}

/// Returns the counts that are shown only above zero, each with its words.
pub fn further_counts(cells: CellCounts) -> impl Iterator<Item = (usize, &'static str)> {
    let further = [
        (cells.not_probed, "not probed in the period"),
        (cells.skipped, "skipped"),
        (cells.newly_skipped, "of those measured before"),
    ];
    further.into_iter().filter(|(count, _)| *count > 0)
}

fn cells(history: &HistorySummary) -> String {
    let cells = history.cells;
    let further: String = further_counts(cells).map(|(count, what)| format!(", {count} {what}")).collect();
    format!(
        "{} compared, {} blind, {} late (first measured inside the period){further}",
        cells.compared, cells.blind, cells.late
    )
}

fn others(drift: &Drift) -> Option<String> {
    let names: Vec<String> = drift.other_histories.iter().map(|key| format!("({key})")).collect();
    (!names.is_empty()).then(|| format!("Not shown; choose with --suite, --env and --branch: {}", listed(names)))
}

fn what_was_exposed(window: &Window) -> String {
    format!("{} as {}: {}", window.subject, window.identity, exposure(window))
}

/// Describes what a window exposed, such as `served, marker ann`.
pub fn exposure(window: &Window) -> String {
    let markers = window.markers.iter().map(|marker| format!("marker {marker}"));
    let exposures = window.fields.iter().cloned().map(Exposure::Field).chain(window.effect.then_some(Exposure::Effect));
    let served = window.reach.then(|| "served".to_owned());
    listed(served.into_iter().chain(markers).chain(exposures.map(|exposure| exposure.to_string())))
}

fn when_exposed(window: &Window) -> String {
    format!(
        "for {}, from {} until {}",
        humantime::format_duration(Duration::from_secs(window.seconds)),
        run_with_commit(&window.opened_run, window.opened_commit.as_deref()),
        run_with_commit(&window.closed_run, window.closed_commit.as_deref()),
    )
}

pub(super) fn rows<'c>(
    out: &mut dyn Write,
    changes: impl IntoIterator<Item = &'c Change>,
    format: Format,
) -> io::Result<()> {
    const COLUMNS: [&str; 19] = [
        "kind",
        "subject",
        "identity",
        "marker",
        "before_status",
        "after_status",
        "before_run",
        "after_run",
        "before_commit",
        "after_commit",
        "request_edited",
        "suite",
        "environment",
        "branch",
        "before_access",
        "after_access",
        "before_at",
        "after_at",
        "field",
    ];
    let mut writer = RowWriter::new(out, format);
    writer.columns(&COLUMNS)?;
    for change in changes {
        let fields = serde_json::to_value(change)?;
        writer.row(&COLUMNS.map(|column| match &fields[column] {
            serde_json::Value::String(text) => ValueRef::from(text.as_str()),
            serde_json::Value::Bool(flag) => ValueRef::Integer((*flag).into()),
            other => other.as_i64().map_or(ValueRef::Null, ValueRef::Integer),
        }))?;
    }
    writer.finish()
}
