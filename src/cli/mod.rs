//! One file per command: arguments in, text and an exit code out.

mod args;
mod baseline;
mod bundle;
mod capsule;
mod completions;
#[cfg(test)]
mod contract;
mod coverage;
mod demo;
mod diff;
mod doctor;
mod drift;
mod earlier_results;
mod help;
mod init;
mod learn;
mod ledger;
mod log;
mod map;
mod matrix;
mod mutate;
mod plan;
mod preflight;
mod query;
mod recipe;
mod report;
mod run;
mod scan;
mod serve;
mod sql;
mod terminal;
mod timeline;
mod triage;
mod verify;

use std::io::Write;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::Result;
use crate::exit::Exit;
use crate::triage::sandbox;

/// Tests the authorization of your HTTP API, and remembers when a boundary moved
#[derive(Parser)]
#[command(name = "veridor", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// In the order of `--help`, where `help::GROUPS` puts headings between them.
#[derive(Subcommand)]
enum Command {
    /// Send each check as each identity; fail if an answer differs
    Run(Box<run::Arguments>),
    /// Show which boundaries moved, and in which commit
    Drift(drift::Arguments),
    /// Query the history with read-only SQL
    Sql(sql::Arguments),

    /// Learn a suite on a built-in API, and run it green and then red
    Demo(demo::Arguments),
    /// Write a starter configuration, with or without an API description
    Init(init::Arguments),
    /// Write a whole suite from a description, your tests or a browser
    Learn(Box<learn::Arguments>),
    /// Print a random marker to plant in one identity's data
    #[command(after_help = "Example:\n  export ANN_MARKER=$(veridor new-marker)")]
    NewMarker,
    /// Show what a suite expands to; needs no credentials
    Plan(plan::Arguments),
    /// Print the JSON Schema of the configuration, for editors
    #[command(after_help = "Example:\n  veridor schema > veridor.schema.json")]
    Schema,
    /// Print a completion script for your shell
    Completions(completions::Arguments),

    /// Send each described operation as each identity
    Map(Box<map::Arguments>),
    /// Find endpoints and missing guards in JavaScript or TypeScript
    Scan(Box<scan::Arguments>),
    /// Count the described operations that are covered, or require all
    Coverage(coverage::Arguments),
    /// Test the suite itself: would it notice a regression?
    Mutate(Box<mutate::Arguments>),

    /// Browse the history in a read-only viewer on 127.0.0.1
    Serve(serve::Arguments),
    /// List runs, newest first
    Log(log::Arguments),
    /// Show who got what in a run or map
    Matrix(matrix::Arguments),
    /// Compare the findings, access and declaration of two runs
    Diff(diff::Arguments),
    /// Show each change of one boundary, with its run and commit
    Timeline(timeline::Arguments),
    /// Run a named report over history, or list them
    Query(query::Arguments),

    /// Name a reviewed run, and export it to commit
    #[command(subcommand)]
    Baseline(baseline::Command),
    /// Verify, export and import runs
    #[command(subcommand)]
    Ledger(ledger::Command),
    /// Render a past run as SARIF, JUnit, Markdown and more
    Report(report::Arguments),
    /// Write one finding as a file that someone else can run
    Capsule(capsule::Arguments),
    /// Run a capsule: CONFIRMED, NOT_REPRODUCED or INCONCLUSIVE
    #[command(after_help = "Example:\n  veridor verify proof.json --base-url http://127.0.0.1:3000")]
    Verify(Box<verify::Arguments>),

    /// Build the claimed version, and run a report in a sandbox
    Triage(Box<triage::Arguments>),
    /// As a reporter, run your steps and write the report's block
    Preflight(Box<preflight::Arguments>),
    /// Write the recipe by which triage builds your project
    #[command(subcommand)]
    Recipe(recipe::Command),
    /// Check the evidence that triage kept
    #[command(subcommand)]
    Bundle(bundle::Command),
    /// Try the sandbox for real, and check the recipe
    Doctor(doctor::Arguments),

    #[command(name = crate::demo::api_tests::COMMAND, hide = true)]
    DemoTests,
    #[command(name = sandbox::SUPERVISOR, hide = true)]
    Supervise,
    #[command(name = crate::triage::doctor::CONNECT, hide = true)]
    Connect { port: u16 },
}

pub fn main() -> Exit {
    std::panic::set_hook(Box::new(|panic| {
        // The panic's message could quote a secret, so only its place is shown.
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        terminal::notice(&format!("internal error at {place}; this is a bug, please report it"));
        std::process::exit(u8::from(Exit::Bug).into());
    }));
    let earlier_results = earlier_results::EarlierResults::named_by(std::env::args_os().skip(1).collect());
    let cli = interface().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = cli.unwrap_or_else(|error| {
        if error.use_stderr() {
            earlier_results.remove();
            let _ = write!(terminal::stderr(), "{}", error.render().ansi());
            std::process::exit(error.exit_code());
        }
        error.exit()
    });
    dispatch(cli.command).unwrap_or_else(|error| {
        terminal::error(&error);
        earlier_results.remove();
        Exit::Error
    })
}

fn interface() -> clap::Command {
    help::arranged(Cli::command())
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Run(arguments) => run::main(&arguments),
        Command::Mutate(arguments) => mutate::main(&arguments),
        Command::Report(arguments) => report::main(&arguments),
        Command::Capsule(arguments) => capsule::main(&arguments),
        Command::Verify(arguments) => verify::main(*arguments),
        Command::Drift(arguments) => drift::main(arguments),
        Command::Sql(arguments) => sql::main(&arguments),
        Command::Serve(arguments) => serve::main(&arguments),
        Command::Query(arguments) => query::main(&arguments),
        Command::Diff(arguments) => diff::main(&arguments),
        Command::Timeline(arguments) => timeline::main(&arguments),
        Command::Init(arguments) => init::main(&arguments),
        Command::Learn(arguments) => learn::main(&arguments),
        Command::Map(arguments) => map::main(&arguments),
        Command::Coverage(arguments) => coverage::main(&arguments),
        Command::Matrix(arguments) => matrix::main(&arguments),
        Command::Baseline(command) => baseline::main(command),
        Command::Plan(arguments) => plan::main(&arguments),
        Command::Schema => {
            terminal::print(|out| crate::report::json::write(out, &crate::suite::schema())).map(|()| Exit::Passed)
        }
        Command::Completions(arguments) => completions::main(&arguments, &interface()),
        Command::Log(arguments) => log::main(arguments),
        Command::Ledger(command) => ledger::main(&command),
        Command::NewMarker => {
            terminal::print(|out| writeln!(out, "{}", crate::suite::new_marker())).map(|()| Exit::Passed)
        }
        Command::Demo(arguments) => demo::main(arguments),
        Command::DemoTests => crate::demo::api_tests::run().map(|()| Exit::Passed),
        Command::Scan(arguments) => scan::main(&arguments),
        Command::Triage(arguments) => triage::main(&arguments),
        Command::Preflight(arguments) => preflight::main(&arguments),
        Command::Recipe(command) => recipe::main(command),
        Command::Bundle(command) => bundle::main(command),
        Command::Doctor(arguments) => doctor::main(&arguments),
        Command::Supervise => sandbox::supervise().map(|()| Exit::Passed),
        Command::Connect { port } => Ok(crate::triage::doctor::connect(port)),
    }
}
