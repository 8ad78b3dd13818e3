//! Finds a marker inside base64 without decoding it. At each of three alignments, the marker's bytes determine a run of
//! whole characters, and some bits of the character on either side.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

pub const EDGE_CHARACTERS: usize = 2;

#[derive(PartialEq)]
pub struct Needle {
    pub core: Vec<u8>,
    before: Option<Edge>,
    after: Option<Edge>,
}

/// The bits that a marker determines in a character next to the core. Without them, two markers that differ only in
/// their first or last character would be confused.
#[derive(PartialEq)]
struct Edge {
    mask: u8,
    bits: u8,
}

pub fn needles(marker: &str) -> Vec<Needle> {
    let mut needles = Vec::new();
    for (alignment, engine) in
        (0..3).flat_map(|alignment| [(alignment, &STANDARD_NO_PAD), (alignment, &URL_SAFE_NO_PAD)])
    {
        let encoded = engine.encode([&[0; 2][..alignment], marker.as_bytes()].concat()).into_bytes();
        let (first_bit, end_bit) = (8 * alignment, 8 * (alignment + marker.len()));
        let core = first_bit.div_ceil(6)..end_bit / 6;
        let edge = |index: usize, mask: u8| sextet(encoded[index]).map(|bits| Edge { mask, bits });
        let needle = Needle {
            before: (first_bit % 6 != 0).then(|| edge(core.start - 1, 0x3f >> (first_bit % 6))).flatten(),
            after: (end_bit % 6 != 0).then(|| edge(core.end, 0x3f & !(0x3f >> (end_bit % 6)))).flatten(),
            core: encoded[core].to_vec(),
        };
        if !needles.contains(&needle) {
            needles.push(needle);
        }
    }
    needles
}

impl Needle {
    pub fn edges_fit(&self, text: &[u8], core: Range<usize>) -> bool {
        let fits = |edge: &Option<Edge>, character: Option<&u8>| {
            edge.as_ref().is_none_or(|edge| {
                character.copied().and_then(sextet).is_some_and(|bits| bits & edge.mask == edge.bits)
            })
        };
        fits(&self.before, text[..core.start].last()) && fits(&self.after, text.get(core.end))
    }
}

fn sextet(character: u8) -> Option<u8> {
    Some(match character {
        b'A'..=b'Z' => character - b'A',
        b'a'..=b'z' => character - b'a' + 26,
        b'0'..=b'9' => character - b'0' + 52,
        b'+' | b'-' => 62,
        b'/' | b'_' => 63,
        _ => return None,
    })
}

/// Removes line breaks, raw or JSON-escaped, since many encoders wrap base64 at 60 or 76 characters.
#[derive(Default)]
pub struct Unwrapper {
    after_backslash: bool,
}

impl Unwrapper {
    pub fn append(&mut self, mut chunk: &[u8], unwrapped: &mut Vec<u8>) {
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.after_backslash) && matches!(first, b'n' | b'r') {
                chunk = &chunk[1..];
                continue;
            }
            let Some(stop) = memchr::memchr3(b'\n', b'\r', b'\\', chunk) else {
                return unwrapped.extend_from_slice(chunk);
            };
            unwrapped.extend_from_slice(&chunk[..stop]);
            self.after_backslash = chunk[stop] == b'\\';
            chunk = &chunk[stop + 1..];
        }
    }
}
