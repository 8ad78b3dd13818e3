//! Which requests are a page's assets, and which answers' bodies are kept.

use super::exchange::{Headers, header};

const ASSET_DESTINATIONS: [&str; 8] =
    ["script", "style", "font", "image", "manifest", "worker", "sharedworker", "serviceworker"];
const ASSET_EXTENSIONS: [&str; 18] = [
    "js",
    "mjs",
    "css",
    "wasm",
    "png",
    "jpg",
    "jpeg",
    "gif",
    "svg",
    "ico",
    "webp",
    "avif",
    "woff",
    "woff2",
    "ttf",
    "otf",
    "eot",
    "webmanifest",
];

/// Returns the `Content-Type` in lower case and without its parameters, or an empty string.
pub fn media_type(headers: &Headers) -> String {
    let content_type = header(headers, "content-type").unwrap_or_default();
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub fn is_json(media_type: &str) -> bool {
    media_type.ends_with("/json") || media_type.ends_with("+json") || media_type.contains("-json-")
}

pub fn is_json_or_html(media_type: &str) -> bool {
    is_json(media_type) || matches!(media_type, "text/html" | "application/xhtml+xml")
}

/// Some servers send JSON as plain text or with no type, so such a body is judged by its start, in `is_kept`.
pub fn may_be_kept(media_type: &str) -> bool {
    is_json_or_html(media_type) || matches!(media_type, "" | "text/plain")
}

pub fn is_kept(media_type: &str, body: &[u8]) -> bool {
    is_json_or_html(media_type) || (may_be_kept(media_type) && starts_like_json(body))
}

pub fn starts_like_json(body: &[u8]) -> bool {
    matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
}

pub fn is_websocket_handshake(request_headers: &Headers) -> bool {
    header(request_headers, "upgrade").is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"))
}

/// An image counts only by its name or by how a browser asked for it, since an API may serve a user's own upload.
pub fn is_asset(method: &str, path: &str, request_headers: &Headers, answer_type: &str) -> bool {
    let route = path.split('?').next().unwrap_or_default().to_ascii_lowercase();
    let has_asset_name = route.rsplit_once('.').is_some_and(|(_, extension)| ASSET_EXTENSIONS.contains(&extension));
    match method {
        "OPTIONS" => header(request_headers, "access-control-request-method").is_some(),
        "GET" => {
            is_websocket_handshake(request_headers)
                || header(request_headers, "sec-fetch-dest").is_some_and(|kind| ASSET_DESTINATIONS.contains(&kind))
                || [".js.map", ".mjs.map", ".css.map"].iter().any(|end| route.ends_with(end))
                || (has_asset_name && !is_json(answer_type))
                || answer_type == "text/css"
                || answer_type.ends_with("javascript")
                || answer_type.starts_with("font/")
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_asset_is_told_from_a_file_that_the_api_serves() {
        for (method, path, (name, value), answer_type, expected) in [
            ("GET", "/app.JS?v=1", ("", ""), "", true),
            ("GET", "/app.js.map", ("", ""), "application/json", true),
            ("GET", "/theme", ("", ""), "text/css", true),
            ("GET", "/avatars/1", ("sec-fetch-dest", "image"), "image/png", true),
            ("GET", "/live", ("upgrade", "WebSocket"), "", true),
            ("OPTIONS", "/notes", ("access-control-request-method", "PUT"), "", true),
            ("OPTIONS", "/notes", ("", ""), "", false),
            ("GET", "/attachments/1", ("", ""), "image/png", false),
            ("GET", "/contents/app.js", ("", ""), "application/json", false),
            ("GET", "/notes?name=a.png", ("", ""), "text/html", false),
            ("PUT", "/files/a.png", ("", ""), "", false),
        ] {
            let headers = vec![(name.to_owned(), value.to_owned())];
            assert_eq!(is_asset(method, path, &headers, answer_type), expected, "{method} {path}");
        }
    }

    #[test]
    fn only_json_and_html_are_kept() {
        for (media_type, body, expected) in [
            ("application/vnd.api+json", "7", true),
            ("text/html", "<p>", true),
            ("text/plain", " {}", true),
            ("", "[]", true),
            ("text/plain", "ok", false),
            ("text/event-stream", "{}", false),
        ] {
            assert_eq!(is_kept(media_type, body.as_bytes()), expected, "{media_type} {body}");
        }
    }
}
