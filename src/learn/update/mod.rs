//! `learn --update`: finds what a suite lacks, and adds that to its file without touching its other lines.

mod existing;
mod text;

pub use existing::Existing;
