//! Resolves an import's specifier to a file, through relative paths, `tsconfig` paths and workspace packages.
//! Dependencies may not be installed, so a resolver that reads `node_modules` would miss the workspace packages.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::fs::{self, MIB};
use crate::scan::files::FileId;

pub const EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mts", "cts", "mjs", "cjs"];
const MAX_EXTENDED_CONFIGS: usize = 8;

#[derive(Clone, Copy)]
pub enum ImportTarget {
    File(FileId),
    Package,
    /// The specifier names a file of the project that does not exist or could not be read.
    Missing,
}

#[derive(Default)]
struct Aliases {
    base: Option<String>,
    /// Each pattern with its replacements, as paths from the root.
    paths: Vec<(String, Vec<String>)>,
}

pub struct Resolver {
    files: HashMap<String, FileId>,
    /// `aliases` and `packages` are keyed by directory. `workspace` maps a package's name to its directory.
    aliases: HashMap<String, Aliases>,
    packages: HashMap<String, Value>,
    workspace: HashMap<String, String>,
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

fn directories_around(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end]).chain([""])
}

fn joined(directory: &str, path: &str) -> String {
    crate::fs::tidy_path(&format!("{directory}/{path}"))
}

/// The text that the pattern's `*` matches, if the pattern fits.
fn wildcard_match<'s>(pattern: &str, specifier: &'s str) -> Option<&'s str> {
    match pattern.split_once('*') {
        Some((before, after)) => specifier.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == specifier).then_some(""),
    }
}

/// Every string inside the value, so that all of an export's conditions are accepted.
fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(entries) => entries.values().flat_map(texts_in).collect(),
        other => Vec::from_iter(other.as_str()),
    }
}

fn read_json(root: &Path, path: &str) -> Value {
    let inside = root.join(path).canonicalize().ok().filter(|real| real.starts_with(root) && real.is_file());
    let mut text = inside.and_then(|real| fs::read_file(&real, MIB).ok()).unwrap_or_default();
    let _ = json_strip_comments::strip(&mut text);
    serde_json::from_str(&text).unwrap_or_default()
}

impl Resolver {
    pub fn new(root: &Path, files: HashMap<String, FileId>, manifests: &[String]) -> Self {
        let (packages, configurations): (Vec<_>, Vec<_>) =
            manifests.iter().partition(|path| path.ends_with("package.json"));
        let packages: Vec<(String, Value)> =
            packages.iter().map(|path| (parent(path).to_owned(), read_json(root, path))).collect();
        let workspace = packages
            .iter()
            .filter_map(|(directory, manifest)| Some((manifest["name"].as_str()?.to_owned(), directory.clone())))
            .collect();
        let mut resolver = Self { files, aliases: HashMap::new(), packages: packages.into_iter().collect(), workspace };
        resolver.aliases = configurations
            .iter()
            .map(|path| (parent(path).to_owned(), resolver.aliases_of(root, path, MAX_EXTENDED_CONFIGS)))
            .collect();
        resolver
    }

    fn aliases_of(&self, root: &Path, path: &str, levels: usize) -> Aliases {
        let (configuration, directory) = (read_json(root, path), parent(path));
        let extended = texts_in(&configuration["extends"]).into_iter().take(levels).filter_map(|written| {
            let path = if written.starts_with('.') {
                joined(directory, written)
            } else {
                self.in_workspace(written).map(|(package, rest)| joined(package, rest))?
            };
            Some(self.aliases_of(root, &if path.ends_with(".json") { path } else { path + ".json" }, levels / 2))
        });
        let mut aliases = extended.fold(Aliases::default(), |earlier, later| {
            if later.paths.is_empty() && later.base.is_none() { earlier } else { later }
        });
        let options = &configuration["compilerOptions"];
        aliases.base = options["baseUrl"].as_str().map(|base| joined(directory, base)).or(aliases.base);
        if let Some(paths) = options["paths"].as_object() {
            let base = aliases.base.as_deref().unwrap_or(directory);
            aliases.paths = paths
                .iter()
                .map(|(pattern, targets)| {
                    (pattern.clone(), texts_in(targets).iter().map(|target| joined(base, target)).collect())
                })
                .collect();
            aliases.paths.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.len()));
        }
        aliases
    }

    pub fn package_around<'s>(&self, path: &'s str) -> &'s str {
        directories_around(path).find(|directory| self.packages.contains_key(*directory)).unwrap_or_default()
    }

    pub fn resolve(&self, from: &str, specifier: &str) -> ImportTarget {
        let is_an_asset = [".json", ".css", ".scss", ".svg", ".png", ".md", ".html"]
            .iter()
            .any(|extension| specifier.ends_with(extension));
        // Prisma's generated client is not committed, and its calls are recognized without it.
        let absent = if is_an_asset || (specifier.contains("prisma") && specifier.contains("generated")) {
            ImportTarget::Package
        } else {
            ImportTarget::Missing
        };
        if specifier.starts_with('.') {
            return self.file(&joined(parent(from), specifier)).map_or(absent, ImportTarget::File);
        }
        let (aliases, package) =
            (directories_around(from).find_map(|directory| self.aliases.get(directory)), self.package_around(from));
        let patterns = aliases.iter().flat_map(|aliases| &aliases.paths);
        let mut aliased = patterns
            .filter_map(|(pattern, targets)| Some((wildcard_match(pattern, specifier)?, targets)))
            .flat_map(|(star, targets)| targets.iter().map(|target| target.replace('*', star)));
        let conventional = specifier.strip_prefix("@/").or(specifier.strip_prefix("~/"));
        let found = (aliased.find_map(|path| self.file(&path)))
            .or_else(|| self.file(&joined(aliases?.base.as_ref()?, specifier)))
            .or_else(|| self.mapped(package, &self.packages.get(package)?["imports"], specifier))
            .or_else(|| self.in_workspace(specifier).and_then(|(package, rest)| self.entry(package, rest)))
            .or_else(|| ["src", ""].iter().find_map(|base| self.file(&joined(&joined(package, base), conventional?))));
        let is_local = conventional.is_some()
            || specifier.starts_with('#')
            || self.in_workspace(specifier).is_some_and(|(package, _)| {
                ["main", "exports"].iter().any(|key| !self.packages[package][key].is_null())
            });
        found.map_or(if is_local { absent } else { ImportTarget::Package }, ImportTarget::File)
    }

    /// Splits a specifier into a workspace package's directory and the rest.
    fn in_workspace<'s>(&self, specifier: &'s str) -> Option<(&str, &'s str)> {
        let ends = specifier.match_indices('/').map(|(end, _)| end).take(2).chain([specifier.len()]);
        ends.into_iter().find_map(|end| Some((self.workspace.get(&specifier[..end])?.as_str(), &specifier[end..])))
    }

    fn entry(&self, package: &str, rest: &str) -> Option<FileId> {
        let manifest = &self.packages[package];
        let mut mains =
            ["exports", "module", "main"].iter().filter(|_| rest.is_empty()).flat_map(|key| texts_in(&manifest[key]));
        (self.mapped(package, &manifest["exports"], &format!(".{rest}")))
            .or_else(|| mains.find_map(|main| self.built_or_source(package, main)))
            .or_else(|| ["", "src"].iter().find_map(|base| self.file(&joined(&joined(package, base), rest))))
    }

    fn mapped(&self, package: &str, map: &Value, specifier: &str) -> Option<FileId> {
        map.as_object()?.iter().find_map(|(pattern, targets)| {
            let star = wildcard_match(pattern, specifier)?;
            texts_in(targets).iter().find_map(|target| self.built_or_source(package, &target.replace('*', star)))
        })
    }

    fn built_or_source(&self, package: &str, target: &str) -> Option<FileId> {
        self.file(&joined(package, target))
            .or_else(|| self.file(&joined(package, &target.replacen("dist/", "src/", 1))))
    }

    /// TypeScript imports a file by its compiled name, so every extension is tried.
    fn file(&self, path: &str) -> Option<FileId> {
        let stem = path
            .rsplit_once('.')
            .filter(|(_, extension)| EXTENSIONS.contains(extension))
            .map_or(path, |(stem, _)| stem);
        let index = joined(path, "index");
        let mut candidates =
            [stem, &index].into_iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
        self.files.get(path).or_else(|| candidates.find_map(|candidate| self.files.get(&candidate))).copied()
    }
}
