//! Finds the references in an env file that its library would silently replace with nothing.

use std::path::Path;

use crate::error::{Error, Result};

/// `variables` is what the library read from `text`. The error names only the line, since a value may be a secret.
pub fn reject_unset_references(text: &str, variables: &[(String, String)], path: &Path) -> Result<()> {
    // The library looks in the environment, and then in the lines above.
    let value_of = |dollar: &Dollar<'_>| {
        let name = dollar.name?;
        let above = variables.iter().take(dollar.variables_above).rfind(|(known, _)| known == name);
        std::env::var(name).ok().or(above.map(|(_, value)| value.clone()))
    };
    match dollars_in(text).iter().find(|dollar| value_of(dollar).is_none_or(|value| value.trim().is_empty())) {
        Some(unset) => Err(Error::new(
            format!("{}:{}: this value refers to a variable that is unset or empty", path.display(), unset.line + 1),
            "set that variable in the environment or higher up in this file, or put the value in single quotes",
        )),
        None => Ok(()),
    }
}

/// A `$` that the library would replace, along with what follows it.
struct Dollar<'t> {
    line: usize,
    variables_above: usize,
    /// The name between its braces. Without braces it may be a part of a password, such as `pa$word`.
    name: Option<&'t str>,
}

/// Finds each `$` that is neither escaped, in single quotes nor in a comment.
fn dollars_in(text: &str) -> Vec<Dollar<'_>> {
    let (mut dollars, mut line, mut values, mut quote) = (Vec::new(), 0, 0, None);
    let (mut is_in_a_value, mut is_in_a_comment, mut is_escaped, mut follows_a_space) = (false, false, false, false);
    for (at, character) in text.char_indices() {
        line += usize::from(character == '\n');
        let may_start_a_comment = std::mem::take(&mut follows_a_space) || !is_in_a_value;
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\n' if quote.is_none() => (is_in_a_value, is_in_a_comment) = (false, false),
            _ if quote == Some(character) => quote = None,
            _ if is_in_a_comment || quote == Some('\'') => {}
            '#' if may_start_a_comment => is_in_a_comment = true,
            '=' if !is_in_a_value => (is_in_a_value, values) = (true, values + 1),
            _ if !is_in_a_value => {}
            '\\' => is_escaped = true,
            '\'' | '"' if quote.is_none() => quote = Some(character),
            ' ' | '\t' => follows_a_space = quote.is_none(),
            '$' => {
                let name = text[at..].strip_prefix("${").and_then(|rest| Some(rest.split_once('}')?.0));
                dollars.push(Dollar { line, variables_above: values - 1, name });
            }
            _ => {}
        }
    }
    dollars
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_that_would_be_dropped_is_named_by_its_line() {
        for (text, place) in [
            ("B=1\nA=\"${B} \\${NOPE}\"", None),
            ("# A=${NOPE}\nA='one\nB=${NOPE}' # ${NOPE}", None),
            ("B=1\nA=abc${NOPE}def", Some(".env:2")),
            ("A=\"one\n #${NOPE}\"", Some(".env:2")),
            ("A='x'pa$word", Some(".env:1")),
            ("A=${B}x\nB=1", Some(".env:1")),
            ("B=\nA=${B}x", Some(".env:2")),
            ("B=1\nA=${B:-2}", Some(".env:2")),
        ] {
            let variables = Vec::from_iter(dotenvy::from_read_iter(text.as_bytes()).map(|it| it.unwrap()));
            let error = reject_unset_references(text, &variables, Path::new(".env")).err();
            assert_eq!(error.as_ref().and_then(|error| error.cause.split(": ").next()), place, "{text}");
        }
    }
}
