//! Decides whose code a frame of a trace is, and leads a copy of the project's file back to that file.

use std::collections::HashMap;
use std::path::Path;

use super::built_files::{BuiltFiles, is_an_archive, is_installed, path_in_its_package};
use super::bundle::Bundles;
use super::frame::{Frame, Origin};
use super::js_functions::is_javascript;
use super::trace::Place;
use crate::fs::tidy_path;
use crate::triage::attachments::Attachments;
use crate::triage::claim::function;
use crate::triage::sandbox::{JobPaths, Workspace};

const SETTINGS: [&str; 2] = ["package.json", "pyvenv.cfg"];

pub enum Located {
    Project(Frame),
    /// An input, or a file that the steps made.
    Reporter,
    /// The runtime, or a dependency.
    Library,
    /// An installed file that has the path of one of the project's, and other content.
    OtherVersion,
}

pub struct Locator<'l> {
    files: &'l BuiltFiles<'l>,
    bundles: Bundles<'l>,
    inside: &'l JobPaths,
    attachments: &'l Attachments,
}

impl<'l> Locator<'l> {
    pub fn new(files: &'l BuiltFiles<'l>, inside: &'l JobPaths, attachments: &'l Attachments) -> Self {
        Self { files, bundles: Bundles::new(files), inside, attachments }
    }

    pub fn locate(&self, place: &Place) -> Located {
        let Some(path) = self.path_from_the_tree(&place.path) else { return Located::Library };
        let is_an_input =
            Path::new(&path).ancestors().any(|file| self.attachments.get(&file.to_string_lossy()).is_some());
        let Some(text) = self.files.text(&path).filter(|_| !is_an_input) else { return Located::Reporter };
        let originals = if self.files.is_source(&path) { vec![&*path] } else { self.originals(&path, &text) };
        let is_the_projects = |inner: &Path| self.files.sources().any(|source| Path::new(source).ends_with(inner));
        let (file, origin) = match originals[..] {
            [original] => (original, self.files.origins[original]),
            [] if !is_installed(&path) => (&*path, Origin::Build),
            [] if path_in_its_package(&path).is_some_and(is_the_projects) => return Located::OtherVersion,
            [] => return Located::Library,
            [first, ..] => (first.rsplit('/').next().unwrap_or(first), Origin::Ambiguous),
        };
        // A script without an extension is taken as it is, since bundlers do not write those.
        if is_javascript(file) && origin != Origin::Ambiguous {
            return self.bundles.frame(file, place).map_or(Located::Library, Located::Project);
        }
        let enclosing = place.line.map(|line| function::enclosing(&text, line)).unwrap_or_default();
        Located::Project(Frame { origin, enclosing, ..Frame::new(&place.function, Some(file), place.line) })
    }

    /// The frames of those places that are the project's. Most of the others lie in a few files of dependencies.
    pub fn project_frames<'p>(&'p self, places: Vec<&'p Place>) -> impl Iterator<Item = Frame> {
        let mut by_path = HashMap::new();
        let is_in_the_project = move |place: &&'p Place| {
            let look = || self.path_from_the_tree(&place.path).is_some_and(|path| self.is_of_the_project(&path));
            *by_path.entry(&place.path).or_insert_with(look)
        };
        let located = places.into_iter().filter(is_in_the_project).map(|place| self.locate(place));
        located.filter_map(|whose| if let Located::Project(frame) = whose { Some(frame) } else { None })
    }

    /// Whether a step that read this file has loaded something of the project. Interpreters read their settings and
    /// some dependencies for any script.
    pub fn is_of_the_project(&self, path: &str) -> bool {
        let path = source_of_bytecode(path);
        let is_a_copy = |path: &str| {
            self.files.text(path).is_some_and(|text| !text.is_empty() && !self.originals(path, &text).is_empty())
        };
        if is_an_archive(path.as_ref()) {
            return self.attachments.get(&path).is_none();
        }
        !SETTINGS.iter().any(|name| Path::new(&path).ends_with(name))
            && if is_installed(&path) { is_a_copy(&path) } else { self.files.origins.contains_key(&path) }
    }

    fn path_from_the_tree(&self, printed: &str) -> Option<String> {
        let below = |directory: &str| printed.strip_prefix(directory)?.strip_prefix('/');
        let in_work = || Some(format!("../{}", below(&self.inside.work)?));
        let in_scratch = || {
            Some(format!(
                "../../{}/{}",
                Workspace::SCRATCH,
                below(&self.inside.scratch).or_else(|| below(&self.inside.home))?
            ))
        };
        // Python makes every path absolute but that of an archive.
        let in_an_archive = || {
            (!printed.starts_with('/') && Path::new(printed).ancestors().any(is_an_archive)).then(|| printed.to_owned())
        };
        below(&self.inside.tree)
            .map(str::to_owned)
            .or_else(in_work)
            .or_else(in_scratch)
            .or_else(in_an_archive)
            .map(|path| tidy_path(&path))
    }

    /// The files of the project that have this file's name and text, and share the most directories with it. A built
    /// file counts if no committed one does, because a package may install a bundle.
    fn originals(&self, path: &str, text: &str) -> Vec<&'l str> {
        let is_its_original = |other: &&String| {
            shared_names(other, path) > 0
                && *other != path
                && (self.files.is_source(other) || (is_installed(path) && !is_installed(other)))
                && self.files.text(other).is_some_and(|original| without_shebang(&original) == without_shebang(text))
        };
        let mut originals: Vec<&str> = self.files.origins.keys().filter(is_its_original).map(String::as_str).collect();
        let closeness = |other: &str| (self.files.is_source(other), shared_names(other, path));
        let closest = originals.iter().map(|other| closeness(other)).max();
        originals.retain(|other| Some(closeness(other)) == closest);
        originals
    }
}

/// Turns `pkg/__pycache__/core.cpython-311.pyc` into `pkg/core.py`, and leaves other paths as they are.
fn source_of_bytecode(path: &str) -> String {
    match path.rsplit_once("__pycache__/") {
        Some((directory, name)) => format!("{directory}{}.py", name.split('.').next().unwrap_or(name)),
        None => path.to_owned(),
    }
}

/// How many names two paths have in common at their ends.
fn shared_names(one: &str, other: &str) -> usize {
    one.rsplit('/').zip(other.rsplit('/')).take_while(|(one, other)| one == other).count()
}

/// An installer points a script's first line at its own interpreter.
fn without_shebang(text: &str) -> &str {
    text.split_once('\n').filter(|_| text.starts_with("#!")).map_or(text, |(_, rest)| rest)
}
