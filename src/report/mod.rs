//! The output formats, one to a file. They render results that were read from the ledger, and judge nothing.

mod alerts;
pub mod baseline;
pub mod capsule;
pub mod coverage;
mod csv;
mod curl;
pub mod diff;
pub mod drift;
mod findings;
mod gitlab;
mod header;
pub mod html;
pub mod json;
mod junit;
pub mod map;
pub mod markdown;
pub mod matrix;
pub mod mutation;
pub mod plan;
pub mod rows;
pub mod rule_texts;
mod run_notes;
pub mod sarif;
pub mod summary;
pub mod terminal;
pub mod timeline;
mod unproven;

use std::io::{self, Write};

pub use curl::quoted;
pub use findings::decided;
pub use run_notes::may_be_due_to_overlap;

use crate::history::RunDocument;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum RunFormat {
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML: a case for each probe, and one for the gate
    Junit,
    /// GitLab's SAST report
    GitlabSast,
    /// GitLab's Code Quality report
    #[value(alias = "code-quality")]
    Codequality,
    /// For a job summary
    #[value(alias = "md")]
    Markdown,
    /// One self-contained page
    Html,
    /// The run document
    Json,
    /// A row for each probe
    Csv,
}

impl RunFormat {
    pub fn write(self, out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
        match self {
            Self::Sarif => sarif::run::write(out, document),
            Self::Junit => junit::write(out, document),
            Self::GitlabSast => gitlab::sast(out, document),
            Self::Codequality => gitlab::code_quality(out, document),
            Self::Markdown => markdown::run(out, document),
            Self::Html => html::run_page(out, document),
            Self::Json => json::write(out, document),
            Self::Csv => csv::write(out, document),
        }
    }
}
