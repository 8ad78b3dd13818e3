//! Tests that markers are found in every encoding, however the body is split into chunks.

use ::base64::Engine;
use ::base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The first three markers differ only at their ends, where base64 mixes them with neighbouring bytes.
const MARKERS: [&str; 4] = [
    "vdr-Xk7Qm2Ls9Rt4Vb8Nc3Zp6Wf1",
    "vdr-Xk7Qm2Ls9Rt4Vb8Nc3Zp6Wf2",
    "6dr-Xk7Qm2Ls9Rt4Vb8Nc3Zp6Wf1",
    "Zoë?>~ & co/ltd@acme.test",
];

fn scanner() -> MarkerScanner {
    MarkerScanner::new(MARKERS.iter().map(|value| ("name".into(), "owner".into(), Secret::new((*value).to_owned()))))
}

fn found<'c>(scanner: &MarkerScanner, chunks: impl IntoIterator<Item = &'c [u8]>) -> Vec<usize> {
    let mut scan = scanner.start();
    chunks.into_iter().for_each(|chunk| scan.feed(chunk));
    scan.found.sort_unstable();
    scan.found
}

fn wrapped(text: &str, line_break: &str) -> Vec<u8> {
    text.as_bytes().chunks(20).collect::<Vec<_>>().join(line_break.as_bytes())
}

fn disguised(marker: &str, disguise: u8, before: &[u8], after: &[u8]) -> Vec<u8> {
    let embedded = [before, marker.as_bytes(), after].concat();
    match disguise {
        0 => marker.into(),
        1 => marker.to_uppercase().into(),
        2 => marker.to_lowercase().encode_utf16().flat_map(u16::to_le_bytes).collect(),
        3 => marker.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        4 => STANDARD.encode(embedded).into(),
        5 => URL_SAFE_NO_PAD.encode(embedded).into(),
        6 => wrapped(&STANDARD.encode(embedded), "\r\n"),
        _ => wrapped(&STANDARD.encode(embedded), "\\n"),
    }
}

#[test]
fn exactly_the_planted_markers_are_found_however_the_body_is_cut() {
    let noise = || prop::collection::vec(any::<u8>(), 0..40);
    let planting = (0..MARKERS.len(), 0..8u8, noise(), noise(), noise());
    let strategy = (prop::collection::vec(planting, 0..4), prop::collection::vec(1..90usize, 1..8));
    let config = ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let scanner = scanner();
    proptest!(config, |((plantings, cuts) in strategy)| {
        let mut body = Vec::new();
        for (marker, disguise, before, after, between) in &plantings {
            body.extend(disguised(MARKERS[*marker], *disguise, before, after));
            body.push(b' ');
            body.extend(between);
            body.push(b' ');
        }
        let mut planted: Vec<usize> = plantings.iter().map(|planting| planting.0).collect();
        planted.sort_unstable();
        planted.dedup();

        let mut rest = body.as_slice();
        let chunks = cuts.iter().cycle().map_while(|&cut| rest.split_off(..cut.min(rest.len())).filter(|chunk| !chunk.is_empty()));
        prop_assert_eq!(&found(&scanner, chunks), &planted);
        prop_assert_eq!(&found(&scanner, body.chunks(1)), &planted);
        prop_assert_eq!(&found(&scanner, [body.as_slice()]), &planted);
    });
}

#[test]
fn a_natural_marker_is_found_when_escaped() {
    for body in [
        r#"{"name": "Zo\u00eb?>~ & co\/ltd@acme.test"}"#,
        r#"{"name": "Zoë?\u003e~ \u0026 co/ltd@acme.test"}"#,
        "<td>Zoë?&gt;~ &amp; co/ltd@acme.test</td>",
        "/login?user=Zo%C3%AB%3F%3E~+%26+co%2Fltd%40acme.test",
        "Zoe\u{308}?>~ & co/ltd@acme.test",
    ] {
        assert_eq!(found(&scanner(), [body.as_bytes()]), [3], "{body}");
    }
}

#[test]
fn base64_in_another_letter_case_is_other_data() {
    let other_data = STANDARD.encode(MARKERS[0]).to_lowercase();
    assert_eq!(found(&scanner(), [other_data.as_bytes()]), [0; 0]);
}
