//! Finds a bundle's source map, and looks up a position in it.

use std::path::Path;

use base64::Engine;

use crate::fs::tidy_path;

pub struct SourceMap {
    map: oxc_sourcemap::SourceMap<'static>,
    /// The directory from which the map names its sources.
    directory: String,
}

/// The line and the column count from 1.
pub struct Original<'m> {
    /// The paths that the map may mean, likeliest first.
    pub paths: [String; 2],
    /// The text that was compiled, if the map holds it.
    pub text: Option<&'m str>,
    pub line: u32,
    pub column: u32,
}

fn directory_of(path: &str) -> String {
    Path::new(path).parent().unwrap_or(Path::new("")).to_string_lossy().into_owned()
}

/// The address in the comment that ends a generated file.
pub fn address_in(code: &str) -> Option<&str> {
    let last_lines = code.lines().rev().filter(|line| !line.trim().is_empty()).take(3);
    last_lines.filter_map(|line| line.rsplit_once("# sourceMappingURL=")?.1.split_whitespace().next()).next()
}

impl SourceMap {
    /// A bundle without an address may still have a map beside it, which bundlers call a hidden one.
    pub fn of(bundle: &str, code: &str, read: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        let (json, path) = match address_in(code) {
            Some(inline) if inline.starts_with("data:") => (
                base64::engine::general_purpose::STANDARD.decode(inline.split_once(";base64,")?.1).ok()?,
                bundle.into(),
            ),
            address => {
                let beside = |address| tidy_path(&format!("{}/{address}", directory_of(bundle)));
                let path = address.map_or_else(|| format!("{bundle}.map"), beside);
                (read(&path)?, path)
            }
        };
        let map = oxc_sourcemap::SourceMap::from_json_string(std::str::from_utf8(&json).ok()?).ok()?.into_owned();
        Some(Self { map, directory: directory_of(&path) })
    }

    pub fn original(&self, line: u32, column: u32) -> Option<Original<'_>> {
        let table = self.map.generate_lookup_table();
        let token = self.map.lookup_token(&table, line.checked_sub(1)?, column.checked_sub(1)?)?;
        let (id, root) = (token.get_source_id()?, self.map.get_source_root().unwrap_or_default());
        let source = self.map.get_source(id)?;
        // Webpack writes `webpack://NAME/./src/a.js`, and some tools name a source from where they were run.
        let from_the_project = source.split_once("://").and_then(|(_, rest)| Some(rest.split_once('/')?.1));
        Some(Original {
            paths: [format!("{}/{root}/{source}", self.directory), from_the_project.unwrap_or(source).to_owned()]
                .map(|path| tidy_path(&path)),
            text: self.map.get_source_content(id),
            line: token.get_src_line().saturating_add(1),
            column: token.get_src_col().saturating_add(1),
        })
    }
}
