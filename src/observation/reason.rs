//! Why a request has no answer, or only a part of one.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Skipped,
    NotSent,
    LoginFailed,
    NoSession,
    NoPlaceToInject,
    SetupFailed,
    SendersOwnObject,
    MissingValue,
    UnsafeValue,
    OtherOrigin,
    NothingCaptured,
    Interrupted,
    Timeout,
    Dns,
    Connect,
    Tls,
    CertificateUntrusted,
    CertificateExpired,
    CertificateForAnotherName,
    CertificateWithoutNames,
    CertificateUnusable,
    Connection,
    ProxyAuthentication,
    RequestTimeout,
    RateLimited,
    ServerError,
    Unrecognised,
    BodyCutShort,
    BodyTooLarge,
    Undecodable,
    NextPageUnknown,
    NextPageFailed,
    TooManyPages,
    PageRepeated,
    RowsNotFound,
    StreamOpen,
}

impl Reason {
    pub(super) fn prevented_sending(self) -> bool {
        matches!(
            self,
            Self::Skipped
                | Self::NotSent
                | Self::LoginFailed
                | Self::NoSession
                | Self::NoPlaceToInject
                | Self::SetupFailed
                | Self::SendersOwnObject
                | Self::MissingValue
                | Self::UnsafeValue
                | Self::OtherOrigin
        )
    }

    pub(super) fn prevented_connecting(self) -> bool {
        matches!(
            self,
            Self::Dns
                | Self::Connect
                | Self::CertificateUntrusted
                | Self::CertificateExpired
                | Self::CertificateForAnotherName
                | Self::CertificateWithoutNames
                | Self::CertificateUnusable
        )
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Skipped => "skipped on purpose",
            Self::NotSent => "not sent, because the run stopped first",
            Self::LoginFailed => "not sent, because the identity's login failed",
            Self::NoSession => "not sent, because the session's cookie or an injected value is missing",
            Self::NoPlaceToInject => {
                "not sent, because its payload has no place for a field that the session injects; write the payload \
                 as `form`, `multipart` or `json` to match, or add an `inject` entry with the same value for a `header`"
            }
            Self::SetupFailed => "not sent, because a setup step failed",
            Self::SendersOwnObject => {
                "not sent, because this identity's read of that id gave another object, which the write would change"
            }
            Self::MissingValue => "not sent, because a value that it needs was not captured",
            Self::UnsafeValue => "not sent, because a value in it would have changed the request's shape",
            Self::OtherOrigin => {
                "not sent, because the captured address is on another origin than the target's; capture only its id, \
                 with `segment: last`"
            }
            Self::NothingCaptured => "a capture found no value, an empty one or several",
            Self::Interrupted => "the run was interrupted while waiting for the answer",
            Self::Timeout => "the whole answer did not arrive within timeout_seconds",
            Self::Dns => "the target's host name did not resolve",
            Self::Connect => "could not connect to the target; check its scheme, host and port",
            Self::Tls => {
                "the TLS handshake failed; check that the port speaks TLS 1.2 or later, and whether it needs a client_cert"
            }
            Self::CertificateUntrusted => {
                "no trusted authority signed the TLS certificate; for a private one, set target.ca_file, and have the \
                 server send any intermediate certificate"
            }
            Self::CertificateExpired => {
                "the TLS certificate has expired or is not yet valid; renew it, or set this machine's clock"
            }
            Self::CertificateForAnotherName => {
                "the TLS certificate is for another host; use a name or address that its subjectAltName lists"
            }
            Self::CertificateWithoutNames => {
                "the TLS certificate has no subject alternative name, and a common name does not count; issue it again \
                 with `-addext subjectAltName=DNS:HOST`, or `IP:ADDRESS`"
            }
            Self::CertificateUnusable => {
                "the TLS certificate is malformed, revoked, not meant for a server, or signed in a way that is no longer \
                 accepted; issue a new one"
            }
            Self::Connection => "the connection broke, or what came back was not HTTP",
            Self::ProxyAuthentication => "a proxy asked for credentials",
            Self::RequestTimeout => "the target gave up waiting for the request",
            Self::RateLimited => "the target limited the rate; pass a low --rate, or raise --retries to wait longer",
            Self::ServerError => "the target failed",
            Self::Unrecognised => "the answer fits neither served_when nor denied_when",
            Self::BodyCutShort => "the body was cut short",
            Self::BodyTooLarge => "the body is larger than max_body_bytes",
            Self::Undecodable => "the body's content encoding could not be decoded",
            Self::NextPageUnknown => {
                "the answer admits to more rows, and names no next page on this origin; say how to ask for one with \
                 `rows` and `paginate`, or give the request `paged: false` if this answer is all there is"
            }
            Self::NextPageFailed => "a later page of the list was not served, or not in full",
            Self::TooManyPages => {
                "the list has more pages than max_pages; ask for larger pages, or raise target.max_pages"
            }
            Self::PageRepeated => {
                "asking for the next page gave the same page again; correct the parameter in `paginate`, or remove \
                 that key if the list has no pages"
            }
            Self::RowsNotFound => "`rows` does not lead to a list in this answer; correct its JSONPath",
            Self::StreamOpen => {
                "the event stream was still open; to show that a marker is absent from it, give the request `wait_seconds`"
            }
        }
    }
}
