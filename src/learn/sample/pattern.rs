//! Tests a text against a schema's `pattern`, and makes short texts that match one.

use regex::RegexBuilder;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_LENGTH: usize = 4096;
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// A pattern that cannot be compiled, such as one with a look-ahead, is left for the target to judge.
pub fn matches(pattern: &str, text: &str) -> bool {
    let least = ParserBuilder::new().build().parse(pattern).ok().and_then(|it| it.properties().minimum_len());
    let compiled = || RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build();
    pattern.is_empty() || (least <= Some(text.len()) && compiled().ok().is_none_or(|it| it.is_match(text)))
}

/// Returns texts of growing length, since the schema may also ask for a least one.
pub fn samples(pattern: &str) -> Vec<String> {
    let Ok(parsed) = ParserBuilder::new().build().parse(pattern) else { return Vec::new() };
    let of_repeats = |repeats| {
        let mut text = String::new();
        write(&parsed, repeats, &mut text, &mut { MAX_LENGTH }).map(|()| text)
    };
    [1, 0, 3, 8, 20, 64].into_iter().filter_map(of_repeats).collect()
}

fn write(pattern: &Hir, repeats: u32, text: &mut String, steps_left: &mut usize) -> Option<()> {
    *steps_left = steps_left.checked_sub(1)?;
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |wanted: &char| class.iter().any(|range| (range.start()..=range.end()).contains(wanted));
            text.push(['a', 'A', '1'].into_iter().find(has).or(class.iter().last().map(|it| it.start()))?)
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Capture(group) => write(&group.sub, repeats, text, steps_left)?,
        HirKind::Alternation(choices) => write(choices.first()?, repeats, text, steps_left)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| write(part, repeats, text, steps_left))?,
        HirKind::Repetition(it) => (0..repeats.clamp(it.min, it.max.unwrap_or(u32::MAX)))
            .try_for_each(|_| write(&it.sub, repeats, text, steps_left))?,
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::{matches, samples};

    #[test]
    fn a_sample_matches_its_pattern() {
        for pattern in [r"^[A-Z]{3}-\d{4,6}$", r"^(on|off)(,\w+)*$", r"^\+[1-9][0-9]+$", r"[^a-z]\.x"] {
            assert!(matches(pattern, &samples(pattern)[0]), "{pattern}");
            assert!(!matches(pattern, "sample"), "{pattern}");
        }
        assert!(samples("((a{1000}){1000}){1000}").is_empty());
    }
}
