//! The variables that a suite can read: the environment's, and those of `--env-file`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::fs::{self, MIB};

/// There is no `Debug`, since the values hold credentials.
#[derive(Default)]
pub struct Variables {
    pub files: Vec<PathBuf>,
    from_files: HashMap<String, String>,
}

impl Variables {
    /// A later file wins over an earlier one.
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let mut from_files = HashMap::new();
        for path in files {
            let text = fs::read_file(path, MIB)?;
            let variables = parse(&text, path)?;
            crate::syntax::reject_unset_references(&text, &variables, path)?;
            from_files.extend(variables);
        }
        Ok(Self { files: files.to_vec(), from_files })
    }

    /// The environment wins over the files. A blank value counts as unset, since CI passes a missing secret that way.
    pub fn get(&self, name: &str) -> Option<String> {
        let values = [std::env::var(name).ok(), self.from_files.get(name).cloned()];
        values.into_iter().flatten().find(|value| !value.trim().is_empty())
    }
}

/// The library's errors quote the line, which may hold a secret, so only its number is shown.
fn parse(text: &str, path: &Path) -> Result<Vec<(String, String)>> {
    let at = |line: Option<usize>| {
        format!("{}{}", path.display(), line.map(|it| format!(":{}", it + 1)).unwrap_or_default())
    };
    if let Some(line) = text.lines().position(has_a_bare_dollar) {
        return Err(Error::new(
            format!("{}: this value has a `$`, which some tools send as it is and others replace", at(Some(line))),
            "put the value in single quotes, or write a reference as ${NAME}",
        ));
    }
    dotenvy::from_read_iter(text.as_bytes()).collect::<std::result::Result<_, _>>().map_err(|error| {
        let quoted = if let dotenvy::Error::LineParse(quoted, _) = &error { quoted.lines().next() } else { None };
        let line = quoted.and_then(|quoted| text.lines().position(|line| line.trim_end().ends_with(quoted.trim())));
        Error::new(
            format!("{}: this line is not NAME=VALUE", at(line)),
            "put single quotes around a value that has a space, a backslash or a quote",
        )
    })
}

/// The library would take the rest of a password such as `pa$word` for an unset variable, and drop it.
fn has_a_bare_dollar(line: &str) -> bool {
    let value = line.split_once('=').filter(|(name, _)| !name.contains('#')).map_or("", |(_, value)| value.trim());
    let value = if value.starts_with('"') { value } else { value.split(" #").next().unwrap_or_default() };
    !value.starts_with('\'') && value.replace("\\$", "").replace("${", "").contains('$')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::testing::table;

    #[test]
    fn a_value_is_read_as_written_or_its_line_is_named_without_being_shown() {
        let rows = [
            ["export A=x+y/z== # a $5 note", "x+y/z=="],
            ["# A=$B\nA = 'pa$word #1'", "pa$word #1"],
            ["B=1\nA=\"${B} \\$2\"", "1 $2"],
            ["B=1\nA=pa$word", ".env:2: this value has a `$`"],
            ["A=\"pa$word\"", ".env:1: this value has a `$`"],
            ["B=1\n\nA=two words", ".env:3: this line is not NAME=VALUE"],
            ["B=1\nA: secret", ".env:2: this line is not NAME=VALUE"],
            ["B=1\nA='unclosed\nC=2\n", ".env:2: this line is not NAME=VALUE"],
        ];
        table(&rows, |[text, _]| match parse(text, Path::new(".env")) {
            Ok(mut variables) => variables.pop().unwrap().1,
            Err(error) => error.cause.split(',').next().unwrap().to_owned(),
        });
    }
}
