//! Writes a map, or its dry run, for a person at a terminal or reading a CI log.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::rows::Format;
use super::terminal::{DOUBTFUL, FAINT, PLAIN, STRONG, Terminal};
use super::{coverage, drift, matrix};
use crate::history::drift::FailOnDrift;
use crate::judge::Liveness;
use crate::ledger::{Route, Skip};
use crate::map::{BlastRadius, MapDocument, PlanCost};
use crate::suite::{Declaration, Request};
use crate::text::{counted, listed};

const MAX_ROWS_SHOWN: usize = 200;
const MAX_CANDIDATES_SHOWN: usize = 30;

pub fn write(out: &mut dyn Write, map: &MapDocument) -> io::Result<()> {
    let (terminal, summary) = (&mut Terminal(out), &map.summary);
    let mut sent = map.matrix.rows().filter(|row| !row[0].is_skipped());
    // A gated map leaves out the grid, because its reader wants to see what changed.
    if summary.operations_sent > 0 && map.conclusion.gate.fail_on_drift == FailOnDrift::None {
        matrix::grid(terminal.0, &map.matrix, sent.by_ref().take(MAX_ROWS_SHOWN), Format::Table)?;
        match sent.count() {
            0 => terminal.line(FAINT, matrix::LEGEND)?,
            more => terminal
                .line(FAINT, format_args!("and {more} more, which `veridor matrix` shows. {}", matrix::LEGEND))?,
        }
        terminal.gap()?;
    }
    terminal.led_by(
        STRONG,
        format_args!(
            "map {}: {} of {} sent",
            map.run_id,
            summary.operations_sent,
            counted(summary.operations, "operation")
        ),
        format_args!("({} measured, {} not)", counted(summary.measured, "cell"), summary.blind),
    )?;
    terminal.target(&map.into(), "only some operations")?;
    skipped(terminal, &map.routes)?;
    if !map.unserved.is_empty() {
        terminal.field("unserved", format_args!("{}: {}", unserved(map), listed(&map.unserved)))?;
    }
    map.blast_radius.iter().try_for_each(|radius| terminal.field("reach", reach(radius)))?;
    if map.declaration.all_checks().next().is_some() {
        terminal.field("coverage", coverage::headline(&map.coverage))?;
    }
    candidates(terminal, map)?;
    if let Some((found, history)) =
        map.conclusion.drift.as_ref().and_then(|found| Some((found, found.histories.first()?)))
    {
        terminal.gap()?;
        terminal.line(STRONG, format_args!("drift: {} since the baseline", counted(found.changes.len(), "change")))?;
        drift::in_brief(terminal, found, history)?;
    }
    terminal.gap()?;
    let gate = map.conclusion.gate.for_drift();
    match &gate.reason {
        Some(reason) => terminal.outcome(gate.exit_code, reason)?,
        None if gate.fail_on_drift != FailOnDrift::None => terminal.outcome(gate.exit_code, passed(map))?,
        None => terminal.led_by(
            STRONG,
            "MAPPED (exit 0):",
            "nothing was gated; --baseline with --fail-on-drift does that",
        )?,
    }
    terminal.line(FAINT, map.interpretation)
}

fn passed(map: &MapDocument) -> String {
    let (cells, changes) =
        map.conclusion.drift.as_ref().map(|drift| (drift.cells, drift.changes.len())).unwrap_or_default();
    let caveats = [
        (changes, "change", "tolerated"),
        (cells.blind, "cell", "not measured"),
        (cells.late, "cell", "not measured in the baseline"),
        (cells.newly_skipped, "cell", "no longer sent"),
        (map.matrix.partly_scanned(), "answer", "only partly scanned"),
    ];
    let caveats = caveats.into_iter().filter(|(count, ..)| *count > 0);
    caveats.fold("nothing that --fail-on-drift fails on".to_owned(), |text, (count, noun, what)| {
        format!("{text}; {} {what}", counted(count, noun))
    })
}

pub fn plan(
    out: &mut dyn Write,
    declaration: &Declaration,
    routes: &[Route],
    cost: &PlanCost,
    rate: f64,
) -> io::Result<()> {
    let terminal = &mut Terminal(out);
    let sent = routes.iter().filter(|route| route.skipped.is_none());
    for route in sent.clone() {
        let Request { method, path, origin, headers, .. } = &route.request;
        let at = origin.as_ref().map(|origin| format!(" at {origin}")).unwrap_or_default();
        let with = if headers.is_empty() { String::new() } else { format!(" with {}", listed(headers.keys())) };
        terminal.line(PLAIN, format_args!("{method} {}{at}{with}", path.as_written()))?;
    }
    terminal.gap()?;
    terminal.led_by(
        STRONG,
        format_args!(
            "dry run: {}, about {} at {rate} a second",
            counted(cost.requests, "request"),
            humantime::format_duration(cost.duration)
        ),
        format_args!(
            "({} as each of {}, with logins and proofs of life)",
            counted(sent.count(), "route"),
            listed(declaration.identities.keys())
        ),
    )?;
    skipped(terminal, routes)?;
    terminal.line(FAINT, "Nothing was sent. Retries would add to this.")
}

fn skipped(terminal: &mut Terminal<'_>, routes: &[Route]) -> io::Result<()> {
    let skips = || routes.iter().filter_map(|route| Some((route, route.skipped.as_ref()?)));
    let mut lacking: IndexMap<&String, usize> = IndexMap::new();
    let mut without_value = 0;
    for (_, skip) in skips() {
        if let Skip::NoValue { parameters } = skip {
            without_value += 1;
            parameters.iter().for_each(|name| *lacking.entry(name).or_default() += 1);
        }
    }
    lacking.sort_by(|_, a, _, b| b.cmp(a));
    let lacking = listed(lacking.iter().map(|(name, count)| format!("{name} ({count})")));
    let because = |wanted: Skip| skips().filter(move |(_, skip)| **skip == wanted).map(|(route, _)| &route.subject);
    let without_origin = || skips().filter(|(_, skip)| matches!(skip, Skip::NoOrigin { .. })).map(|it| &it.0.subject);
    for (count, why) in [
        (without_origin().count(), format!("whose server is not in target.origins: {}", listed(without_origin()))),
        (without_value, format!("for lack of a value in matrix.values: {lacking}")),
        (because(Skip::Write).count(), "with another method than GET or HEAD".to_owned()),
        (because(Skip::Ignored).count(), "as ignored".to_owned()),
        (
            because(Skip::UnsafePath).count(),
            format!("whose path cannot be sent as it is: {}", listed(because(Skip::UnsafePath))),
        ),
    ] {
        if count > 0 {
            terminal.field("skipped", format_args!("{} {why}", counted(count, "route")))?;
        }
    }
    Ok(())
}

pub(super) fn unserved(map: &MapDocument) -> String {
    format!("{} on which nobody was served, so no boundary shows", counted(map.unserved.len(), "route"))
}

pub(super) fn reach(radius: &BlastRadius) -> String {
    let reached = match radius.reached {
        Some(reached) => format!("at least {}", counted(reached, "operation")),
        None if radius.liveness == Liveness::Dead => "unknown, because it is dead".to_owned(),
        None => "unknown".to_owned(),
    };
    let further = [(radius.unmeasured, "not measured"), (radius.with_foreign_markers, "with another's marker")];
    let further: String =
        further.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("; {count} {what}")).collect();
    format!("{}: {reached}{further}", radius.identity)
}

fn candidates(terminal: &mut Terminal<'_>, map: &MapDocument) -> io::Result<()> {
    let suppressed = &map.conclusion.suppressed;
    let explained = listed(suppressed.iter().map(|each| format!("{} {} by {}", each.count, each.rule, each.reason)));
    terminal.gap()?;
    match suppressed.len() {
        0 => terminal.line(STRONG, counted(map.candidates.len(), "candidate"))?,
        _ => terminal.led_by(
            STRONG,
            counted(map.candidates.len(), "candidate"),
            format_args!("(explained away: {explained})"),
        )?,
    }
    let shown = &map.candidates[..map.candidates.len().min(MAX_CANDIDATES_SHOWN)];
    for of_one_rule in shown.chunk_by(|a, b| a.rule == b.rule) {
        terminal.led_by(DOUBTFUL, of_one_rule[0].rule, format_args!("(wrong if {})", of_one_rule[0].wrong_when))?;
        for candidate in of_one_rule {
            terminal.line(
                PLAIN,
                format_args!("  {} as {}: {}", candidate.subject, candidate.identity, candidate.message),
            )?;
        }
    }
    match map.candidates.len() - shown.len() {
        0 => Ok(()),
        more => terminal.line(PLAIN, format_args!("and {more} more, which --json and --promote write")),
    }
}
