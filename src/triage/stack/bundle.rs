//! Leads a frame in generated JavaScript back to its source: by a source map, or else by the function's name and code.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::built_files::{BuiltFiles, is_installed};
use super::frame::{Frame, Origin};
use super::js_functions::{Definition, Functions, is_javascript, unnumbered};
use super::source_map::{self, SourceMap};
use super::trace::Place;

const MIN_MINIFIED_LINE: usize = 1_000;
const HEADER_LINES: usize = 20;
const GENERATED_HEADERS: [&str; 4] = ["do not edit", "@generated", "auto-generated", "is generated"];
const GENERATED_PATHS: [&str; 8] = ["/dist/", "/build/", "/out/", "bundle.", ".min.", ".umd.", ".esm.", ".cjs.js"];

pub struct Bundles<'b> {
    files: &'b BuiltFiles<'b>,
    parsed: RefCell<HashMap<String, Rc<Parsed>>>,
    /// The committed JavaScript that no tool made, with its text.
    by_hand: OnceCell<Vec<(&'b str, String)>>,
}

struct Parsed {
    functions: Functions,
    map: OnceCell<Option<SourceMap>>,
}

/// Whether a committed file is probably the output of a build.
fn looks_generated(path: &str, code: &str) -> bool {
    let header = code.lines().take(HEADER_LINES).collect::<String>().to_lowercase();
    GENERATED_PATHS.iter().any(|part| format!("/{path}").contains(part))
        || GENERATED_HEADERS.iter().any(|words| header.contains(words))
        || code.lines().any(|line| line.len() >= MIN_MINIFIED_LINE)
        || source_map::address_in(code).is_some()
}

impl<'b> Bundles<'b> {
    pub fn new(files: &'b BuiltFiles<'b>) -> Self {
        Self { files, parsed: RefCell::default(), by_hand: OnceCell::new() }
    }

    /// The frame for a place in the JavaScript file `file`, or `None` if the code there is a bundled dependency's.
    pub fn frame(&self, file: &str, place: &Place) -> Option<Frame> {
        let (parsed, is_fresh) = (self.parsed(file), !self.files.is_source(file));
        let (line, column) = (place.line.unwrap_or(1), place.column.unwrap_or(1));
        let around = parsed.functions.around(line, column);
        let as_printed =
            |origin| Frame { origin, enclosing: names(&around), ..Frame::new(&place.function, Some(file), place.line) };
        let map = parsed.map.get_or_init(|| SourceMap::of(file, &parsed.functions.text, |path| self.files.read(path)));
        if !is_fresh && map.is_none() && !looks_generated(file, &parsed.functions.text) {
            let twins = around.first().map(|own| self.sources_of(&parsed.functions, own, line)).unwrap_or_default();
            let twins = twins.into_iter().map(|(path, _)| path.to_owned()).filter(|path| path != file).collect();
            return Some(Frame { twins, ..as_printed(Origin::Commit) });
        }
        let original = map.as_ref().and_then(|map| map.original(line, column));
        if original.as_ref().is_some_and(|original| is_installed(&original.paths[0])) {
            return None;
        }
        let by_map = original.and_then(|original| {
            let source = original.paths.iter().find(|path| *path != file && self.files.is_source(path))?;
            let functions = &self.parsed(source).functions;
            // A bundle that was committed and not rebuilt may be older than its source.
            let is_current = |text: &str| text.split_whitespace().eq(functions.text.split_whitespace());
            (is_fresh || original.text.is_some_and(is_current)).then(|| {
                let enclosing = names(&functions.around(original.line, original.column));
                let function = enclosing.first().map_or("<anonymous>", String::as_str);
                Frame { enclosing: enclosing.clone(), ..Frame::new(function, Some(source), Some(original.line)) }
            })
        });
        let by_name = || {
            let mut fitting = self.sources_of(&parsed.functions, around.first().filter(|_| is_fresh)?, line);
            if fitting.len() > 1 {
                fitting.retain(|(path, _)| Path::new(path).file_stem() == Path::new(file).file_stem());
            }
            let (source, line) = fitting.pop().filter(|_| fitting.is_empty())?;
            let plain = around.iter().map(|definition| unnumbered(&definition.name).to_owned());
            Some(Frame {
                enclosing: names(&around).into_iter().chain(plain).collect(),
                ..Frame::new(&place.function, Some(source), line)
            })
        };
        let in_source = by_map.or_else(by_name).map(|frame| Frame { built_file: Some(file.to_owned()), ..frame });
        Some(in_source.unwrap_or_else(|| as_printed(Origin::Bundle)))
    }

    /// The source files that a bundle's function may come from, each with the line that the bundle's `line` has there.
    fn sources_of(&self, bundle: &Functions, built: &Definition, line: u32) -> Vec<(&'b str, Option<u32>)> {
        let code = bundle.text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
        let in_source = |path: &'b str| {
            let functions = &self.parsed(path).functions;
            Some((path, functions.line_with(functions.sources_of(bundle, built).first()?, code)))
        };
        self.written_by_hand()
            .iter()
            .filter(|(_, text)| text.contains(unnumbered(&built.name)))
            .filter_map(|(path, _)| in_source(path))
            .collect()
    }

    fn written_by_hand(&self) -> &[(&'b str, String)] {
        self.by_hand.get_or_init(|| {
            let scripts = self.files.sources().filter(|path| is_javascript(path));
            let texts = scripts.filter_map(|path| Some((path, self.files.text(path)?)));
            texts.filter(|(path, text)| !looks_generated(path, text)).collect()
        })
    }

    fn parsed(&self, file: &str) -> Rc<Parsed> {
        let parse = || {
            let functions = Functions::parse(file, self.files.text(file).unwrap_or_default());
            Rc::new(Parsed { functions, map: OnceCell::new() })
        };
        self.parsed.borrow_mut().entry(file.to_owned()).or_insert_with(parse).clone()
    }
}

fn names(definitions: &[&Definition]) -> Vec<String> {
    definitions.iter().map(|definition| definition.name.clone()).collect()
}
