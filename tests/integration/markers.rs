//! Wherever and however the owner's marker reaches an outsider, it is a leak.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::json;

use crate::support::invoices::*;
use crate::support::{BOB_MARKER, BODY_TEXT, MARKER, Reply};

const LEAK_AS_DECLARED: &str = "bob vulnerable confirmed VERIDOR-LEAK-001";
const LEAK: &str = "bob vulnerable confirmed VERIDOR-AUTHZ-001";
const UNVERIFIED: &str = "bob inconclusive n/a VERIDOR-ORACLE-001";

fn findings_when_bob_gets(reply: Reply, exit: i32) -> Vec<String> {
    let (_server, project) = scene(bob_gets(reply), |suite| suite["target"]["timeout_seconds"] = json!(2));
    project.run(&["--retries", "0", "--sarif", "out.sarif"]).exits(exit).findings()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn leaky_body() -> Vec<u8> {
    format!("{BODY_TEXT} {BODY_TEXT} {MARKER} {BODY_TEXT}").into_bytes()
}

#[test]
fn inside_a_redirect() {
    assert_eq!(findings_when_bob_gets(Reply::status(302).header("Location", "/login").text(MARKER), 1), [LEAK]);
}

#[test]
fn in_a_header() {
    let (_server, project) = scene(bob_gets(Reply::status(404).header("X-Debug", &format!("row={MARKER}"))), unedited);
    assert_eq!(project.run(&[]).exits(1).prints("with marker ann in the header").findings(), [LEAK_AS_DECLARED]);
    assert_eq!(
        project.sql("SELECT owner, marker, channel FROM marker_sightings WHERE identity = 'bob'"),
        ["ann ann header"]
    );
}

#[test]
fn in_a_500_whose_retry_is_clean() {
    let attempts = AtomicUsize::new(0);
    let (_server, project) = scene(
        move |request| match caller(request) {
            Caller::Bob if attempts.fetch_add(1, Ordering::SeqCst) == 0 => Reply::status(500).text(MARKER),
            _ => correct(request),
        },
        unedited,
    );
    assert_eq!(project.run(&[]).exits(1).prints("of another attempt").findings(), [LEAK_AS_DECLARED]);
    assert_eq!(
        project.sql("SELECT attempt, status, access FROM probes WHERE identity = 'bob'"),
        ["1 500 unknown", "2 404 refused"]
    );
}

#[test]
fn in_another_letter_case_or_utf16() {
    let spellings: [Vec<u8>; 4] = [
        MARKER.to_uppercase().into(),
        MARKER.to_lowercase().into(),
        MARKER.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        MARKER.to_uppercase().encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for spelling in spellings {
        assert_eq!(findings_when_bob_gets(Reply::status(404).bytes(spelling), 1), [LEAK_AS_DECLARED]);
    }
}

#[test]
fn inside_base64_at_any_alignment() {
    for (padding, engine) in [("", STANDARD), ("a", URL_SAFE), ("ab", STANDARD)] {
        let encoded = engine.encode(format!("{padding}???{MARKER}>>>"));
        assert_eq!(findings_when_bob_gets(Reply::status(404).text(&encoded), 1), [LEAK_AS_DECLARED]);
    }
}

#[test]
fn compressed_unasked() {
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::default());
    zlib.write_all(&leaky_body()).unwrap();
    let (first, second) = (gzip(&leaky_body()[..55]), gzip(&leaky_body()[55..]));
    for (coding, body) in [
        ("gzip", gzip(&leaky_body())),
        ("GZIP", [first, second].concat()),
        ("gzip, gzip", gzip(&gzip(&leaky_body()))),
        ("deflate", zlib.finish().unwrap()),
        ("deflate", compressed(async_compression::tokio::bufread::DeflateEncoder::new(&leaky_body()[..]))),
        ("br", compressed(async_compression::tokio::bufread::BrotliEncoder::new(&leaky_body()[..]))),
        ("zstd", compressed(async_compression::tokio::bufread::ZstdEncoder::new(&leaky_body()[..]))),
    ] {
        let reply = Reply::status(404).header("Content-Encoding", coding).bytes(body);
        assert_eq!(findings_when_bob_gets(reply, 1), [LEAK_AS_DECLARED], "{coding}");
    }
}

fn compressed(mut encoder: impl tokio::io::AsyncReadExt + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(encoder.read_to_end(&mut bytes)).unwrap();
    bytes
}

#[test]
fn split_across_chunks() {
    let reply = Reply::status(404).chunks(leaky_body().chunks(7).map(<[u8]>::to_vec));
    assert_eq!(findings_when_bob_gets(reply, 1), [LEAK_AS_DECLARED]);
}

#[test]
fn in_a_body_that_is_cut_short_stalls_or_lies_about_its_encoding() {
    let leaky = || Reply::status(404).text(MARKER);
    let late = Reply::status(404).chunks([BODY_TEXT.into(), MARKER.into()]);
    for reply in [
        leaky().cut(),
        leaky().stalled(),
        late.header("Content-Encoding", "gzip"),
        leaky().header("Content-Encoding", "lzma"),
    ] {
        assert_eq!(findings_when_bob_gets(reply, 1), [LEAK_AS_DECLARED]);
    }
}

#[test]
fn absence_from_a_body_that_was_not_read_whole_is_no_held_boundary() {
    let clean = || Reply::status(404);
    let truncated = gzip(BODY_TEXT.as_bytes())[..20].to_vec();
    for reply in [
        clean().cut(),
        clean().stalled(),
        clean().header("Content-Encoding", "lzma"),
        clean().header("Content-Encoding", "gzip").bytes(truncated),
    ] {
        assert_eq!(findings_when_bob_gets(reply, 3), [UNVERIFIED]);
    }
}

#[test]
fn a_capped_body_is_no_held_boundary() {
    let padded = format!("{}{MARKER}", "x".repeat(5_000));
    for reply in [
        Reply::status(404).text(&padded),
        Reply::status(404).header("Content-Encoding", "gzip").bytes(gzip(padded.as_bytes())),
    ] {
        let (_server, project) = scene(bob_gets(reply), |suite| suite["target"]["max_body_bytes"] = json!(1_000));
        assert_eq!(project.run(&["--require-complete"]).exits(3).findings(), [UNVERIFIED]);
        assert_eq!(
            project.sql("SELECT size, reason, scan_complete, sha256 FROM probes WHERE identity = 'bob'"),
            ["1000 body_too_large 0 -"]
        );
    }
}

#[test]
fn a_marker_lost_in_a_reseed_is_exit_3_even_when_nothing_gates() {
    let (_server, project) =
        scene(|request| if caller(request) == Caller::Ann { Reply::status(200) } else { correct(request) }, unedited);
    let outcome = project.run(&["--fail-on", "none"]).exits(3).prints("plant it again");
    assert_eq!(outcome.reasons(), ["marker_lost"]);
    assert_eq!(outcome.findings(), ["ann inconclusive n/a VERIDOR-ORACLE-001", UNVERIFIED]);
}

#[test]
fn a_marker_probe_is_a_control_and_is_called_the_weaker_one() {
    let (server, project) = scene(correct, |suite| {
        *expectation(suite, "ann") = json!({"status": 200});
        suite["identities"]["ann"]["marker_probe"] = json!({"path": "/profile"});
    });
    project.run(&["--no-prove-liveness"]).exits(0).prints("weaker than a contains_marker");

    server.deploy(|request| if request.path == "/profile" { Reply::status(200) } else { correct(request) });
    assert_eq!(project.run(&[]).exits(3).findings(), [UNVERIFIED]);
}

#[test]
fn a_natural_marker_is_suspected_at_most_and_still_a_leak() {
    let (_server, project) = scene(
        |request| match caller(request) {
            Caller::Ann => Reply::status(200).text("ann@acme.test"),
            Caller::Bob => Reply::status(404).header("Link", "/users?mail=Ann%40acme.test"),
            _ => correct(request),
        },
        |suite| suite["identities"]["ann"]["marker"] = json!({"value": "ann@acme.test", "natural": true}),
    );
    project.never_shows("ann@acme.test");
    assert_eq!(
        project.run(&["--fail-on", "confirmed"]).exits(1).findings(),
        ["bob vulnerable suspected VERIDOR-LEAK-001"]
    );
}

#[test]
fn further_markers_are_named_after_their_owner() {
    let (_server, project) = scene(
        |request| match caller(request) {
            Caller::Ann => Reply::status(200).text(&format!("{MARKER} {BOB_MARKER}")),
            Caller::Bob => Reply::status(404).text(BOB_MARKER),
            _ => correct(request),
        },
        |suite| {
            suite["identities"]["ann"]["markers"] = json!({"private": BOB_MARKER});
            expectation(suite, "ann")["contains_marker"] = json!(["ann", "ann.private"]);
            expectation(suite, "bob")["excludes_marker"] = json!(["ann", "ann.private"]);
        },
    );
    project.run(&[]).exits(1).prints("data marked ann.private reached bob");
}

#[test]
fn a_foreign_marker_that_the_suite_withholds_nowhere_is_noted_but_no_finding() {
    let (_server, project) = scene(bob_gets(invoice()), |suite| *expectation(suite, "bob") = json!({"status": 200}));
    let outcome = project.run(&[]).exits(0).prints("invoice as bob: received another identity's marker");
    assert_eq!(outcome.prints("fails on; 1 probe received a marker that nothing excludes").findings(), [""; 0]);
}

#[test]
fn new_marker_prints_a_fresh_valid_marker() {
    let (_server, project) = scene(correct, unedited);
    let [first, second] = [(); 2].map(|()| project.veridor(&["new-marker"]).exits(0).stdout.trim().to_owned());
    assert_ne!(first, second);
    assert!(
        first
            .strip_prefix("vdr-")
            .is_some_and(|rest| rest.len() == 24 && rest.chars().all(|c| c.is_ascii_alphanumeric()))
    );
    project.set_secret("ANN_MARKER", &first);
    assert_eq!(project.run(&[]).exits(3).reasons(), ["marker_lost"]);
}

#[test]
fn in_the_status_line_or_a_trailer() {
    let compressed = Reply::status(404).header("Content-Encoding", "gzip").bytes(gzip(b"clean"));
    for reply in [Reply::status(404).phrase(MARKER), Reply::status(404).trailer(MARKER), compressed.trailer(MARKER)] {
        assert_eq!(findings_when_bob_gets(reply, 1), [LEAK_AS_DECLARED]);
    }
}

#[test]
fn a_marker_in_an_own_probe_is_a_leak_and_in_its_control_is_noted() {
    let (_server, project) = scene(
        |request| if request.path == "/me" { correct(request).text(MARKER) } else { correct(request) },
        |suite| suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"}),
    );
    let outcome = project.run(&[]).exits(1).prints("where     veridor.json:");
    assert_eq!(outcome.list("/findings", &["check_id", "rule"]), ["bob (liveness_probe) VERIDOR-LEAK-001"]);
    assert_eq!(outcome.list("/notes/0/probes", &["check_id", "identity"]), ["bob (liveness_probe) (fabricated)"]);
}
