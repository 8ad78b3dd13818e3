//! Benchmarks, through the release binary: `cargo bench`, or `cargo bench -- NAME` for one. See docs/performance.md.

mod advisories;
mod advisories_table;
mod app_process;
mod described;
mod description;
mod forge;
mod history;
mod http;
mod hurl;
mod jobs;
mod large_body;
mod learn;
mod machine;
mod measure;
mod nginx;
mod noise;
mod noise_table;
mod scan;
mod schedule;
mod shop;
mod throughput;
mod triage;
mod trial;
mod viewer;

const BENCHMARKS: [(&str, fn()); 13] = [
    ("noise", noise_table::main),
    ("history", history::main),
    ("viewer", viewer::main),
    ("throughput", throughput::main),
    ("schedule", schedule::main),
    ("jobs", jobs::main),
    ("large-body", large_body::main),
    ("description", description::main),
    ("learn", learn::main),
    ("advisories", advisories_table::main),
    ("described", described::main),
    ("triage", triage::main),
    ("scan", scan::main),
];

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, benchmark) in
        BENCHMARKS.iter().filter(|(name, _)| named.is_empty() || named.iter().any(|each| each == name))
    {
        println!("\n## {name}\n");
        benchmark();
    }
}
