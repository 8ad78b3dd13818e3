//! Which checks a run sends: those that `--only` picks, and that have their values.

use globset::Glob;

use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::suite::{Check, Declaration, PLACEHOLDER, Selection, Suite};
use crate::text::{Name, counted, listed};

/// Returns the ids of the checks and sequences that the patterns pick, with the ids of their steps. `None` stands for
/// the whole suite.
pub fn select(declaration: &Declaration, patterns: &[String]) -> Result<Option<Vec<Name>>> {
    let whole = Selection::new(declaration, None);
    if whole.cells().next().is_none() {
        return Err(Error::new(
            format!("{} declares no checks, so there is nothing to measure", declaration.file),
            "add `checks`, `resources`, or a sequence with an `assert` step",
        ));
    }
    if patterns.is_empty() {
        return Ok(None);
    }
    let ids: Vec<&Name> =
        whole.checks.iter().map(|check| &check.id).chain(whole.sequences.iter().map(|sequence| &sequence.id)).collect();
    let mut picked = Vec::new();
    for pattern in patterns {
        // Only `*` and `?` are special: the ids of resources are full of braces.
        let literal = pattern.split_inclusive(['*', '?']).map(|piece| {
            let text = piece.trim_end_matches(['*', '?']);
            globset::escape(text).replace('\\', "\\\\") + &piece[text.len()..]
        });
        let glob = Glob::new(&literal.collect::<String>())
            .map_err(|error| Error::new(format!("--only: {error}"), "write an id, or a pattern with * and ?"))?;
        let (matcher, before) = (glob.compile_matcher(), picked.len());
        picked.extend(ids.iter().filter(|id| matcher.is_match(&****id)).map(|id| (*id).clone()));
        if picked.len() == before {
            return Err(Error::new(
                format!("--only {pattern} matches no check or sequence"),
                format!("the ids are {}", listed(&ids)),
            ));
        }
    }
    let selection = Selection::new(declaration, Some(&picked));
    if selection.checks.len() + selection.sequences.len() == ids.len() {
        return Ok(None);
    }
    Ok(Some(subjects(&selection)))
}

/// Removes the checks that have a placeholder in their path. Everyone is refused an object that does not exist, which
/// would pass for a boundary. A generated check is left out, and a reviewed one is an error. The second value is a
/// sentence that names the checks left out.
pub fn without_unfilled(
    suite: &Suite,
    selected: Option<Vec<Name>>,
    require_complete: bool,
    progress: &dyn Progress,
) -> Result<(Option<Vec<Name>>, Option<String>)> {
    const REMEDY: &str =
        "give `matrix.values` the ids of objects that exist, delete those checks, or leave them out with --only";
    let mut selection = Selection::new(&suite.declaration, selected.as_deref());
    let unfilled: Vec<&Check> = selection.checks.extract_if(.., |check| check.is_unfilled(&suite.values)).collect();
    if unfilled.is_empty() {
        return Ok((selected, None));
    }
    let which = format!(
        "{} with {PLACEHOLDER} for a value: {}",
        counted(unfilled.len(), "check"),
        listed(unfilled.iter().map(|check| &check.id))
    );
    if require_complete || selection.cells().next().is_none() || unfilled.iter().any(|check| !check.generated) {
        return Err(Error::new(format!("{} has {which}", suite.declaration.file), REMEDY));
    }
    progress.notice(&format!("leaving out {which}"));
    Ok((Some(subjects(&selection)), Some(format!("it left out {which} ({REMEDY})"))))
}

fn subjects(selection: &Selection<'_>) -> Vec<Name> {
    let sequences = selection.sequences.iter().map(|sequence| &sequence.id);
    sequences.chain(selection.all_checks().map(|check| &check.id)).cloned().collect()
}
