//! The recorder of `veridor learn`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::json;

use crate::support::invoices::IDENTITIES;
use crate::support::{ANN_TOKEN, BODY_TEXT, Outcome, Project, Reply, Running, Server, free_port, wait_until};

pub const LEARN: [&str; 5] = ["learn", "--as", "ann", "--dry-run", "--acknowledge-mutating"];

pub fn project_for(base_url: &str) -> Project {
    Project::from_yaml(base_url, &[IDENTITIES])
}

fn note() -> Reply {
    Reply::status(200).json(&json!({"id": 7, "note": BODY_TEXT}))
}

struct Recorder<'p> {
    running: Running<'p>,
    /// Such as `127.0.0.1:4000`.
    host: String,
}

impl<'p> Recorder<'p> {
    fn start(project: &'p Project, learn: &[&str]) -> Self {
        let mut running = project.spawn(&[learn, &["--listen", "0"]].concat());
        let stderr = running.child().stderr.as_mut().unwrap();
        read_until(stderr, "recording at http://");
        let host = read_until(stderr, ";").split(['/', ';']).next().unwrap().to_owned();
        Self { running, host }
    }

    fn open(&self, request: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        stream.write_all(request).unwrap();
        stream
    }

    /// `start` is a method and a path, and each of `headers` ends in a line break. A `Host` among them is the only one.
    fn send(&self, start: &str, headers: &str, body: &[u8]) -> String {
        let host = if headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.host) };
        let length = if body.is_empty() { String::new() } else { format!("Content-Length: {}\r\n", body.len()) };
        let head = format!("{start} HTTP/1.1\r\n{host}{headers}{length}Connection: close\r\n\r\n");
        let mut answer = Vec::new();
        self.open(&[head.as_bytes(), body].concat()).read_to_end(&mut answer).unwrap();
        characters(&answer)
    }

    fn stop(mut self) -> Outcome {
        self.running.signal("INT");
        self.running.wait()
    }
}

fn characters(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// Reads byte by byte, so that what follows `end` stays in the source.
fn read_until(source: &mut impl Read, end: &str) -> String {
    let (mut text, mut byte) = (String::new(), [0]);
    while !text.ends_with(end) {
        assert_eq!(source.read(&mut byte).unwrap(), 1, "{end:?} did not follow {text:?}");
        text.push(byte[0].into());
    }
    text
}

#[test]
fn uploads_compressed_answers_and_repeated_headers_pass_unchanged() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(json!({"note": BODY_TEXT}).to_string().as_bytes()).unwrap();
    let compressed = gzip.finish().unwrap();
    let reply = note().bytes(compressed.clone()).header("Content-Encoding", "gzip");
    let server = Server::start(move |_| reply.clone().header("Set-Cookie", "a=1").header("Set-Cookie", "b=2"));
    let project = project_for(&server.url);
    let recorder = Recorder::start(&project, &LEARN);
    let upload: Vec<u8> = (0..=255).cycle().take(3_000_000).collect();
    let headers = format!("Authorization: Bearer {ANN_TOKEN}\r\nX-Tag: 1\r\nX-Tag: 2\r\nAccept: a/b\r\n");
    let answer = recorder.send("PUT /files/a%2Fb?x=1%202", &headers, &upload);
    assert!(answer.contains("Set-Cookie: a=1\r\nSet-Cookie: b=2\r\n") && answer.contains("Content-Encoding: gzip"));
    assert!(answer.contains(&characters(&compressed)));
    let seen = server.requests().remove(0);
    assert!(seen.path == "/files/a%2Fb?x=1%202" && seen.body == characters(&upload));
    let mut names: Vec<&str> = seen.headers.iter().map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["accept", "authorization", "content-length", "host", "x-tag", "x-tag"]);
    recorder.stop().exits(0).prints("recorded 1 request");
}

#[test]
fn a_browser_stays_on_the_recorder_and_no_redirect_is_followed() {
    let other = Server::start(|_| note());
    let elsewhere = other.url.clone();
    let server = Server::start(move |request| match request.route() {
        "/here" => Reply::status(302).header("Location", &format!("http://{}/a?b", request.header("host").unwrap())),
        "/away" => Reply::status(302).header("Location", &elsewhere),
        _ => note(),
    });
    let project = project_for(&server.url);
    let recorder = Recorder::start(&project, &LEARN);
    let own = format!("http://{}", recorder.host);
    let answer = recorder.send("POST /here", &format!("Origin: {own}\r\nReferer: {own}/form\r\n"), b"a");
    assert!(answer.contains(&format!("Location: {own}/a?b\r\n")), "{answer}");
    let answer = recorder.send("GET /away", "Origin: https://site.invalid\r\n", b"");
    assert!(answer.contains(&format!("Location: {}\r\n", other.url)), "{answer}");
    let seen = server.requests();
    assert_eq!(seen[0].header("host"), server.url.strip_prefix("http://"));
    assert_eq!(seen[0].header("origin"), Some(&*server.url));
    assert_eq!(seen[0].header("referer"), Some(&*format!("{}/form", server.url)));
    assert_eq!((seen[1].header("origin"), seen[1].header("transfer-encoding")), (Some("https://site.invalid"), None));
    assert_eq!((seen.len(), other.requests().len()), (2, 0));
}

#[test]
fn only_the_target_is_reached_and_only_by_a_loopback_name() {
    let (server, other) = (Server::start(|_| note()), Server::start(|_| note()));
    let project = project_for(&format!("{}/api", server.url));
    let recorder = Recorder::start(&project, &LEARN);
    let other_host = format!("127.0.0.1:{}", other.port);
    for (start, headers, status) in [
        (format!("GET {}/api/notes", other.url), format!("Host: {other_host}\r\n"), "200"),
        (format!("GET //{other_host}/b"), String::new(), "200"),
        (format!("CONNECT {other_host}"), String::new(), "405"),
        ("GET /api/c".to_owned(), "Host: site.invalid\r\n".to_owned(), "403"),
        ("GET /api/d".to_owned(), "Host: site.invalid@localhost\r\n".to_owned(), "403"),
    ] {
        assert_eq!(&recorder.send(&start, &headers, b"")[9..12], status, "{start}");
    }
    let paths: Vec<String> = server.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/api/notes".to_owned(), format!("//{other_host}/b")]);
    assert_eq!(other.requests(), []);
    recorder.stop().exits(0).prints("recorded 2 requests");
}

#[test]
fn an_event_arrives_while_its_stream_is_open() {
    let events = Reply::status(200).header("Content-Type", "text/event-stream").bytes("data: 1\n\n").stalled();
    let server = Server::start(move |_| events.clone());
    let project = project_for(&server.url);
    let recorder = Recorder::start(&project, &LEARN);
    let mut stream = recorder.open(b"GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert!(read_until(&mut stream, "data: 1\n\n").starts_with("HTTP/1.1 200"));
    recorder.stop().prints("recorded 1 request");
}

#[test]
fn an_upload_streams_and_a_websocket_carries_bytes_both_ways() {
    let target = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = project_for(&format!("http://{}", target.local_addr().unwrap()));
    let recorder = Recorder::start(&project, &LEARN);
    let _upload =
        recorder.open(b"POST /a HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n");
    let mut unfinished = target.accept().unwrap().0;
    assert!(read_until(&mut unfinished, "first").contains("Transfer-Encoding: chunked"));

    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
    let mut client = recorder.open(format!("GET /live HTTP/1.1\r\nHost: localhost\r\n{upgrade}").as_bytes());
    let mut server = target.accept().unwrap().0;
    assert!(read_until(&mut server, "\r\n\r\n").contains("Upgrade: websocket"));
    server.write_all(format!("HTTP/1.1 101 Switching Protocols\r\n{upgrade}hello").as_bytes()).unwrap();
    assert!(read_until(&mut client, "\r\n\r\nhello").starts_with("HTTP/1.1 101"));
    client.write_all(b"back\n").unwrap();
    assert_eq!(BufReader::new(server).lines().next().unwrap().unwrap(), "back");
}

#[test]
fn without_acknowledgement_only_reads_and_logins_are_passed_on() {
    let server = Server::start(|_| note());
    let project = project_for(&server.url);
    let recorder = Recorder::start(&project, &LEARN[..4]);
    let credentials = json!({"email": "ann", "password": ANN_TOKEN}).to_string();
    for (start, status) in
        [("POST /auth/local", "200"), ("GET /a", "200"), ("POST /users", "403"), ("DELETE /a", "403")]
    {
        assert_eq!(&recorder.send(start, "", credentials.as_bytes())[9..12], status, "{start}");
    }
    let seen: Vec<_> = server.requests().into_iter().map(|request| (request.path, request.body)).collect();
    assert_eq!(seen, ["/auth/local", "/a"].map(|path| (path.to_owned(), credentials.clone())));
    recorder.stop().rejects("refused 2 writes").warns("add --acknowledge-mutating");
}

#[test]
fn a_target_that_does_not_answer_gives_502() {
    let server = Server::start(|_| Reply::hang_up());
    let project = project_for(&server.url);
    let recorder = Recorder::start(&project, &LEARN);
    let answer = recorder.send(&format!("GET /a?key={ANN_TOKEN}"), "", b"");
    assert!(answer.starts_with("HTTP/1.1 502") && answer.contains("did not answer"), "{answer}");
    recorder.stop().warns(&format!("the target at {} did not answer", server.url));
}

#[test]
fn an_https_target_is_trusted_by_ca_file() {
    let certified = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = certified.signing_key.serialize_der().try_into().unwrap();
    #[allow(deprecated, reason = "the provider that the product uses")]
    let tls =
        rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certified.cert.der().clone()], key);
    let server = Server::start_tls(tls.unwrap(), |_| note());
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    for (certificate, status) in [(stranger.cert.pem(), "502"), (certified.cert.pem(), "200")] {
        let project = Project::empty();
        project.write("ca.pem", certificate);
        project.write("veridor.yaml", format!("target: {{base_url: '{}', ca_file: ca.pem}}\n{IDENTITIES}", server.url));
        assert_eq!(&Recorder::start(&project, &LEARN).send("GET /a", "", b"")[9..12], status);
    }
}

#[test]
fn a_command_gets_the_address_and_is_recorded_until_it_ends() {
    let server = Server::start(|_| note());
    let project = project_for(&format!("{}/api", server.url));
    let script = "echo $API_URL > new; mv new address; echo passed; until [ -e done ]; do sleep 0.02; done";
    let running = project.spawn(&[&LEARN[..], &["--url-variable", "API_URL", "--", "sh", "-c", script]].concat());
    wait_until("the command runs", || project.path("address").exists());
    let host = project.read("address").strip_prefix("http://").unwrap().strip_suffix("/api\n").unwrap().to_owned();
    let recorder = Recorder { running, host };
    recorder.send("GET /api/notes", "", b"");
    project.write("done", "");
    let outcome = recorder.running.wait().exits(0).warns("passed\n");
    assert!(outcome.stdout.starts_with("recorded 1 request"), "{}", outcome.stdout);
}

#[test]
fn a_command_or_port_that_does_not_work_is_explained() {
    let server = Server::start(|_| note());
    let project = project_for(&server.url);
    let learn = |flags: &[&str]| project.veridor(&[&LEARN[..], flags].concat());
    learn(&["--", "sh", "-c", "exit 7"]).exits(3).warns("the command failed (exit status: 7)");
    learn(&["--", "sh", "-c", "true"]).warns("the command sent no request").warns("from BASE_URL");
    learn(&["--", "./absent"]).rejects("cannot run `./absent`");
    learn(&["--url-variable", "A=B", "--", "sh"]).rejects("takes the name of a variable");
    learn(&["--listen", &server.port.to_string()]).rejects("already in use").warns("another --listen");
    let port = free_port().to_string();
    let project = project_for(&format!("http://localhost:{port}"));
    project.veridor(&[&LEARN[..], &["--listen", &port]].concat()).rejects("the target's own port");
}

#[test]
fn a_signal_reaches_the_command_which_can_still_clean_up() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let server = Server::start(|_| note());
        let project = project_for(&server.url);
        let script = "trap 'touch signalled' INT TERM; echo ${BASE_URL#http://} > new; mv new host; \
                      until [ -e done ]; do sleep 0.02; done; touch ended";
        let mut running = project.spawn(&[&LEARN[..], &["--", "sh", "-c", script]].concat());
        wait_until("the command runs", || project.path("host").exists());
        running.signal(signal);
        wait_until("the command gets the signal", || project.path("signalled").exists());
        let recorder = Recorder { running, host: project.read("host").trim().to_owned() };
        assert!(recorder.send("DELETE /notes/7", "", b"").starts_with("HTTP/1.1 200"));
        project.write("done", "");
        recorder.running.wait().exits(code).warns(&format!("interrupted by SIG{signal}"));
        assert!(project.path("ended").exists());
    }
}

#[test]
fn a_second_signal_kills_a_command_that_ignores_the_first() {
    let server = Server::start(|_| note());
    let project = project_for(&server.url);
    let script = "trap '' TERM; echo started; sleep 40; touch survived";
    let mut running = project.spawn(&[&LEARN[..], &["--", "sh", "-c", script]].concat());
    for awaited in ["started", "waiting for the command to end"] {
        read_until(running.child().stderr.as_mut().unwrap(), awaited);
        running.signal("TERM");
    }
    running.wait().exits(143);
    assert!(!project.path("survived").exists());
}
