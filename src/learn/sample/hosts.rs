//! Recognises a text that names a host. A target may connect to whatever it is given, so no such example is sent.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// These are set aside for documentation, and are not routed.
pub const RESERVED_ADDRESSES: [&str; 2] = ["192.0.2.1", "2001:db8::1"];

/// Whether one of Veridor's own texts takes the place of a host.
pub fn is_a_stand_in(text: &str) -> bool {
    text.contains(".invalid") || RESERVED_ADDRESSES.contains(&text)
}

/// Whether the test accepts any text or key of the value.
pub fn is_in(value: &Value, names_one: fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => names_one(text),
        Value::Array(items) => items.iter().any(|it| is_in(it, names_one)),
        Value::Object(members) => members.iter().any(|(key, it)| names_one(key) || is_in(it, names_one)),
        _ => false,
    }
}

/// For an option of an `enum`, where a word with a dot is far more often the name of an event.
pub fn surely_names_one(text: &str) -> bool {
    static SURE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)://|^//|\S@\S|localhost|\d+(\.\d+){3}|::\d|[0-9a-f]::|(:[0-9a-f]{1,4}){7}|\w\.(com|net|org|io|dev|local|internal)\b";
        Regex::new(pattern).expect("it is valid")
    });
    SURE.is_match(text)
}

pub fn may_name_one(text: &str) -> bool {
    static DOTTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\w\.\p{L}{2}|^[\p{L}][\w-]*:\d{2,5}\b").expect("it is valid"));
    surely_names_one(text) || DOTTED.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::{may_name_one, surely_names_one};

    #[test]
    fn an_address_in_any_spelling_names_a_host() {
        for text in [
            "https://a/b",
            "//a",
            "ann@b",
            "see example.com",
            "10.0.0.1",
            "[::1]",
            "fe80::1",
            "1:0:0:0:0:0:0:a",
            "LOCALHOST:80",
        ] {
            assert!(surely_names_one(text), "{text}");
        }
        for text in ["db.corp.de", "redis:6379", "order.created"] {
            assert!(may_name_one(text) && !surely_names_one(text), "{text}");
        }
        for text in ["Two words. More", "1.2.3", "12:30", "a/b"] {
            assert!(!may_name_one(text), "{text}");
        }
    }
}
