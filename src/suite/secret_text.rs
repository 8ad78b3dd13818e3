//! Finds secrets in a text by the name before them or by their shape.

use std::ops::Range;

use super::credential::{is_credential_like, is_password_like, names_a_setting, names_an_id};

/// A shorter value may be an ordinary word, and hiding that word everywhere would give it away.
pub const MIN_KNOWN_SECRET_LENGTH: usize = 12;
const MIN_RANDOM_RUN_LENGTH: usize = 16;
const MIN_SHAPED_TOKEN_LENGTH: usize = 20;

/// The prefixes of the tokens of widely used services. `eyJ` begins a JWT.
const TOKEN_PREFIXES: [&str; 32] = [
    "eyJ",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "glrt-",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "whsec_",
    "sk-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "GOCSPX-",
    "npm_",
    "pypi-",
    "hf_",
    "shpat_",
    "SG.",
    "dop_v1_",
    "hvs.",
    "sb_secret_",
];

/// Returns the ranges of the secrets, sorted by their start. They may overlap.
pub fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<_> = named_secrets(text).chain(shaped_secrets(text)).chain(private_key(text)).collect();
    found.sort_by_key(|range| range.start);
    found
}

/// Whether a secret is so unlike ordinary text that it can be hidden wherever else it stands.
pub fn is_recognisable(name: &str, value: &str) -> bool {
    value.len() >= MIN_KNOWN_SECRET_LENGTH
        && ((has_random_run(value) && !names_an_id(name))
            || (is_credential_like(name) && is_secret_by_name(name, value) && has_letters_and_digits(value))
            || (is_password_like(name) && value.len() >= MIN_RANDOM_RUN_LENGTH))
}

/// Whether the value is a secret under this name. `key=theme`, `max_tokens=100` and `auth_type=oauth2` are not.
pub fn is_secret_by_name(name: &str, value: &str) -> bool {
    let is_plain = (value.len() < MIN_KNOWN_SECRET_LENGTH && !has_letters_and_digits(value))
        || (names_a_setting(name) && !has_random_run(value));
    // Many harmless values are also named `code` or `ticket`, so only a random-looking one counts.
    let is_one_time_code = ["code", "ticket"].contains(&name) && has_random_run(value);
    is_one_time_code || (is_credential_like(name) && (is_password_like(name) || !is_plain))
}

fn has_letters_and_digits(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_alphabetic()) && text.contains(|c: char| c.is_ascii_digit())
}

/// Whether the value has a long run of letters and digits. A UUID has none, so ids are not taken for secrets.
fn has_random_run(value: &str) -> bool {
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    runs.any(|run| run.len() >= MIN_RANDOM_RUN_LENGTH && has_letters_and_digits(run))
}

/// Finds secrets written `name=value`, as in a URL, or `name: "value"`, as in GraphQL or JSON.
fn named_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(['=', ':']).filter_map(|(offset, sign)| {
        let before = text[..offset].trim_end_matches(['"', '\'', ' ']);
        let name = &before[before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c)).len()..];
        let after = &text[offset + 1..];
        if !is_credential_like(name) && !["code", "ticket"].contains(&name) {
            return password_in_url(after).map(|range| offset + 1 + range.start..offset + 1 + range.end);
        }
        let unquoted = || if sign == "=" { bare_value(after) } else { graphql_value(name, after) };
        let value = quoted_value(after).or_else(unquoted)?;
        let written = &after[value.clone()];
        let is_reference = written.starts_with('{') || written.starts_with("${");
        (!written.is_empty() && !is_reference && is_secret_by_name(name, written))
            .then(|| offset + 1 + value.start..offset + 1 + value.end)
    })
}

fn quoted_value(text: &str) -> Option<Range<usize>> {
    let opened = text.trim_start();
    let quote = ["\"\"\"", "\"", "'"].into_iter().find(|quote| opened.starts_with(quote))?;
    let start = text.len() - opened.len() + quote.len();
    let is_escaped = |end: usize| (end - text[..end].trim_end_matches('\\').len()) % 2 == 1;
    let mut ends = text[start..].match_indices(quote).map(|(length, _)| start + length);
    ends.find(|end| !is_escaped(*end)).map(|end| start..end)
}

/// Finds a GraphQL value that does not start with a quote: a number under a password's name, the strings in a list or
/// an object, or a variable's default after its type.
fn graphql_value(name: &str, text: &str) -> Option<Range<usize>> {
    let start = text.len() - text.trim_start().len();
    let end_of = |is_part: fn(char) -> bool| text.len() - text[start..].trim_start_matches(is_part).len();
    let digits = start..end_of(|c| c.is_ascii_digit());
    if !digits.is_empty() {
        return is_password_like(name).then_some(digits);
    }
    let after_type = end_of(|c| c.is_ascii_alphanumeric() || "_![] ".contains(c));
    let opened = if text[after_type..].starts_with('=') { after_type + 1 } else { start };
    let string_from = |from: usize| {
        let before = text[from..].find(['"', ']', '}', '$']).filter(|at| text[from + at..].starts_with('"'))?;
        quoted_value(&text[from + before..]).map(|it| from + before + it.start..from + before + it.end)
    };
    let is_nested = text[opened..].trim_start().starts_with(['[', '{']);
    let first = string_from(opened).filter(|_| is_nested || opened != start)?;
    let strings = std::iter::successors(Some(first.clone()), |last| string_from(last.end + 1).filter(|_| is_nested));
    strings.last().map(|last| first.start..last.end)
}

fn bare_value(text: &str) -> Option<Range<usize>> {
    Some(0..text.find(|c: char| c.is_whitespace() || "&;,\"'<>()@#".contains(c)).unwrap_or(text.len()))
}

/// Finds the password in `//user:password@host`. `text` starts after the scheme's colon.
fn password_in_url(text: &str) -> Option<Range<usize>> {
    let authority = text.strip_prefix("//")?.split(|c: char| c.is_whitespace() || "/?#\"'".contains(c)).next()?;
    let (user_and_password, _) = authority.rsplit_once('@')?;
    let start = 2 + user_and_password.find(':')? + 1;
    Some(start..2 + user_and_password.len()).filter(|password| !password.is_empty())
}

fn shaped_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_a_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    let mut start = 0;
    text.as_bytes().chunk_by(move |a, b| is_in_a_token(a) == is_in_a_token(b)).filter_map(move |word| {
        // The two digits of a percent-escape do not belong to the word after it.
        let escape = if text.as_bytes()[..start].ends_with(b"%") { word.len().min(2) } else { 0 };
        let range = start + escape..start + word.len();
        start = range.end;
        (is_in_a_token(&word[0])
            && range.len() >= MIN_SHAPED_TOKEN_LENGTH
            && is_shaped_like_a_token(&text[range.clone()]))
        .then_some(range)
    })
}

fn is_shaped_like_a_token(word: &str) -> bool {
    // A slug may begin like a token, as `sk-learn-tutorial-2` does, but has no long part with a digit or a capital.
    let is_random = |part: &str| part.len() >= 10 && part.contains(|c: char| !c.is_ascii_lowercase());
    TOKEN_PREFIXES.iter().any(|prefix| {
        word.strip_prefix(prefix).is_some_and(|rest| rest.split(['-', '_', '.']).any(is_random))
            && (*prefix != "eyJ" || word.matches('.').count() >= 2)
    })
}

fn private_key(text: &str) -> Option<Range<usize>> {
    const LABEL: &str = "PRIVATE KEY-----";
    let start = text.find(LABEL)? + LABEL.len();
    Some(start..text.rfind("-----END").filter(|end| *end > start)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<&str> {
        secrets_in(text).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn a_secret_is_found_by_its_name_or_its_shape() {
        for (text, secret) in [
            ("GET /docs/{id}?access_token=abc&page=2", "abc"),
            ("GET /a?X-Amz-Signature=9f8e7d@bob", "9f8e7d"),
            ("/back?code=4f9a8b7c6d5e4f3a2b1c", "4f9a8b7c6d5e4f3a2b1c"),
            (r#"mutation { login(user: "ann", password: "a \"b\" c") { id } }"#, r#"a \"b\" c"#),
            (r#"{ a(pwd: """hun"ter""") }"#, r#"hun"ter"#),
            (r#"{"apiKey":"k1x9"}"#, "k1x9"),
            (r#"{ a(tokens: ["k1", "k2"], n: "x") }"#, r#"k1", "k2"#),
            (r#"{ a(credentials: {value: "k1x9"}, n: "x") }"#, "k1x9"),
            ("{ a(pin: 83920174) }", "83920174"),
            (r#"query($token: String! = "k1x9", $n: String = "x") { a }"#, "k1x9"),
            ("Bearer%20eyJhbGciOiJIUzI1NiJ9.e30.c2ln", "eyJhbGciOiJIUzI1NiJ9.e30.c2ln"),
            ("postgres://ann:hunter@db/app", "hunter"),
            ("/share/eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln/é", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"),
            ("with ghp_0123456789abcdefghij again", "ghp_0123456789abcdefghij"),
            ("-----BEGIN PRIVATE KEY-----abc-----END PRIVATE KEY-----", "abc"),
        ] {
            assert_eq!(found(text), [secret], "{text}");
        }
    }

    #[test]
    fn ordinary_text_and_references_are_left_alone() {
        for text in [
            "GET /settings?key=theme&max_tokens=100&code=DE",
            "GET /issues?projectKey=PROJ1&sort_key=created_at_desc&auth_type=oauth2",
            "{ a(max_tokens: 100, token: [$t], n: \"x\") }",
            "GET /a?token={token}&sig=${SIG}",
            "query($token: String!) { a(token: $token) }",
            "/posts/sk-learn-tutorial-for-beginners-2",
            "https://example.com:8443/a@b",
            "session: expired",
            "token=",
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }

    #[test]
    fn only_a_value_unlike_ordinary_text_is_hidden_elsewhere() {
        assert!(is_recognisable("X-Bypass", "S3cr3tValue9f8e7d6c5b4a"));
        assert!(is_recognisable("api_key", "550e8400-e29b-41d4-a716-446655440000"));
        assert!(is_recognisable("password", "correct horse battery"));
        assert!(!is_recognisable("X-Tenant", "550e8400-e29b-41d4-a716-446655440000"));
        assert!(!is_recognisable("X-Org-Id", "507f1f77bcf86cd799439011"));
        assert!(is_recognisable("X-Session-Id", "507f1f77bcf86cd799439011"));
        assert!(!is_recognisable("session_type", "conference-talk"));
        assert!(!is_recognisable("password", "password1"));
    }
}
