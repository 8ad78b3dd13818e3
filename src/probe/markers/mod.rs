//! Finds markers in a stream, however it is cut into chunks, in constant memory.

mod base64;
mod spellings;

use aho_corasick::AhoCorasick;
use reqwest::header::HeaderMap;

use crate::observation::{Channel, Sighting};
use crate::suite::{Secret, Suite};
use crate::text::Name;

pub struct MarkerScanner {
    /// Each marker's name and owner; a marker is referred to by its position here.
    markers: Vec<(Name, Name)>,
    text: AhoCorasick,
    marker_of_text: Vec<usize>,
    base64: AhoCorasick,
    base64_needles: Vec<(usize, base64::Needle)>,
}

impl MarkerScanner {
    pub fn for_suite(suite: &Suite) -> Self {
        let markers = suite.declaration.markers();
        Self::new(markers.map(|(owner, marker)| (marker.name.clone(), owner.clone(), suite.values.fill(&marker.value))))
    }

    fn new(declared: impl Iterator<Item = (Name, Name, Secret)>) -> Self {
        let (mut markers, mut texts, mut marker_of_text, mut base64_needles) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, (name, owner, value)) in declared.enumerate() {
            markers.push((name, owner));
            texts.extend(spellings::of(value.expose()));
            marker_of_text.resize(texts.len(), index);
            base64_needles.extend(base64::needles(value.expose()).into_iter().map(|needle| (index, needle)));
        }
        let bounded = "the limits on markers bound the automaton";
        Self {
            markers,
            text: AhoCorasick::builder().ascii_case_insensitive(true).build(texts).expect(bounded),
            marker_of_text,
            base64: AhoCorasick::new(base64_needles.iter().map(|(_, needle)| &needle.core)).expect(bounded),
            base64_needles,
        }
    }

    pub fn start(&self) -> MarkerScan<'_> {
        MarkerScan {
            scanner: self,
            text: Vec::new(),
            unwrapped: Vec::new(),
            unwrapper: base64::Unwrapper::default(),
            found: Vec::new(),
        }
    }

    pub fn name_of(&self, marker: usize) -> &Name {
        &self.markers[marker].0
    }

    pub fn in_headers(&self, reason_phrase: &[u8], headers: &HeaderMap) -> Vec<usize> {
        if self.markers.is_empty() || (reason_phrase.is_empty() && headers.is_empty()) {
            return Vec::new();
        }
        let mut lines = Vec::with_capacity(512);
        lines.extend_from_slice(reason_phrase);
        for (name, value) in headers {
            for part in [b" | ", name.as_str().as_bytes(), b": ", value.as_bytes()] {
                lines.extend_from_slice(part);
            }
        }
        let mut scan = self.start();
        scan.feed(&lines);
        scan.found
    }

    pub fn sightings(&self, mut found: Vec<usize>, channel: Channel) -> Vec<Sighting> {
        found.sort_unstable();
        found.dedup();
        let sighting = |index: usize| {
            let (marker, owner) = self.markers[index].clone();
            Sighting { marker, owner, channel }
        };
        found.into_iter().map(sighting).collect()
    }
}

pub struct MarkerScan<'s> {
    scanner: &'s MarkerScanner,
    /// The tail of the earlier chunks, long enough to hold any match that the next chunk completes.
    text: Vec<u8>,
    unwrapped: Vec<u8>,
    unwrapper: base64::Unwrapper,
    found: Vec<usize>,
}

impl MarkerScan<'_> {
    pub fn feed(&mut self, chunk: &[u8]) {
        let scanner = self.scanner;
        if scanner.markers.is_empty() {
            return;
        }
        self.text.extend_from_slice(chunk);
        self.unwrapper.append(chunk, &mut self.unwrapped);
        let in_text = scanner.text.find_overlapping_iter(&self.text).map(|hit| scanner.marker_of_text[hit.pattern()]);
        let in_base64 = scanner.base64.find_overlapping_iter(&self.unwrapped).filter_map(|hit| {
            let (marker, needle) = &scanner.base64_needles[hit.pattern()];
            needle.edges_fit(&self.unwrapped, hit.range()).then_some(*marker)
        });
        for marker in in_text.chain(in_base64) {
            if !self.found.contains(&marker) {
                self.found.push(marker);
            }
        }
        keep_last(&mut self.text, scanner.text.max_pattern_len());
        keep_last(&mut self.unwrapped, scanner.base64.max_pattern_len() + base64::EDGE_CHARACTERS);
    }

    pub fn found(&self) -> &[usize] {
        &self.found
    }
}

fn keep_last(window: &mut Vec<u8>, length: usize) {
    window.drain(..window.len().saturating_sub(length));
}

#[cfg(test)]
mod tests;
