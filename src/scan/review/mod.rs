//! Asks a language model to uphold or dismiss each lead. On any other outcome the lead stays unverified.

mod prompt;
mod readable_files;

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::document::{Document, Review, Status};
use super::groups;
use super::record::Recorder;
use crate::error::Result;
use crate::ledger::{Ledger, word_column};
use crate::llm::{Failure, MIN_REPLY_TOKENS, Message, Model, Prompt};
use crate::progress::Progress;
use crate::text::shortened;
use readable_files::ReadableFiles;

const MAX_TURNS: usize = 8;
const MAX_CONSECUTIVE_FAILURES: usize = 3;
/// Only the estimate uses this. The budget reserves a whole token for each byte.
const BYTES_PER_TOKEN: u64 = 3;

pub struct Reviewer<'r> {
    pub model: &'r Model,
    pub root: &'r Path,
    pub budget: Option<u64>,
    /// The ledger from which finished reviews are taken.
    pub resume: Option<&'r Path>,
    pub progress: &'r dyn Progress,
}

pub struct Estimate {
    pub leads: usize,
    /// The tokens used if the model gives each verdict in its first reply.
    pub tokens: u64,
    /// The tokens that the budget must have left for the largest first call.
    pub min_budget: u64,
}

#[derive(Clone)]
struct Verdict {
    status: Status,
    reason: String,
}

enum Unfinished {
    OutOfBudget,
    Failed(String),
}

fn request<'q>(messages: &'q [Message], schema: &'q Value) -> Prompt<'q> {
    Prompt { instructions: prompt::INSTRUCTIONS, messages, schema }
}

pub fn estimate(document: &Document, root: &Path) -> Estimate {
    let (files, schema) = (ReadableFiles::of(root), prompt::schema());
    let reserved: Vec<u64> = document
        .reported_leads()
        .map(|lead| {
            request(&[Message::user(&prompt::describe_lead(lead, document, &files))], &schema).max_input_tokens()
                + MIN_REPLY_TOKENS
        })
        .collect();
    Estimate {
        leads: reserved.len(),
        tokens: reserved.iter().map(|reserved| reserved / BYTES_PER_TOKEN).sum(),
        min_budget: reserved.into_iter().max().unwrap_or(0),
    }
}

impl Reviewer<'_> {
    pub fn review(&self, document: &mut Document, recorder: &mut Recorder) -> Result<Review> {
        let (files, finished) = (ReadableFiles::of(self.root), self.finished()?);
        let mut review = Review { model: self.model.to_string(), tokens: 0, resumed: 0, unfinished: None };
        let mut failures = 0;
        // A budget is best spent on the most telling leads.
        for index in groups::of(&document.leads).into_iter().flat_map(|group| group.members) {
            let lead = &document.leads[index];
            let description = prompt::describe_lead(lead, document, &files);
            let sources: String = lead.path.iter().filter_map(|step| files.text(&step.place.file)).collect();
            let digest = hex::encode(Sha256::digest(
                [self.model.name(), prompt::INSTRUCTIONS, &description, &sources].join("\0"),
            ));
            let verdict = match finished.get(&digest) {
                Some(verdict) => {
                    review.resumed += 1;
                    Ok(verdict.clone())
                }
                None if failures == MAX_CONSECUTIVE_FAILURES => continue,
                None => self.converse(&description, &files, &mut review.tokens).inspect(|_| failures = 0),
            };
            match verdict {
                Ok(Verdict { status, reason }) => {
                    let lead = &mut document.leads[index];
                    (lead.status, lead.reason, lead.review_digest) = (status, Some(reason), Some(digest));
                    recorder.lead(lead, &status.to_string())?;
                }
                Err(Unfinished::OutOfBudget) => {
                    review.unfinished = Some("the next call could pass --budget".to_owned())
                }
                Err(Unfinished::Failed(why)) => {
                    failures += 1;
                    self.progress.notice(&format!("{} did not review {}: {why}", self.model, lead.place));
                    let stop = if failures == MAX_CONSECUTIVE_FAILURES {
                        ", and it stopped after three failures in a row"
                    } else {
                        ""
                    };
                    review.unfinished = Some(format!("{why}{stop}"));
                }
            }
        }
        Ok(review)
    }

    fn finished(&self) -> Result<HashMap<String, Verdict>> {
        let Some(ledger) = self.resume else { return Ok(HashMap::new()) };
        let sql = include_str!("../../../queries/internal/finished_reviews.sql");
        Ok(Ledger::open(ledger)?
            .all(sql, &[], |row| Ok((row.get(0)?, Verdict { status: word_column(row, 1)?, reason: row.get(2)? })))?
            .into_iter()
            .collect())
    }

    fn converse(
        &self,
        description: &str,
        files: &ReadableFiles,
        spent: &mut u64,
    ) -> std::result::Result<Verdict, Unfinished> {
        let (mut messages, mut shown, schema) =
            (vec![Message::user(description)], description.to_owned(), prompt::schema());
        for _ in 0..MAX_TURNS {
            let request = request(&messages, &schema);
            let left = self.budget.map_or(u64::MAX, |budget| budget.saturating_sub(*spent));
            let affordable = left.saturating_sub(request.max_input_tokens());
            if affordable < MIN_REPLY_TOKENS {
                return Err(Unfinished::OutOfBudget);
            }
            let answer = self.model.ask(&request, affordable);
            *spent = spent.saturating_add(answer.tokens);
            let answer = answer.json.map_err(|failure| match failure {
                Failure::CutOff { limit } if limit == affordable => Unfinished::Failed(format!(
                    "its reply was cut off at the {limit} tokens that were left (raise --budget)"
                )),
                failure => Unfinished::Failed(failure.to_string()),
            })?;
            let text = |key: &str| answer[key].as_str().unwrap_or_default().trim();
            let result = match (text("action"), text("status").parse()) {
                ("read_file", _) => files.read(text("path"), answer["line"].as_u64().unwrap_or(1) as usize),
                ("search", _) => files.search(text("text")),
                ("verdict", Ok(status @ (Status::Upheld | Status::Dismissed))) if !text("reason").is_empty() => {
                    return Ok(Verdict { status, reason: without_quotations(text("reason"), &shown) });
                }
                _ => return Err(Unfinished::Failed("its reply is no verdict with a reason".to_owned())),
            };
            shown += &result;
            messages.extend([Message::assistant(&answer.to_string()), Message::user(&result)]);
        }
        Err(Unfinished::Failed(format!("it came to no verdict in {MAX_TURNS} turns")))
    }
}

/// Removes quoted source lines, because the reason is stored in the ledger, which must hold no source.
fn without_quotations(reason: &str, shown: &str) -> String {
    const MIN_QUOTATION_LENGTH: usize = 16;
    let lines = shown
        .lines()
        .filter_map(|line| line.split_once(readable_files::GUTTER))
        .map(|(_, code)| code.trim().trim_end_matches([';', ',']));
    lines
        .filter(|code| code.len() >= MIN_QUOTATION_LENGTH)
        .fold(shortened(reason, 600).into_owned(), |reason, code| reason.replace(code, "[source]"))
}
