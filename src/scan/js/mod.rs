//! Traces the endpoints of JavaScript and TypeScript source.
//!
//! `source` parses the files, and `interpreter` runs them on the abstract values of `value`. `frameworks` teaches the
//! interpreter where the endpoints are, and `stores` teaches it to recognize queries.

mod frameworks;
mod interpreter;
mod known_names;
mod source;
mod stores;
mod value;

use std::path::Path;

pub use source::{EXTENSIONS, may_be_read};

use super::analysis::Analysis;
use super::files::{MAX_FILE_BYTES, SkippedFile, SourceFile};
use crate::error::{Error, Result};
use interpreter::{Interpreter, MAX_STEPS};
use source::{File, Sources};

/// The parser recurses once for each level of nesting, and a file can have as many levels as bytes. Only the part of
/// the stack that is used takes memory.
const STACK_BYTES: usize = 2_047 * MAX_FILE_BYTES as usize;

pub fn analyze(root: &Path, guard_names: &[String]) -> Result<Analysis> {
    std::thread::scope(|scope| {
        let reader = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || read_and_trace(root, guard_names));
        let reader = reader.map_err(|error| {
            Error::new(
                format!("cannot reserve the parser's stack: {error}"),
                "lift the limit on address space (`ulimit -v`)",
            )
        })?;
        Ok(reader.join().expect("a panic ends the process"))
    })
}

fn read_and_trace(root: &Path, guard_names: &[String]) -> Analysis {
    let sources = Sources::read(root);
    let mut interpreter = Interpreter::new(&sources, guard_names);
    let endpoints = interpreter.endpoints();
    let source_file = |file: &File| SourceFile {
        path: file.path.clone(),
        package: sources.package_of(&file.path).to_owned(),
        ignores: file.module.ignores.clone(),
    };
    let analysis = Analysis {
        files: sources.files.iter().map(source_file).collect(),
        endpoints,
        conventions: std::mem::take(&mut interpreter.conventions),
        skipped_files: skipped_files(&interpreter),
        notes: notes(&interpreter),
        uses_superjson: interpreter.registry.uses_superjson,
    };
    // The interpreter's values hold reference cycles, and the process is about to end, so freeing them wastes time.
    std::mem::forget(interpreter);
    analysis
}

fn skipped_files(interpreter: &Interpreter<'_>) -> Vec<SkippedFile> {
    let Sources { files, skipped, .. } = interpreter.sources;
    let too_long = format!("loading it takes more than the limit of {MAX_STEPS} steps");
    let unfinished = interpreter.unfinished_files.iter().map(|file| SkippedFile::whole(&files[*file].path, &too_long));
    skipped.iter().cloned().chain(unfinished).collect()
}

fn notes(interpreter: &Interpreter<'_>) -> Vec<String> {
    let sources = interpreter.sources;
    let unused =
        interpreter.guards.unused_names().map(|name| format!("no endpoint calls `{name}`, which --guard names"));
    let stray = sources.files.iter().flat_map(|file| {
        file.module.stray_guards.iter().map(|line| {
            format!(
                "the veridor-guard above {}:{line} is on no function: name a package's guard with --guard",
                file.path
            )
        })
    });
    let links = sources.links.iter().map(|link| format!("the link {link} was not followed"));
    let cycles = sources
        .import_cycles()
        .into_iter()
        .map(|[from, to]| format!("an import cycle closes where {from} imports {to}"));
    unused.chain(stray).chain(links).chain(cycles).collect()
}
