//! What `learn` reports: what it made of the recording, and what the reviewer has to decide.

use serde::Serialize;

use super::filter::Counts;
use super::openings::Opening;
use super::operations::Operations;
use crate::exit::Exit;
use crate::text::Name;

#[derive(Serialize)]
pub struct LearnDocument {
    pub schema_version: u32,
    pub interpretation: &'static str,
    pub requests: Counts,
    /// `None` without a description.
    pub operations: Option<Operations>,
    /// Whether `sequences` were added to a suite that had others.
    pub is_an_update: bool,
    /// The path of the suite, or `None` if none was written.
    pub suite: Option<String>,
    pub sequences: Vec<SequenceSummary>,
    /// How many requests one run of the suite sends.
    pub requests_in_a_run: usize,
    pub openings: Vec<Opening>,
    /// Whatever else keeps a run of the suite from passing.
    pub problems: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// The requests that create something which nothing removes.
    pub without_teardown: Vec<String>,
    /// The steps in which others are served a list that shows no marker, so that a leak would go unseen.
    pub unmarked_lists: Vec<Name>,
    /// The writes whose effect no read shows, so that only their answers are judged.
    pub unwatched_writes: Vec<Name>,
    /// The variables that stand for credentials which the configuration wrote out.
    pub variables_to_set: Vec<String>,
    /// How many probes showed that somebody is refused, sees less or changes nothing.
    pub boundaries: usize,
    pub conclusion: String,
    pub exit_code: Exit,
}

#[derive(Serialize)]
pub struct SequenceSummary {
    pub id: String,
    /// The ids of the steps that test something.
    pub steps: Vec<String>,
    pub writes: usize,
}

#[derive(Serialize)]
pub struct LeftOut {
    pub request: String,
    pub reason: String,
}
