//! Finds and masks known secrets in any text that is shown or stored.

use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use indexmap::IndexSet;
use percent_encoding::utf8_percent_encode;

use super::secret::Secret;
use super::secret_text::secrets_in;
use super::template::Template;
use super::url::COMPONENT_ENCODE_SET;

const MASK: &str = "***";

#[derive(Default)]
pub struct KnownSecrets {
    secrets: Vec<KnownSecret>,
    /// The matcher, built on first use, and for each of its patterns the index of the secret that the pattern spells.
    finder: OnceLock<(AhoCorasick, Vec<usize>)>,
}

pub struct KnownSecret {
    pub value: Secret,
    /// The `${NAME}` reference that stands for the secret, if it has one.
    pub reference: Option<Template>,
}

impl KnownSecrets {
    pub fn add(&mut self, value: Secret, reference: Option<Template>) {
        self.secrets.push(KnownSecret { value, reference });
        self.finder.take();
    }

    pub fn occur_in(&self, text: &str) -> bool {
        !self.secrets.is_empty() && self.finder().0.is_match(text)
    }

    /// Finds the known secrets, and others that the text reveals by name or shape. The ranges are sorted and disjoint.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, Option<&KnownSecret>)> {
        let mut found = self.find_known(text);
        found.extend(secrets_in(text).into_iter().map(|range| (range, None)));
        found.sort_by_key(|(range, _)| range.start);
        found.dedup_by(|(later, _), (earlier, known)| {
            let overlaps = later.start < earlier.end;
            if overlaps && later.end > earlier.end {
                (earlier.end, *known) = (later.end, None);
            }
            overlaps
        });
        found
    }

    /// Masks everything that `find` finds. Use it for text that is shown but never sent.
    pub fn mask(&self, text: &str) -> String {
        masked(text, self.find(text))
    }

    /// Masks only known secrets. Use it for evidence such as a log, where text that only looks secret may matter.
    pub fn mask_known(&self, text: &str) -> String {
        masked(text, self.find_known(text))
    }

    pub fn find_known(&self, text: &str) -> Vec<(Range<usize>, Option<&KnownSecret>)> {
        let (finder, secret_of_pattern) = self.finder();
        finder.find_iter(text).map(|hit| (hit.range(), Some(&self.secrets[secret_of_pattern[hit.pattern()]]))).collect()
    }

    fn finder(&self) -> &(AhoCorasick, Vec<usize>) {
        self.finder.get_or_init(|| {
            let spelt = self.secrets.iter().enumerate().flat_map(|(position, known)| {
                spellings(known.value.expose()).into_iter().map(move |spelling| (spelling, position))
            });
            let (patterns, secret_of_pattern): (Vec<String>, _) = spelt.unzip();
            let mut builder = AhoCorasick::builder();
            let finder = builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest).build(patterns);
            (finder.expect("the file's size limit bounds the automaton"), secret_of_pattern)
        })
    }
}

fn masked(text: &str, secrets: Vec<(Range<usize>, Option<&KnownSecret>)>) -> String {
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, known) in secrets {
        let reference = known.and_then(|known| known.reference.as_ref());
        masked.extend([&text[copied..range.start], reference.map_or(MASK, Template::as_written)]);
        copied = range.end;
    }
    masked + &text[copied..]
}

/// Returns the secret as it is, escaped for a URL, escaped for JSON, and as it appears inside base64.
fn spellings(secret: &str) -> IndexSet<String> {
    let in_json = serde_json::Value::from(secret).to_string();
    let mut spellings = IndexSet::from([
        secret.to_owned(),
        utf8_percent_encode(secret, COMPONENT_ENCODE_SET).to_string(),
        in_json[1..in_json.len() - 1].to_owned(),
    ]);
    // Base64 encodes three bytes at a time, so the secret has three spellings, depending on its offset. The characters
    // at either end also depend on the neighbouring bytes, so they are left out.
    for (before, shared) in [(0, 0), (1, 2), (2, 3)] {
        let shifted = [&[0; 2][..before], secret.as_bytes()].concat();
        for encoded in [STANDARD_NO_PAD.encode(&shifted), URL_SAFE_NO_PAD.encode(&shifted)] {
            spellings.extend(encoded.get(shared..shifted.len() * 4 / 3).map(str::to_owned));
        }
    }
    spellings.retain(|spelling| !spelling.is_empty());
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_in_each_of_its_spellings() {
        const SECRET: &str = "t0ken/with+signs?>>~";
        let mut known = KnownSecrets::default();
        known.add(Secret::new(SECRET.to_owned()), Some(Template::variable("T")));
        assert_eq!(known.mask("a t0ken/with+signs?>>~ b"), "a ${T} b");
        assert_eq!(known.mask("/a/t0ken%2Fwith%2Bsigns%3F%3E%3E~"), "/a/${T}");
        for before in ["", "a", "bo:"] {
            for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
                let masked = known.mask(&engine.encode(format!("{before}{SECRET}!")));
                assert!(masked.contains("${T}") && masked.len() <= 12, "{masked}");
            }
        }
    }

    #[test]
    fn a_known_secret_inside_a_longer_one_leaves_none_of_that() {
        let mut known = KnownSecrets::default();
        known.add(Secret::new("abcdefghijkl".to_owned()), Some(Template::variable("T")));
        assert_eq!(known.mask("?token=abcdefghijkl&a=1"), "?token=${T}&a=1");
        assert_eq!(known.mask("?token=abcdefghijkl-and-more&a=1"), "?token=***&a=1");
    }
}
