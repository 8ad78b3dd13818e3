//! Veridor tests the authorization of an HTTP API against a declared policy. See docs/architecture.md.

mod api;
mod capsule;
mod cli;
mod demo;
mod error;
mod execute;
mod exit;
#[cfg(test)]
mod fuzz;
mod generate;
mod history;
mod judge;
mod ledger;
mod llm;
mod map;
mod mutate;
mod observation;
mod private_file;
mod probe;
mod report;
mod run;
mod runtime;
mod scan;
mod suite;
mod syntax;
mod text;
mod triage;
mod viewer;

/// A run makes many small allocations, on which the system's allocator spends a sixth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    u8::from(cli::main()).into()
}
