//! The table on a run's page that sums up the cells of each sequence.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use maud::{Markup, html};

use super::page_url::PageUrl;
use super::request::PageRequest;
use crate::history::{CellState, RunDocument, RunVerdicts};
use crate::report::html::grid::{Grid, class, meaning};
use crate::report::html::parts;
use crate::report::html::sequences::Steps;

const SEQUENCES_ON_A_PAGE: usize = 50;

#[derive(Default)]
struct Tally {
    steps: usize,
    cells: BTreeMap<CellState, usize>,
}

/// `matrix` is the address of the run's matrix. The sequence with the gravest cell comes first.
pub fn section(request: &PageRequest<'_>, document: &RunDocument, matrix: &PageUrl) -> Markup {
    let steps = &Steps::of(&document.declaration);
    let grid = Grid { matrix: &document.matrix(), verdicts: &RunVerdicts::of(document), steps, link: None };
    let mut tallies: IndexMap<&str, Tally> = IndexMap::new();
    for row in grid.gravest_first() {
        let Some(id) = steps.sequence_id(&row[0].subject) else { continue };
        let tally = tallies.entry(id).or_default();
        tally.steps += 1;
        row.iter().for_each(|cell| *tally.cells.entry(grid.cell_state(cell)).or_default() += 1);
    }
    let tallies = Vec::from_iter(tallies);
    let (on_page, pager) = request.paged_by("sequences", &tallies, SEQUENCES_ON_A_PAGE, "sequence");
    html! {
        @if !tallies.is_empty() {
            h2 #sequences { "Sequences" }
            (parts::table("Sequences", &["Sequence", "Steps", "Cells"], html! {
                @for (id, tally) in on_page {
                    tr {
                        th scope="row" { a.subject href=(matrix.clone().with("sequence", id)) { (id) } }
                        td { (tally.steps) }
                        td.tally {
                            @for (&state, count) in &tally.cells {
                                span.chip.(class(state)) { i {} b { (count) } " " (meaning(state).to_lowercase()) } " "
                            }
                        }
                    }
                }
            }))
            (pager)
        }
    }
}
