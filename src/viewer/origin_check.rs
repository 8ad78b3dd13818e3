//! Rejects requests from other sites, which can make a browser call loopback and read the answers by DNS rebinding.

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; \
         frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub async fn reject_other_sites(request: Request, next: Next) -> Response {
    let mut response = match is_own(&request) {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "The viewer answers only its own pages, at 127.0.0.1 or localhost.\n")
            .into_response(),
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Any port is accepted, since a tunnel may use another one. Another site may link to a page, but may not fetch it.
fn is_own(request: &Request) -> bool {
    let all = |name: &str| request.headers().get_all(name).iter().map(|value| value.to_str().unwrap_or_default());
    let [host] = all("host").collect::<Vec<_>>()[..] else { return false };
    let is_loopback = |host: &Authority| {
        !host.as_str().contains('@')
            && ["127.0.0.1", "localhost"].iter().any(|own| own.eq_ignore_ascii_case(host.host()))
    };
    let is_from_elsewhere = all("sec-fetch-site").any(|site| !matches!(site, "same-origin" | "none"));
    host.parse().is_ok_and(|host| is_loopback(&host))
        && request.uri().authority().is_none_or(is_loopback)
        && all("origin").all(|origin| origin.strip_prefix("http://") == Some(host))
        && (!is_from_elsewhere || all("sec-fetch-dest").eq(["document"]))
}
