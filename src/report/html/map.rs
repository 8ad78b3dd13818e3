//! The sections of a map's page: its outcome, blast radius, candidates and coverage.

use maud::{Markup, html};

use super::grid::CellLink;
use super::parts::{self, Tone, badge, cell_name, notice, worded};
use super::run::liveness_badge;
use crate::exit::Exit;
use crate::history::drift::FailOnDrift;
use crate::map::{BlastRadius, Candidate, MapDocument};
use crate::report::header::ReportHeader;
use crate::report::map::unserved;
use crate::text::{counted, listed};

pub fn overview(map: &MapDocument) -> Markup {
    html! {
        h1 { "Map " span.id { (map.run_id) } }
        (outcome(map))
        (ReportHeader::from(map))
    }
}

pub fn outcome(map: &MapDocument) -> Markup {
    let (gate, counts) = (map.conclusion.gate.for_drift(), &map.summary);
    let (tone, word) = match gate.exit_code {
        Exit::Passed if gate.fail_on_drift == FailOnDrift::None => (Tone::Doubtful.if_any(counts.blind), "Not gated"),
        exit => parts::gate_outcome(exit, 0, counts.blind > 0 || map.partial),
    };
    let headline = notice(
        tone,
        html! {
            strong { (word) } ": " @if let Some(reason) = &gate.reason { (reason) "; " }
            (counts.operations_sent) " of " (counted(counts.operations, "operation")) " sent, "
            (counted(counts.measured, "cell")) " measured and " (counts.blind) " not."
        },
    );
    html! {
        (headline)
        @if !map.unserved.is_empty() {
            details {
                summary { (unserved(map)) }
                (parts::names(&map.unserved, "route"))
            }
        }
    }
}

pub fn blast_radius(radii: &[BlastRadius], noun: &str) -> Markup {
    let scale = radii.iter().map(|radius| radius.measured + radius.unmeasured).max().unwrap_or_default();
    html! {
        section {
            h2 #blast-radius { "Blast radius" }
            (parts::table("Blast radius", &["Identity", "Credentials", "Reaches at least", "With another's marker", "Not measured"], html! {
                @for radius in radii {
                    tr {
                        th scope="row" { (radius.identity) }
                        td { (liveness_badge(radius.liveness)) }
                        td.nowrap {
                            @if let Some(reached) = radius.reached {
                                progress value=(reached) max=(scale) aria-hidden="true" {} " " (counted(reached, noun))
                            } @else { (badge(Tone::Doubtful, "Unknown")) }
                        }
                        td { (radius.with_foreign_markers) }
                        td { @if radius.unmeasured > 0 { (badge(Tone::Doubtful, &radius.unmeasured.to_string())) } @else { "0" } }
                    }
                }
            }))
        }
    }
}

/// `rest` goes below the candidates that are shown, and tells of the others.
pub fn candidates(map: &MapDocument, shown: &[Candidate], rest: &Markup, link: Option<CellLink<'_>>) -> Markup {
    let suppressed =
        map.conclusion.suppressed.iter().map(|each| format!("{} {} by {}", each.count, each.rule, each.reason));
    let suppressed = listed(suppressed);
    html! {
        section {
            h2 #candidates { "Candidates" }
            p.faint {
                (counted(map.candidates.len(), "candidate")) ". Each is a hypothesis, never a finding."
                @if !suppressed.is_empty() { " Explained away: " (suppressed) "." }
            }
            @if !map.candidates.is_empty() {
                (parts::table("Candidates", &["Rule", "Cell", "Why"], html! {
                    @for candidate in shown {
                        @let name = cell_name(&candidate.subject, &candidate.identity);
                        tr {
                            td { (badge(Tone::Doubtful, &worded(candidate.rule))) }
                            td { @if let Some(link) = link { a href=(link(&candidate.subject, &candidate.identity)) { (name) } } @else { (name) } }
                            td { (candidate.message) div.faint { "Wrong if " (candidate.wrong_when) } }
                        }
                    }
                }))
            }
            (rest)
        }
    }
}
