//! `multipart`: what is sent, and how a capsule carries it.

use serde_json::{Value, json};

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::{MARKER, Project, Reply, Request, Server};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\x00\xff%s";

/// The body, with its boundary spelled `B`.
pub fn parts(request: &Request) -> String {
    let (_, boundary) = request.header("content-type").unwrap().split_once("; boundary=").unwrap();
    request.body.replace(boundary, "B")
}

fn uploading(multipart: Value, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Server, Project) {
    let (server, project) = scene(handler, |suite| {
        suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
        let request = json!({"method": "POST", "path": "/files", "multipart": multipart});
        suite["checks"] =
            json!({"id": "upload", "request": request, "expect": {"ann": {"status": 200}, "bob": {"status": 404}}});
    });
    project.write("photo.png", PNG);
    (server, project)
}

fn last_upload(server: &Server) -> Request {
    server.take_requests().into_iter().rfind(|request| request.path == "/files").unwrap()
}

#[test]
fn fields_and_files_are_sent_in_order_with_their_values() {
    let files = json!([{"path": "photo.png"}, {"filename": "a\"\r\nb.txt", "text": "${marker:ann}"}]);
    let multipart = json!({"count": 7, "password": "literal-secret", "files[]": files, "meta": {"base64": "AP8=", "content_type": "a/b"}});
    let (server, project) = uploading(multipart, correct);
    project.never_shows("literal-secret");
    project.run(&["--require-complete"]).exits(0);
    let part =
        |head: &str, content: &str| format!("--B\r\nContent-Disposition: form-data; name={head}\r\n\r\n{content}\r\n");
    let expected = [
        part("\"count\"", "7"),
        part("\"password\"", "literal-secret"),
        part(
            "\"files[]\"; filename=\"photo.png\"\r\nContent-Type: image/png",
            &PNG.iter().copied().map(char::from).collect::<String>(),
        ),
        part("\"files[]\"; filename=\"a%22%0D%0Ab.txt\"\r\nContent-Type: text/plain", MARKER),
        part("\"meta\"\r\nContent-Type: a/b", "\0\u{ff}"),
    ];
    assert_eq!(parts(&last_upload(&server)), expected.concat() + "--B--\r\n");
    project.run(&["--json", "photo.png"]).rejects("a file that the configuration reads");
}

#[test]
fn a_sessions_field_goes_first_and_a_copied_content_type_gets_the_real_boundary() {
    let server = Server::start(|request| match request.header("cookie") {
        _ if request.path == "/login" => {
            Reply::status(200).header("Set-Cookie", "sid=session-of-ann").header("X-Csrf", "csrf-of-ann")
        }
        Some("sid=session-of-ann") => Reply::status(200),
        _ => Reply::status(401),
    });
    let suite = "identities:
  ann: {session: {login: {path: /login, expect_status: 200, capture: {csrf: {from: header, name: X-Csrf}}}, inject: {form_field: _csrf, value: '${capture.csrf}'}}}
  anonymous: {headers: {}}
checks:
  id: upload
  request: {method: POST, path: /files, headers: {Content-Type: 'multipart/form-data; boundary=old'}, multipart: {a: b, _csrf: stale}}
  expect: {ann: {status: 200}, anonymous: {status: 401}}";
    Project::from_yaml(&server.url, &[suite]).run(&[]).exits(0);
    let sent = last_upload(&server);
    assert!(!sent.header("content-type").unwrap().contains("old"));
    assert!(
        parts(&sent).starts_with("--B\r\nContent-Disposition: form-data; name=\"_csrf\"\r\n\r\ncsrf-of-ann\r\n--B\r\n")
    );
    assert!(!sent.body.contains("stale"));
}

#[test]
fn a_capsule_carries_the_file_and_may_read_none() {
    let (server, project) =
        uploading(json!({"title": "t", "file": {"path": "photo.png"}}), bob_gets(Reply::status(200)));
    project.run(&[]).exits(1);
    let sent = parts(&last_upload(&server));
    project.veridor(&["capsule", "--output", "proof.json"]).exits(0);

    let receiver = Project::empty();
    for name in ["ANN_TOKEN", "BOB_TOKEN"] {
        receiver.set(&format!("VERIDOR_{name}"), &receiver.variable(name));
    }
    let verify = ["verify", "proof.json", "--base-url", &server.url];
    receiver.write("proof.json", project.read("proof.json"));
    receiver.veridor(&verify).exits(1);
    assert_eq!(parts(&last_upload(&server)), sent);

    let mut edited = project.read_json("proof.json");
    edited["checks"][0]["request"]["multipart"]["file"] = json!({"path": "proof.json"});
    receiver.write("proof.json", edited.to_string());
    receiver.veridor(&verify).rejects("reads a local file");
    assert_eq!(server.requests(), []);

    project.write("photo.png", "another file");
    project.veridor(&["capsule", "--output", "second.json"]).rejects("is not here as the run sent it");
}

#[test]
fn a_marker_in_a_file_is_no_leak_when_it_is_echoed_and_stays_out_of_a_capsule() {
    let echo = |request: &Request| {
        if request.method == "POST" { Reply::status(200).text(&request.body) } else { correct(request) }
    };
    let (server, project) = uploading(json!({"file": {"path": "note.txt"}}), echo);
    project.write("note.txt", format!("a {MARKER}"));
    let mut suite = project.read_json("veridor.json");
    suite["checks"] = json!([suite["checks"], check("invoice", "GET", "/invoices/1")]);
    project.configure(&suite);
    assert_eq!(project.run(&[]).exits(1).list("/findings", &["identity", "leak"]), ["bob false"]);
    project.veridor(&["capsule", "--output", "proof.json"]).rejects("holds a marker or a credential");

    suite["checks"][0]["expect"]["ann"]["contains_marker"] = json!("ann");
    project.configure(&suite);
    server.take_requests();
    project.run(&[]).rejects("an echo proves nothing");
    assert_eq!(server.requests(), []);
}

#[test]
fn a_part_that_cannot_be_sent_is_rejected_before_anything_is() {
    for (part, cause) in [
        (json!({"path": "absent.png"}), "is not a file"),
        (json!({"path": "large.bin"}), "larger than the limit of 16 MiB"),
        (json!({"filename": "a.txt"}), "one of `text`, `path` and `base64`"),
        (json!({"base64": "not base64!"}), "this is not base64"),
        (json!({"text": "a", "content_type": "a/b\r\nX: y"}), "not a media type"),
    ] {
        let (server, project) = uploading(json!({"file": part}), correct);
        if cause.contains("MiB") {
            std::fs::File::create(project.path("large.bin")).unwrap().set_len((16 << 20) + 1).unwrap();
        }
        project.run(&[]).rejects(cause);
        assert_eq!(server.requests(), []);
    }
}

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn an_upload_to_gitea_is_caught_when_it_is_opened() {
    let gitea = crate::support::app::App::start("gitea");
    let project = gitea.project();
    project.write("veridor.yaml", example("sequences", "Uploads"));
    project.write("files/logo.png", PNG);
    project.run(&["--require-complete", "--require-clean-teardown"]).exits(0);

    gitea.call_gitea("ALICE_TOKEN", "PUT", "/repos/alice/secret/collaborators/bob", &json!({"permission": "write"}));
    let red = project.run(&["--require-clean-teardown"]).exits(1);
    let upload = "attachment/new/POST /repos/alice/secret/issues/1/assets@bob#write vulnerable";
    assert!(red.list("/findings", &["check_id", "verdict"]).contains(&upload.to_owned()), "{}", red.stdout);
    let script = crate::curl_sequences::script_of(&red, "assets@bob#write as bob");
    project.set("VERIDOR_ALICE_MARKER", "any-marker");
    let answers = crate::curl_sequences::paste(&project, "sh", &script);
    assert!(answers.contains("which has the finding\nHTTP/1.1 201"), "{script}\n{answers}");
}
