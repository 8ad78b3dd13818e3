//! Reads and parses the JavaScript and TypeScript files of a directory.

mod cycles;
mod lower;
mod prisma_schema;
mod resolve;
pub mod syntax;

use std::collections::HashMap;
use std::path::Path;

use oxc_allocator::Allocator;

pub use resolve::{EXTENSIONS, ImportTarget};

use crate::scan::files::{FileId, Site, SkippedFile, not_walked, relative, text_of, walk};
use crate::text::Name;
use prisma_schema::PrismaSchema;
use resolve::Resolver;
use syntax::Module;

const PRISMA_EXTENSION: &str = ".prisma";
const MANIFESTS: [&str; 3] = ["package.json", "tsconfig.json", "jsconfig.json"];

pub struct File {
    /// The path from the scanned directory, with forward slashes.
    pub path: String,
    pub module: Module,
}

pub struct Sources {
    pub files: Vec<File>,
    pub skipped: Vec<SkippedFile>,
    /// Symbolic links are reported but not followed. A target inside the directory is read under its own path.
    pub links: Vec<String>,
    pub prisma_schema: PrismaSchema,
    resolver: Resolver,
}

fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(stem, extension)| {
        EXTENSIONS.contains(&extension) && !stem.ends_with(".d") && !stem.ends_with(".min")
    })
}

/// Whether reading the sources may open this file. A `tsconfig.json` can extend a JSON file of any name.
pub fn may_be_read(path: &str) -> bool {
    is_code(path) || path.ends_with(PRISMA_EXTENSION) || path.ends_with(".json")
}

impl Sources {
    pub fn read(root: &Path) -> Self {
        let (mut files, mut skipped, mut links, mut manifests) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut allocator, mut prisma_schema) = (Allocator::default(), PrismaSchema::default());
        for entry in walk(root) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    skipped.push(not_walked(root, &error));
                    continue;
                }
            };
            let path = relative(root, entry.path());
            let is_a_file = entry.file_type().is_some_and(|kind| kind.is_file());
            if entry.path_is_symlink() {
                links.extend((is_code(&path) || !entry.path().is_file()).then_some(path));
            } else if is_a_file && is_code(&path) {
                allocator.reset();
                match text_of(entry.path(), &path).and_then(|text| lower::lower(&path, &text, &allocator)) {
                    Ok(module) => files.push(File { path, module }),
                    Err(why) => skipped.push(why),
                }
            } else if is_a_file && path.ends_with(PRISMA_EXTENSION) {
                match text_of(entry.path(), &path) {
                    Ok(text) => prisma_schema.add(&text),
                    Err(why) => skipped.push(why),
                }
            } else if is_a_file && MANIFESTS.iter().any(|name| entry.file_name() == *name) {
                manifests.push(path);
            }
        }
        let ids: HashMap<String, FileId> = files.iter().enumerate().map(|(id, file)| (file.path.clone(), id)).collect();
        Self { resolver: Resolver::new(root, ids, &manifests), files, skipped, links, prisma_schema }
    }

    pub fn resolve(&self, from: FileId, specifier: &str) -> ImportTarget {
        self.resolver.resolve(&self.files[from].path, specifier)
    }

    /// The directory of the nearest package.json.
    pub fn package_of<'s>(&'s self, path: &'s str) -> &'s str {
        self.resolver.package_around(path)
    }

    pub fn brands(&self) -> impl Iterator<Item = (Name, Site)> {
        self.files.iter().enumerate().flat_map(|(file, source)| {
            source.module.brands.iter().map(move |(name, line)| (name.clone(), Site { file, line: *line }))
        })
    }
}
