//! The ways a marker can be spelled as text. ASCII letter case is left to the matcher.

use std::collections::BTreeSet;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use percent_encoding::utf8_percent_encode;

use crate::suite::COMPONENT_ENCODE_SET;

/// Returns every spelling to search for. Escaping changes only natural markers, such as `zoë@acme.test`.
pub fn of(marker: &str) -> BTreeSet<Vec<u8>> {
    let forms = [
        marker.to_owned(),
        marker.to_lowercase(),
        marker.to_uppercase(),
        ComposingNormalizerBorrowed::new_nfc().normalize(marker).into_owned(),
        DecomposingNormalizerBorrowed::new_nfd().normalize(marker).into_owned(),
    ];
    let mut spellings = BTreeSet::new();
    for form in forms.map(|form| form.to_ascii_lowercase()) {
        let in_url = utf8_percent_encode(&form, COMPONENT_ENCODE_SET).to_string();
        let escaped = [
            in_json(&form, |_| false),
            in_json(&form, |c| !c.is_ascii()),
            in_json(&form, |c| !c.is_ascii()).replace('/', "\\/"),
            in_json(&form, |c| "<>&".contains(c)),
            in_json(&form, |c| !c.is_ascii() || "<>&'+".contains(c)),
            in_html(&form, "'"),
            in_html(&form, "&#39;"),
            in_html(&form, "&#x27;"),
            in_url.replace("%20", "+"),
            in_url,
        ];
        spellings.extend(escaped.map(String::into_bytes));
        spellings.insert(form.encode_utf16().flat_map(u16::to_le_bytes).collect());
        spellings.insert(form.encode_utf16().flat_map(u16::to_be_bytes).collect());
        spellings.insert(form.into_bytes());
    }
    spellings
}

fn in_json(text: &str, as_code_point: impl Fn(char) -> bool) -> String {
    let spell = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if as_code_point(character) => {
            character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
        }
        _ => character.to_string(),
    };
    text.chars().map(spell).collect()
}

fn in_html(text: &str, apostrophe: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('"', "&quot;").replace('\'', apostrophe)
}
