//! Veridor tests the authorization of an HTTP API against a declared policy. See docs/architecture.md.

mod api;
mod baseline;
mod capsule;
mod cell;
mod cli;
mod coverage;
mod demo;
mod error;
mod execute;
mod exit;
mod fs;
#[cfg(test)]
mod fuzz;
mod gate;
mod generate;
mod git;
mod history;
mod judge;
mod learn;
mod ledger;
mod llm;
mod map;
mod mutate;
mod observation;
mod output;
mod probe;
mod progress;
mod report;
mod run;
mod runtime;
mod scan;
mod suite;
mod syntax;
mod text;
mod traffic;
mod triage;
mod viewer;

/// A run makes many small allocations, on which the system's allocator spends a sixth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    u8::from(cli::main()).into()
}
