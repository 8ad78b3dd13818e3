//! Reads the body of a recorded request by its content type.

use std::convert::Infallible;

use futures_util::{FutureExt, stream};

use super::content::{is_json, media_type, starts_like_json};
use super::exchange::{FormPart, Headers, Payload, header};

pub const FORM: &str = "application/x-www-form-urlencoded";
pub const MULTIPART: &str = "multipart/form-data";

pub fn parse(headers: &Headers, bytes: Vec<u8>) -> Payload {
    let media_type = media_type(headers);
    if bytes.is_empty() {
        return Payload::Nothing;
    }
    if media_type == MULTIPART {
        // The parser is asynchronous, but it never waits for bytes that are all in memory.
        return parts(headers, bytes).now_or_never().flatten().map_or(Payload::Unreadable, Payload::Multipart);
    }
    // `curl -d` labels JSON as a form and `fetch` labels it as plain text, and many servers accept both.
    let is_mislabelled = matches!(&*media_type, "" | "text/plain" | FORM) && starts_like_json(&bytes);
    if (is_json(&media_type) || is_mislabelled)
        && let Ok(value) = serde_json::from_slice(&bytes)
    {
        return Payload::Json(value);
    }
    match String::from_utf8(bytes) {
        Ok(text) if text.contains('\0') => Payload::Unreadable,
        Ok(text) if media_type == FORM => {
            Payload::Form(url::form_urlencoded::parse(text.as_bytes()).into_owned().collect())
        }
        Ok(text) => Payload::Text(text),
        Err(_) => Payload::Unreadable,
    }
}

async fn parts(headers: &Headers, bytes: Vec<u8>) -> Option<Vec<FormPart>> {
    let boundary = multer::parse_boundary(header(headers, "content-type")?).ok()?;
    let mut multipart = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(bytes)]), boundary);
    let mut parts = Vec::new();
    while let Some(field) = multipart.next_field().await.ok()? {
        parts.push(FormPart {
            name: field.name()?.to_owned(),
            filename: field.file_name().map(str::to_owned),
            content_type: field.content_type().map(ToString::to_string),
            bytes: field.bytes().await.ok()?.into(),
        });
    }
    Some(parts)
}

/// Writes a payload as one line, for the tables of tests.
#[cfg(test)]
pub fn described(payload: &Payload) -> String {
    let part = |FormPart { name, filename, content_type, bytes }: &FormPart| {
        let [filename, content_type] = [filename, content_type].map(|text| text.as_deref().unwrap_or("-"));
        format!("{name} {filename} {content_type} <{}>", bytes.escape_ascii())
    };
    match payload {
        Payload::Nothing => "nothing".to_owned(),
        Payload::Json(value) => format!("json {value}"),
        Payload::Form(fields) => format!("form {fields:?}"),
        Payload::Multipart(parts) => parts.iter().map(part).collect::<Vec<_>>().join(", "),
        Payload::Text(text) => format!("text {text}"),
        Payload::Unreadable => "unreadable".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_is_read_by_its_type() {
        let upload = b"--b\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nhi\r\n--b\r\n\
            Content-Disposition: form-data; name=\"file\"; filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\n\xff\r\n--b--\r\n";
        for (content_type, bytes, expected) in [
            ("application/json", &b""[..], "nothing"),
            (
                "Application/JSON; charset=utf-8",
                br#"{"id": 12345678901234567890123}"#,
                r#"json {"id":12345678901234567890123}"#,
            ),
            ("application/json", b"{broken", "text {broken"),
            (FORM, b"a=1+2&a=%26&b", r#"form [("a", "1 2"), ("a", "&"), ("b", "")]"#),
            (FORM, br#"{"a":1}"#, r#"json {"a":1}"#),
            ("application/xml", b"<a/>", "text <a/>"),
            ("application/octet-stream", b"\xff", "unreadable"),
            ("multipart/form-data; boundary=\"b\"", upload, r"title - - <hi>, file a.png image/png <\xff>"),
            ("multipart/form-data; boundary=b", &upload[..70], "unreadable"),
            (MULTIPART, upload, "unreadable"),
        ] {
            let headers = vec![("content-type".to_owned(), content_type.to_owned())];
            assert_eq!(described(&parse(&headers, bytes.to_vec())), expected);
        }
    }
}
