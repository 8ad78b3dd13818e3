//! Shows the user's line under an error. The file may not even parse, so its secrets are unknown, and every value is
//! masked unless it is plainly harmless.

use unicode_width::UnicodeWidthStr;

use super::position::Position;
use crate::text::printable;

const MASK: &str = "***";
const CONTEXT_CHARACTERS: usize = 50;

/// The values of these keys are Veridor's own keywords or the user's names, never credentials.
const PUBLIC_KEYS: &[&str] = &[
    "access",
    "allow",
    "as",
    "bypass_cache",
    "denial_statuses",
    "digests",
    "expect_status",
    "expires",
    "from",
    "grant",
    "id",
    "json_pointer",
    "max_body_bytes",
    "max_pages",
    "method",
    "natural",
    "paged",
    "path",
    "present",
    "privilege_order",
    "require",
    "revoked",
    "role",
    "safe",
    "sees",
    "status",
    "timeout_seconds",
    "verdict",
    "version",
];

pub fn excerpt(file: &str, text: &str, at: Position) -> Vec<String> {
    let gutter = " ".repeat(at.line.to_string().len());
    let mut lines = vec![format!("{gutter}--> {file}:{}:{}", at.line, at.column)];
    let Some(line) = line_at(text, at).filter(|line| !line.trim().is_empty()) else {
        return lines;
    };
    let start = at.column.saturating_sub(1) as usize;
    let offending = start..start + at.width.max(1) as usize;
    let window =
        start.saturating_sub(CONTEXT_CHARACTERS)..offending.end.min(start + CONTEXT_CHARACTERS) + CONTEXT_CHARACTERS;
    let (mut before, mut marked, mut after) = (String::new(), String::new(), String::new());
    let mut column = 0;
    for (written, shown) in masked_tokens(line) {
        let span = column..column + written.chars().count();
        column = span.end;
        if span.start >= window.end {
            after.push('…');
            break;
        } else if span.end <= window.start {
            before = "…".to_owned();
        } else if span.end <= offending.start {
            before.push_str(&printable(shown));
        } else if span.start < offending.end {
            marked.push_str(&printable(shown));
        } else {
            after.push_str(&printable(shown));
        }
    }
    lines.push(format!("{} | {before}{marked}{after}", at.line));
    lines.push(format!("{gutter} | {}{}", " ".repeat(before.width()), "^".repeat(marked.width().max(1))));
    lines
}

pub fn line_at(text: &str, at: Position) -> Option<&str> {
    text.lines().nth(at.line.checked_sub(1)? as usize)
}

/// Splits the line into tokens, and returns each as it is written and as it may be shown.
fn masked_tokens(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = line;
    let mut public = false;
    let mut quote = None;
    let mut key_may_follow = true;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let length = match rest.find('}').filter(|_| rest.starts_with("${")) {
            Some(end) if rest[2..end].chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => end + 1,
            _ if is_separator(first, quote) => first.len_utf8(),
            _ => rest.find(|c| is_separator(c, quote)).unwrap_or(rest.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        if token.starts_with("${") && token.ends_with('}') {
            return Some((token, token));
        }
        if is_separator(first, quote) {
            match first {
                '"' | '\'' if quote.is_none() => quote = Some(first),
                '"' | '\'' => quote = None,
                '{' | ',' => key_may_follow = true,
                _ => {}
            }
            return Some((token, token));
        }
        if token == "-" && key_may_follow {
            return Some((token, token));
        }
        // A key with more than a name in it may be a whole `Name: value` put in quotes.
        let is_name = token.chars().all(|c| c.is_alphanumeric() || "_-.$<".contains(c));
        let is_key = std::mem::take(&mut key_may_follow) && ends_key(rest, quote);
        if is_key {
            public = PUBLIC_KEYS.contains(&token);
        }
        // What follows `?` or `=` may be a credential in a query.
        public &= !token.contains(['?', '=', '@']);
        let shown = ((is_key && is_name) || public) && !looks_random(token);
        Some((token, if shown { token } else { MASK }))
    })
}

fn is_separator(character: char, quote: Option<char>) -> bool {
    match quote {
        Some(quote) => character == quote,
        None => character.is_whitespace() || "\"'{}[]:,".contains(character),
    }
}

fn ends_key(rest: &str, quote: Option<char>) -> bool {
    match quote {
        Some(quote) => rest.strip_prefix(quote).is_some_and(|rest| rest.trim_start().starts_with(':')),
        None => rest.strip_prefix(':').is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace)),
    }
}

fn looks_random(text: &str) -> bool {
    const MIN_TOKEN_LENGTH: usize = 12;
    text.contains("vdr-")
        || text.split(['/', ' ']).any(|word| {
            let capitals = word.chars().filter(char::is_ascii_uppercase).count();
            let mixed_case = capitals > 4 && word.contains(|c: char| c.is_ascii_lowercase());
            word.len() >= MIN_TOKEN_LENGTH && (mixed_case || word.contains(|c: char| c.is_ascii_digit()))
        })
}

pub fn mask_random_words(text: &str) -> String {
    let words: Vec<&str> = text.split(' ').map(|word| if looks_random(word) { MASK } else { word }).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(line: &str) -> String {
        masked_tokens(line).map(|(_, shown)| shown).collect()
    }

    #[test]
    fn keys_references_and_vocabulary_stay() {
        assert_eq!(
            masked(r#"  - {"status": [404], headers: {X-Key: ${KEY}, Cookie: "a=b; c"}}"#),
            r#"  - {"status": [404], headers: {X-Key: ${KEY}, Cookie: "***"}}"#
        );
    }

    #[test]
    fn values_are_masked_however_they_are_written() {
        for line in [
            "password: hunter",
            "password: 'hunter",
            "base_url: http://bob:hunter@host",
            "path: /x?token=hunter",
            r#""path": "/x?token=hunter""#,
            r#"password: "a hunter: b""#,
            "password: a hunter: b",
            "hunter",
            r#""Authorization: Bearer hunter": """#,
            "# was hunter",
            "token: ${TOKEN:-hunter}",
        ] {
            assert!(!masked(line).contains("hunter"), "{line}");
        }
    }
}
