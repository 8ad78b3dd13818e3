//! The text that each `format` of a schema gets.

use super::hosts;

pub const URL: &str = "https://example.invalid/";
pub const MAILBOX: &str = "someone@example.invalid";
pub const HOST: &str = "example.invalid";
/// A date is fixed, so that the same description gives the same suite, and it is far off, since many must not be past.
pub const DATE: &str = "2037-01-01";
pub const TIME: &str = "2037-01-01T12:00:00Z";

pub fn in_the_format(format: &str) -> Option<&'static str> {
    Some(match format {
        "date-time" | "datetime" => TIME,
        "date" => DATE,
        "time" => "12:00:00Z",
        "duration" => "PT1H",
        "email" | "idn-email" => MAILBOX,
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => URL,
        "hostname" | "idn-hostname" => HOST,
        "ipv4" | "ip" | "ipvanyaddress" => hosts::RESERVED_ADDRESSES[0],
        "ipv6" => hosts::RESERVED_ADDRESSES[1],
        "uuid" | "uuid4" => "00000000-0000-4000-8000-000000000000",
        "int32" | "int64" | "decimal" => "1",
        _ => return None,
    })
}
