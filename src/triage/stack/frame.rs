//! A frame of a stack within the project, and whether it is the place that a report names.

use std::path::Path;

use serde::Serialize;

use crate::text::shortened;
use crate::triage::claim::{Component, Fit, function};

/// These functions are in every stack, so they say nothing about a fault unless they are the top frame.
const ENTRY_POINTS: [&str; 3] = ["main", "<module>", "<anonymous>"];

/// Where a file comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Commit,
    /// The build made or rewrote the file.
    Build,
    /// The file is generated JavaScript whose source was not found. Its functions may have been renamed.
    Bundle,
    /// Only the end of the path is known, and several files fit it.
    Ambiguous,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Frame {
    pub function: String,
    /// The file is unknown if the build has no debug information.
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    pub origin: Origin,
    /// The bundle in which the code ran, if `file` is its source.
    #[serde(skip)]
    pub built_file: Option<String>,
    /// The other source files that have a function of the same name and code.
    #[serde(skip)]
    pub twins: Vec<String>,
    /// The functions and classes that enclose the frame's line. They are known for Python and JavaScript.
    #[serde(skip)]
    pub enclosing: Vec<String>,
}

impl Frame {
    pub fn new(function: &str, file: Option<&str>, line: Option<u32>) -> Self {
        Self { function: shortened(function, 300).into_owned(), file: file.map(str::to_owned), line, ..Self::default() }
    }

    pub fn component(&self) -> Component {
        Component { file: self.file.clone(), function: function::parts(&self.function) }
    }

    pub fn is_an_entry_point(&self) -> bool {
        let name = function::parts(&self.function).pop().unwrap_or_default();
        // A named function is among those that enclose its own lines, and an anonymous one is not.
        ENTRY_POINTS.contains(&&*name) && self.enclosing.len() <= usize::from(name != "<anonymous>")
    }

    pub fn is_in(&self, claimed: &Component) -> Fit {
        let of_file = match (&claimed.file, &self.file) {
            (None, _) => Fit::Yes,
            (Some(_), None) if claimed.function.is_empty() => Fit::Maybe,
            // The frame names no file, but the function was already found in the claimed file.
            (Some(_), None) => Fit::Yes,
            (Some(claimed), Some(own)) => self.file_fits(Path::new(claimed), Path::new(own)),
        };
        let may_be_renamed = if self.origin == Origin::Bundle { Fit::Maybe } else { Fit::No };
        of_file.min(self.function_fits(&claimed.function).max(may_be_renamed))
    }

    fn file_fits(&self, claimed: &Path, own: &Path) -> Fit {
        match self.origin {
            Origin::Commit if self.built_file.as_ref().is_some_and(|built| Path::new(built).starts_with(claimed)) => {
                Fit::Yes
            }
            // A committed bundle may look like any other source, so the same code there may be the claimed one.
            Origin::Commit if self.twins.iter().any(|twin| Path::new(twin) == claimed) => Fit::Maybe,
            Origin::Commit => own.starts_with(claimed).into(),
            Origin::Build | Origin::Bundle if own.starts_with(claimed) => Fit::Yes,
            Origin::Build if own.file_stem() == claimed.file_stem() => Fit::Yes,
            Origin::Build | Origin::Bundle => Fit::Maybe,
            Origin::Ambiguous => Fit::Maybe.min((claimed.ends_with(own) || claimed.extension().is_none()).into()),
        }
    }

    fn function_fits(&self, claimed: &[String]) -> Fit {
        let Some((name, qualifiers)) = claimed.split_last() else { return Fit::Yes };
        let own = function::parts(&self.function);
        let has = |name: &String| own.contains(name) || self.enclosing.contains(name);
        let knows_its_class = own.len() > 1 || self.enclosing.len() > 1;
        (has(name) && (!knows_its_class || qualifiers.last().is_none_or(has))).into()
    }
}

impl std::fmt::Display for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shortened(&self.function, 120))?;
        self.file.iter().try_for_each(|file| write!(f, " at {file}"))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}
