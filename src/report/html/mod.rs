//! HTML: a run or a map as one self-contained page, and the parts that the viewer's pages share with it.

pub mod coverage;
pub mod grid;
pub mod map;
pub mod parts;
pub mod run;
pub mod sequences;

use std::io::{self, Write};

use base64::Engine;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::findings::decided;
use crate::history::{Matrix, RunDocument, RunVerdicts};
use crate::map::MapDocument;
use crate::suite::Declaration;
use crate::text::printable_except;
use grid::Grid;
use sequences::Steps;

pub const STYLE: &str = include_str!("style.css");
/// Pages are cut off at these sizes, because a browser grows slow with more.
const MAX_FINDINGS: usize = 1_000;
const MAX_CELLS: usize = 20_000;

pub fn document(title: &str, head: &Markup, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                (head)
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Veridor" }
            }
            body { (body) }
        }
    };
    // HTML escaping leaves bidirectional control characters alone, and those could make one name look like another.
    printable_except(&page.into_string(), &['\n', '\t']).into_owned()
}

pub fn run_page(out: &mut dyn Write, run: &RunDocument) -> io::Result<()> {
    let findings = decided(run);
    let body = html! {
        (run::overview(run))
        @if !findings.is_empty() {
            h2 { "Findings" }
            (run::findings(run, &findings[..findings.len().min(MAX_FINDINGS)], |_| None))
            (parts::left_out(findings.len(), MAX_FINDINGS, "finding"))
        }
        (run::doubts(run))
        @if let Some(of_run) = &run.coverage { (coverage::section(of_run)) }
        h2 { "Every probe" }
        (whole_grid(&run.matrix(), &RunVerdicts::of(run), &run.declaration))
        p.scope { (run.interpretation) }
    };
    standalone(out, &format!("Run {}", run.run_id), &body)
}

pub fn map_page(out: &mut dyn Write, map: &MapDocument, verdicts: &RunVerdicts) -> io::Result<()> {
    let candidates = &map.candidates[..map.candidates.len().min(MAX_FINDINGS)];
    let body = html! {
        (map::overview(map))
        (map::blast_radius(&map.blast_radius, "operation"))
        (map::candidates(map, candidates, &parts::left_out(map.candidates.len(), MAX_FINDINGS, "candidate"), None))
        (coverage::section(&map.coverage))
        h2 { "Matrix" }
        (whole_grid(&map.matrix, verdicts, &map.declaration))
        p.scope { (map.interpretation) }
    };
    standalone(out, &format!("Map {}", map.run_id), &body)
}

fn whole_grid(matrix: &Matrix, verdicts: &RunVerdicts, declaration: &Declaration) -> Markup {
    let grid = Grid { matrix, verdicts, steps: &Steps::of(declaration), link: None };
    let (rows, max_rows) = (grid.gravest_first(), MAX_CELLS / matrix.identities.len().max(1));
    html! {
        (grid.table(&rows[..rows.len().min(max_rows)], None))
        (parts::left_out(rows.len(), max_rows, "row"))
    }
}

fn standalone(out: &mut dyn Write, title: &str, body: &Markup) -> io::Result<()> {
    let digest = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(STYLE));
    let head = html! {
        meta http-equiv="Content-Security-Policy" content={ "default-src 'none'; style-src 'sha256-" (digest) "'" };
        meta name="generator" content="Veridor";
        style { (PreEscaped(STYLE)) }
    };
    let body = html! {
        header.bar { span.brand { (parts::logo()) "Veridor" } }
        main { (body) }
    };
    writeln!(out, "{}", document(title, &head, &body))
}
