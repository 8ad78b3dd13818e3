//! The digest of everything that decides what a build makes. A cached build is reused only under the same digest.

use std::path::Path;

use serde_json::json;

use crate::triage::commit_tree::CommitTree;
use crate::triage::recipe::Project;
use crate::triage::{sha256, untrusted_dir};

/// What a build sees of the system, each with the depth to which it is examined. Reading all of /usr would take
/// seconds, so the databases of the package managers stand for what lies deeper.
const SYSTEM: [(&str, Option<usize>); 8] = [
    ("/usr", Some(3)),
    ("/usr/local", None),
    ("/etc/alternatives", Some(1)),
    ("/var/lib/dpkg/status", Some(0)),
    ("/var/lib/rpm/rpmdb.sqlite", Some(0)),
    ("/var/lib/pacman/local", Some(2)),
    ("/lib/apk/db/installed", Some(0)),
    ("/etc/ld.so.cache", Some(0)),
];

pub fn of(project: &Project, tree: &CommitTree) -> String {
    let Project { recipe, sandbox, .. } = project;
    let system = SYSTEM.iter().map(|(path, depth)| stamp(Path::new(path), *depth));
    let tools: Vec<String> = system.chain(recipe.toolchains.iter().map(|prefix| stamp(prefix, None))).collect();
    let everything = json!([
        env!("CARGO_PKG_VERSION"),
        sandbox.version(),
        tree.commits(),
        recipe.text,
        recipe.fetch_environment,
        tools
    ]);
    sha256::of_bytes(everything.to_string())
}

/// Changes when a file below `root` is added, removed or written, or when `root` is a link that leads elsewhere.
fn stamp(root: &Path, max_depth: Option<usize>) -> String {
    let mut walk = ignore::WalkBuilder::new(root.canonicalize().unwrap_or_else(|_| root.to_owned()));
    // Python writes its caches whenever it runs.
    walk.standard_filters(false).max_depth(max_depth).filter_entry(|entry| entry.file_name() != "__pycache__");
    let files = walk.build().flatten().filter_map(|entry| {
        let file = entry.metadata().ok().filter(|metadata| !metadata.is_dir())?;
        Some(format!("{} {:?}\n", entry.path().display(), untrusted_dir::stamp(&file)))
    });
    let mut files: Vec<String> = files.collect();
    files.sort_unstable();
    sha256::of_bytes(files.concat())
}
