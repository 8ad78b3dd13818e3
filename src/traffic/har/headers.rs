//! Gives an entry's headers the form in which the recorder would have seen them.

use super::format::{Content, Pair, Request, Response, Text};
use crate::traffic::exchange::{Headers, header};

pub fn of_request(request: &mut Request) -> Headers {
    let (cookies, mut headers): (Headers, Headers) =
        listed(request.headers.take()).into_iter().partition(|(name, _)| name == "cookie");
    // HTTP/2 sends each cookie as a header of its own.
    let mut cookies: Vec<String> = cookies.into_iter().map(|(_, value)| value).collect();
    if cookies.is_empty() {
        cookies.extend(assignments(request.cookies.take()));
    }
    add_if_missing(&mut headers, "cookie", cookies.join("; "));
    add_if_missing(&mut headers, "content-type", mime_type(&mut request.post_data));
    headers
}

pub fn of_response(response: &mut Response) -> Headers {
    let mut headers = listed(response.headers.take());
    if header(&headers, "set-cookie").is_none() {
        headers.extend(assignments(response.cookies.take()).map(|cookie| ("set-cookie".to_owned(), cookie)));
    }
    add_if_missing(&mut headers, "location", response.redirect_url.take().unwrap_or_default().into_string());
    add_if_missing(&mut headers, "content-type", mime_type(&mut response.content));
    headers
}

/// Leaves out the pseudo-headers of HTTP/2, and splits the repeated headers that Firefox joins with line breaks.
fn listed(pairs: Option<Vec<Pair>>) -> Headers {
    let mut headers = Headers::new();
    for (name, value) in pairs.into_iter().flatten().map(Pair::into_strings) {
        if !name.is_empty() && !name.starts_with(':') {
            headers.extend(value.split('\n').map(|line| (name.to_ascii_lowercase(), line.trim().to_owned())));
        }
    }
    headers
}

fn assignments(cookies: Option<Vec<Pair>>) -> impl Iterator<Item = String> {
    cookies.into_iter().flatten().map(Pair::into_strings).map(|(name, value)| format!("{name}={value}"))
}

/// Chrome and Playwright write `x-unknown` where there was no type.
fn mime_type(content: &mut Option<Content>) -> String {
    let written = content.as_mut().and_then(|content| content.mime_type.take()).map(Text::into_string);
    written.filter(|written| written.contains('/')).unwrap_or_default()
}

fn add_if_missing(headers: &mut Headers, name: &str, value: String) {
    if !value.is_empty() && header(headers, name).is_none() {
        headers.push((name.to_owned(), value));
    }
}
