use serde_json::{Value, json};

use super::*;
use crate::traffic::payload::described;

fn read_bytes(bytes: &[u8], path: &Path) -> Result<Recording> {
    let [recorded_at, base_url] = ["https://old.test/v1", "http://new.test"].map(|url| BaseUrl::parse(url).unwrap());
    let (har, mut recording) = (HarFile { path, recorded_at: &recorded_at, base_url: &base_url }, Recording::default());
    har.read(bytes, &mut recording, &mut Usage::default()).map(|()| recording)
}

fn har(entries: &[Value]) -> String {
    json!({"log": {"version": "1.2", "pages": [{}], "entries": entries}}).to_string()
}

fn read(entries: &[Value]) -> Recording {
    read_bytes(har(entries).as_bytes(), Path::new("a.har")).unwrap()
}

/// `request` and `response` hold what differs from a POST that was answered with 200.
fn entry(request: Value, response: Value) -> Value {
    let mut entry = json!({"request": {"method": "POST", "url": "https://old.test/v1/a"}, "response": {"status": 200}});
    for (key, changes) in [("request", request), ("response", response)] {
        entry[key].as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    }
    entry
}

fn pairs(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

fn lines(headers: &Headers) -> Vec<String> {
    headers.iter().map(|(name, value)| format!("{name}: {value}")).collect()
}

#[test]
fn a_payload_is_found_wherever_a_writer_puts_it() {
    let (form, multipart) = ("application/x-www-form-urlencoded", "multipart/form-data; boundary=b");
    let without_bytes = "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.png\"\r\n\r\n\r\n--b--\r\n";
    let with_headers = format!("Content-Type: {multipart}\r\n\r\n{without_bytes}");
    let file = json!([{"name": "f", "fileName": "a.png", "contentType": "image/png", "value": "(binary)"}]);
    for (post_data, size, expected) in [
        (json!(null), 0, "nothing"),
        (json!(null), 9, "unreadable"),
        (json!({"mimeType": "application/json", "text": "", "params": []}), -1, "nothing"),
        (json!({"mimeType": "application/json", "text": "WzFd", "encoding": "base64"}), 3, "json [1]"),
        (json!({"mimeType": form, "text": "a=%26", "params": pairs(&[("a", "%26")])}), 5, r#"form [("a", "&")]"#),
        (json!({"mimeType": form, "params": pairs(&[("a", "1+1")])}), 5, r#"form [("a", "1+1")]"#),
        (json!({"mimeType": multipart, "text": without_bytes}), 99, "f a.png - <>"),
        (json!({"mimeType": multipart, "text": with_headers}), 99, "f a.png - <>"),
        (json!({"mimeType": multipart, "text": "--b\r\n", "params": file}), 99, "f a.png image/png <>"),
        (json!({"mimeType": multipart, "text": ""}), 0, "unreadable"),
    ] {
        let recording = read(&[entry(json!({"postData": post_data, "bodySize": size}), json!({}))]);
        assert_eq!(described(&recording.exchanges[0].payload), expected, "{post_data}");
    }
}

#[test]
fn an_answer_is_read_with_its_status_and_any_json_or_html() {
    for (response, status, body) in [
        (json!({"content": {"mimeType": "text/html", "text": "é"}}), 200, Some("é")),
        (json!({"content": {"mimeType": "application/json", "text": "e3\n0=", "encoding": "base64"}}), 200, Some("{}")),
        (json!({"content": {"mimeType": "x-unknown", "text": "[]", "encoding": null}}), 200, Some("[]")),
        (json!({"content": {"mimeType": "application/pdf", "text": "%PDF"}}), 200, None),
        (json!({"status": 204, "content": {"mimeType": "application/json"}}), 204, None),
        (json!({"status": -1, "content": null, "headers": null, "redirectURL": null}), 0, None),
        (json!({"status": 0}), 0, None),
    ] {
        let exchange = read(&[entry(json!({}), response.clone())]).exchanges.remove(0);
        assert_eq!((exchange.status, exchange.body.as_deref()), (status, body.map(str::as_bytes)), "{response}");
    }
}

#[test]
fn headers_are_completed_and_moved_to_the_target() {
    let sent = [(":authority", "old.test"), ("cookie", "a=1"), ("Origin", "https://old.test"), ("cookie", "b=2")];
    let cookies = pairs(&[("c", "3"), ("d", "4")]);
    let recording = read(&[
        entry(
            json!({"headers": pairs(&sent), "cookies": cookies}),
            json!({"headers": pairs(&[("Set-Cookie", "a=1\nb=2")]), "cookies": cookies, "redirectURL": ""}),
        ),
        entry(json!({"cookies": cookies}), json!({"cookies": cookies, "redirectURL": "https://old.test/v1/a/7"})),
    ]);
    let [first, second] = &recording.exchanges[..] else { panic!("two exchanges are expected") };
    assert_eq!(lines(&first.request_headers), ["origin: http://new.test", "cookie: a=1; b=2"]);
    assert_eq!(lines(&first.headers), ["set-cookie: a=1", "set-cookie: b=2"]);
    assert_eq!(lines(&second.request_headers), ["cookie: c=3; d=4"]);
    assert_eq!(lines(&second.headers), ["set-cookie: c=3", "set-cookie: d=4", "location: http://new.test/a/7"]);
}

#[test]
fn entries_are_sorted_by_their_start_and_the_others_are_counted() {
    let entries = [
        ("https://old.test/v1/third", "2026-01-01T10:00:02Z"),
        ("https://old.test/v1/first", "2026-01-01T12:00:00.5+0200"),
        ("https://old.test/v1/second?a=b", "unknown"),
        ("https://old.test/v1/app.js", ""),
        ("wss://old.test/v1/live", ""),
        ("https://old.test/outside", ""),
        ("data:image/png;base64,AA", ""),
    ];
    let recording =
        read(&entries.map(|(url, time)| json!({"startedDateTime": time, "request": {"method": "get", "url": url}})));
    let paths: Vec<&str> = recording.exchanges.iter().map(|exchange| &*exchange.path).collect();
    assert_eq!((paths, recording.assets, recording.elsewhere), (vec!["/first", "/second?a=b", "/third"], 2, 2));
}

#[test]
fn byte_order_marks_and_unpaired_surrogates_are_accepted() {
    let text = har(&[entry(json!({}), json!({"content": {"mimeType": "image/png", "text": "BINARY"}}))]);
    let marked = format!("\u{feff}{}", text.replace("BINARY", r"\ud83d"));
    for bytes in [marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()] {
        assert_eq!(read_bytes(&bytes, Path::new("a.har")).unwrap().exchanges.len(), 1);
    }
}

#[test]
fn an_attachment_is_read_only_from_the_directory_of_the_har() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("saved")).unwrap();
    for name in ["saved/1.json", "outside.json"] {
        std::fs::write(directory.path().join(name), "[1]").unwrap();
    }
    let attaching = |name: &str| {
        let content = json!({"mimeType": "application/json", "text": "", "_file": name});
        let text = har(&[entry(json!({"postData": content}), json!({"content": content}))]);
        read_bytes(text.as_bytes(), &directory.path().join("saved/a.har")).map_err(|error| error.cause)
    };
    let exchange = attaching("1.json").unwrap().exchanges.remove(0);
    assert_eq!((described(&exchange.payload), exchange.body), ("json [1]".to_owned(), Some(b"[1]".to_vec())));
    assert!(attaching("../outside.json").err().unwrap().contains("outside its own directory"));
    assert!(attaching("2.json").err().unwrap().contains("has no bodies"));
}

#[test]
fn every_truncation_is_reported_as_one() {
    let text = har(&[entry(json!({"bodySize": -1}), json!({"content": {"text": "é\n"}}))]);
    for length in 0..text.len() {
        let error = read_bytes(&text.as_bytes()[..length], Path::new("a.har")).err().unwrap();
        assert_eq!(error.cause, "a.har:1: the HAR is cut short", "{length}");
    }
}
