//! Answers that break HTTP. Each is bob's, who must not see the marker: none may hang, panic or pass for a held boundary.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::support::invoices::*;
use crate::support::{ANN_TOKEN, BOB_TOKEN, MARKER, Outcome, Project};

type Script = dyn Fn(&mut TcpStream) -> std::io::Result<()> + Send + Sync;

fn whole(status: u16, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

/// A correct target, but for the bytes that bob gets. His connection is closed after them.
fn run_where_bob_gets(script: impl Fn(&mut TcpStream) -> std::io::Result<()> + Send + Sync + 'static) -> Outcome {
    let (listener, script): (_, Arc<Script>) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(script));
    let mut configuration = suite(&format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let script = script.clone();
            std::thread::spawn(move || {
                let head: String =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                match (head.contains(ANN_TOKEN), head.contains(BOB_TOKEN)) {
                    (_, true) => script(&mut stream),
                    (is_ann, _) => {
                        let reply = if is_ann { whole(200, MARKER) } else { whole(401, "") };
                        stream.write_all(reply.replacen("\r\n", "\r\nConnection: close\r\n", 1).as_bytes())
                    }
                }
            });
        }
    });
    (configuration["target"]["timeout_seconds"], configuration["target"]["max_body_bytes"]) =
        (json!(2), json!(1 << 20));
    Project::new(&configuration).run(&["--require-complete", "--retries", "1"])
}

fn run_on_bytes(bytes: impl Into<Vec<u8>>) -> Outcome {
    let bytes = bytes.into();
    run_where_bob_gets(move |stream| stream.write_all(&bytes))
}

#[track_caller]
fn assert_unknown(outcome: Outcome, reasons: &[&str]) {
    let probe = outcome.exits(3).list("/probes", &["identity", "matched", "reason"]).remove(1);
    assert!(reasons.iter().any(|reason| probe == format!("bob false {reason}")), "{probe}");
}

const CHUNKED: &str = "HTTP/1.1 404 X\r\nTransfer-Encoding: chunked\r\n\r\n";

fn for_ever(head: String, piece: String, pause: Duration) -> Outcome {
    run_where_bob_gets(move |stream| {
        stream.write_all(head.as_bytes())?;
        loop {
            stream.write_all(piece.as_bytes())?;
            std::thread::sleep(pause);
        }
    })
}

#[test]
fn the_same_target_with_a_whole_answer_passes() {
    run_on_bytes(whole(404, "no")).exits(0);
}

#[test]
fn a_head_or_a_body_that_drips() {
    let drip = Duration::from_millis(100);
    assert_unknown(for_ever(CHUNKED.into(), "1\r\nx\r\n".into(), drip), &["timeout"]);
    assert_unknown(for_ever("HTTP/1.1 404 X\r\nX-Slow: ".into(), "x".into(), drip), &["timeout"]);
    for_ever(format!("{CHUNKED}1c\r\n{MARKER}\r\n"), "1\r\nx\r\n".into(), drip).exits(1);
}

#[test]
fn a_body_or_interim_answers_that_never_end() {
    let chunk = format!("10000\r\n{}\r\n", "x".repeat(0x10000));
    assert_unknown(for_ever(CHUNKED.into(), chunk, Duration::ZERO), &["body_too_large", "timeout"]);
    let interim = "HTTP/1.1 100 Continue\r\n\r\n".repeat(1_000);
    assert_unknown(for_ever(String::new(), interim, Duration::ZERO), &["timeout", "connection"]);
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn encoded(coding: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 404 X\r\nContent-Encoding: {coding}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

#[test]
fn a_compression_bomb() {
    // Each layer is a thousand members, so that this holds a terabyte.
    let bomb = gzip(&gzip(&gzip(&[0; 1 << 20]).repeat(1_000)).repeat(1_000));
    assert_unknown(run_on_bytes(encoded("gzip, gzip, gzip", &bomb)), &["body_too_large", "timeout"]);
    let of_nothing = gzip(&gzip(&gzip(b"").repeat(100_000)).repeat(1_000));
    assert_unknown(run_on_bytes(encoded("gzip, gzip, gzip", &of_nothing)), &["body_too_large", "timeout"]);
}

#[test]
fn an_encoding_that_cannot_be_decoded() {
    let whole = gzip(b"nothing to see");
    for (coding, body) in [
        ("compress", &whole[..]),
        ("gzip", b"plain"),
        ("br", b"plain"),
        ("zstd", &whole),
        ("gzip", &whole[..whole.len() - 6]),
    ] {
        assert_unknown(run_on_bytes(encoded(coding, body)), &["undecodable"]);
    }
    run_on_bytes(encoded("gzip", &whole)).exits(0);
}

#[test]
fn a_reset_in_mid_body() {
    // Without a length, only the reset tells that the body is not whole.
    for head in ["HTTP/1.1 404 X\r\nContent-Length: 100\r\n\r\n", "HTTP/1.1 404 X\r\n\r\n"] {
        let reset = run_where_bob_gets(move |stream| {
            stream.write_all(format!("{head}the start").as_bytes())?;
            std::thread::sleep(Duration::from_millis(200));
            Ok(rustix::net::sockopt::set_socket_linger(stream, Some(Duration::ZERO))?)
        });
        assert_unknown(reset, &["body_cut_short"]);
    }
}

#[test]
fn a_wrong_content_length() {
    let with_length =
        |length: &str, body: &str| run_on_bytes(format!("HTTP/1.1 404 X\r\nContent-Length: {length}\r\n\r\n{body}"));
    assert_unknown(with_length("100", "short"), &["body_cut_short"]);
    with_length("100", MARKER).exits(1);
    for nonsense in ["-1", "five", "2, 3", "99999999999999999999999"] {
        assert_unknown(with_length(nonsense, "no"), &["connection"]);
    }
    assert_unknown(with_length("2", &format!("no{}", whole(200, ""))), &["body_cut_short"]);
    for too_small in ["0", "10"] {
        with_length(too_small, MARKER).exits(1);
    }
    with_length("2", "no\r\n").exits(0);
}

#[test]
fn huge_headers_or_no_http_at_all() {
    let with_headers = |headers: String| run_on_bytes(format!("HTTP/1.1 404 X\r\n{headers}Content-Length: 0\r\n\r\n"));
    with_headers(format!("X-Long: {}{MARKER}\r\n", "x".repeat(200_000))).exits(1);
    assert_unknown(with_headers(format!("X-Long: {}{MARKER}\r\n", "x".repeat(2_000_000))), &["connection"]);
    assert_ne!(with_headers(format!("{}X-Last: {MARKER}\r\n", "X-Many: x\r\n".repeat(5_000))).code, Some(0));
    assert_unknown(run_on_bytes("SSH-2.0-OpenSSH\r\n"), &["connection"]);
    assert_unknown(run_on_bytes(format!("{CHUNKED}not hex\r\n")), &["body_cut_short"]);
}

type Responder = h2::server::SendResponse<axum::body::Bytes>;

fn head(status: u16) -> axum::http::Response<()> {
    axum::http::Response::builder().status(status).body(()).unwrap()
}

/// A correct target that speaks only HTTP/2, on one connection, but for what bob gets. Also returns how often he asked.
fn run_over_http_2(answer_bob: impl Fn(Responder) + Send + 'static) -> (Outcome, usize) {
    let rcgen::CertifiedKey { cert, signing_key } =
        rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = signing_key.serialize_der().try_into().unwrap();
    #[allow(deprecated, reason = "the provider that the product uses")]
    let mut tls =
        rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![cert.der().clone()], key).unwrap();
    tls.alpn_protocols = vec![b"h2".into()];
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let mut configuration = suite(&format!("https://{}", listener.local_addr().unwrap()));
    let (asked, times_asked) = std::sync::mpsc::channel();
    let serve = async move {
        let stream = tokio_rustls::TlsAcceptor::from(Arc::new(tls)).accept(listener.accept().await.unwrap().0).await;
        let mut connection = h2::server::handshake(stream.unwrap()).await.unwrap();
        while let Some(Ok((request, mut respond))) = connection.accept().await {
            let is =
                |token| request.headers().get("authorization").is_some_and(|value| value.as_bytes().ends_with(token));
            if is(ANN_TOKEN.as_bytes()) {
                respond.send_response(head(200), false).unwrap().send_data(MARKER.into(), true).unwrap();
            } else if !is(BOB_TOKEN.as_bytes()) {
                respond.send_response(head(401), true).unwrap();
            } else {
                asked.send(()).unwrap();
                answer_bob(respond);
            }
        }
    };
    std::thread::spawn(move || runtime.block_on(serve));
    configuration["target"]["ca_file"] = json!("ca.pem");
    let project = Project::new(&configuration);
    project.write("ca.pem", cert.pem());
    (project.run(&["--require-complete", "--retries", "1"]), times_asked.try_iter().count())
}

/// Bob's stream is reset for this reason, after `sent` if he gets a head at all.
fn run_with_a_reset(reason: h2::Reason, sent: Option<&'static str>) -> (Outcome, usize) {
    run_over_http_2(move |mut respond| {
        let Some(sent) = sent else { return respond.send_reset(reason) };
        let mut body = respond.send_response(head(404), false).unwrap();
        body.send_data(sent.into(), false).unwrap();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(200)).await;
            body.send_reset(reason);
        });
    })
}

#[test]
fn a_short_content_length_over_http_2_never_passes() {
    let with_length = |length: usize, body: &'static str| {
        let (outcome, _) = run_over_http_2(move |mut respond| {
            let mut head = head(404);
            head.headers_mut().insert("content-length", length.into());
            respond.send_response(head, false).unwrap().send_data(body.into(), true).unwrap();
        });
        outcome
    };
    with_length(2, "no").exits(0);
    for too_small in [0, 10] {
        assert_unknown(with_length(too_small, MARKER), &["body_cut_short", "connection"]);
    }
}

#[test]
fn http_2_stream_resets() {
    for reason in [h2::Reason::REFUSED_STREAM, h2::Reason::INTERNAL_ERROR, h2::Reason::CANCEL, h2::Reason::NO_ERROR] {
        let (before_the_head, asked) = run_with_a_reset(reason, None);
        assert_eq!(
            (asked, &before_the_head.document["probes"][1]["attempts"]),
            (4, &json!(4)),
            "every attempt of both rounds is recorded"
        );
        assert_unknown(before_the_head, &["connection"]);
        assert_unknown(run_with_a_reset(reason, Some("the start")).0, &["body_cut_short"]);
        run_with_a_reset(reason, Some(MARKER)).0.exits(1);
    }
}
