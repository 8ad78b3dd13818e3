//! Which names hold credentials, and which parts of a header are secret.

const CREDENTIAL_HEADER_SUBSTRINGS: [&str; 6] = ["auth", "cookie", "token", "key", "secret", "session"];
/// These words mark a credential anywhere in a parameter's or a field's name.
const CREDENTIAL_SUBSTRINGS: [&str; 11] = [
    "passw",
    "passcode",
    "passphrase",
    "credential",
    "signature",
    "jwt",
    "bearer",
    "hmac",
    "pwd",
    "client_assertion",
    "saml",
];
/// These mark a credential only as whole words, since `sig` is in `design` and `pin` in `shipping`.
const CREDENTIAL_WHOLE_WORDS: [&str; 12] =
    ["cert", "sig", "pw", "pass", "cred", "creds", "otp", "totp", "pin", "sid", "csrf", "xsrf"];
const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];

const HARMLESS_HEADERS: [&str; 15] = [
    "cache-control",
    "connection",
    "dnt",
    "hx-request",
    "origin",
    "pragma",
    "prefer",
    "range",
    "referer",
    "te",
    "user-agent",
    "x-http-method-override",
    "x-method-override",
    "x-real-ip",
    "x-requested-with",
];
const HARMLESS_HEADER_PREFIXES: [&str; 5] = ["accept", "content-", "if-", "sec-fetch-", "x-forwarded-"];

pub fn is_credential_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CREDENTIAL_HEADER_SUBSTRINGS.iter().any(|word| name.contains(word))
}

/// Only well-known headers are harmless. Any other value is kept secret, since gateways take keys under any name.
pub fn is_harmless_header(name: &str) -> bool {
    let lower = name.trim().to_ascii_lowercase();
    let is_known = HARMLESS_HEADERS.contains(&lower.as_str())
        || HARMLESS_HEADER_PREFIXES.iter().any(|prefix| lower.starts_with(prefix))
        || lower.ends_with("-version");
    is_known && !is_credential_like(name)
}

/// Whether the name of a query parameter, form field, JSON key, GraphQL argument or value suggests a credential.
pub fn is_credential_like(name: &str) -> bool {
    let lower = name.to_ascii_lowercase().replace("authori", "auth").replace("author", "").replace("keyword", "");
    is_credential_header(&lower)
        || CREDENTIAL_SUBSTRINGS.iter().any(|word| lower.contains(word))
        || words_of(name).any(|word| CREDENTIAL_WHOLE_WORDS.iter().any(|short| short.eq_ignore_ascii_case(word)))
}

/// Whether any `name=` or `name:` in the text suggests a credential. A raw body is then kept secret as a whole.
pub fn names_a_credential(text: &str) -> bool {
    let named = text.split_inclusive(['=', ':', '>']).filter(|piece| piece.ends_with(['=', ':', '>']));
    let mut names = named
        .filter_map(|piece| piece.rsplit(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty()));
    names.any(is_credential_like)
}

/// Whether even a number or a plain word is a secret under this name. That holds for `pin`, but not for `max_tokens`.
pub fn is_password_like(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    ["passw", "passcode", "passphrase", "pwd", "secret"].iter().any(|word| lower.contains(word))
        || words_of(name).last().is_some_and(|last| {
            ["token", "pin", "otp", "pw", "pass", "sig", "jwt"].iter().any(|word| word.eq_ignore_ascii_case(last))
        })
}

/// Whether the name is one like `sort_key` or `auth_type`, which has a credential's word in it but names an option.
pub fn names_a_setting(name: &str) -> bool {
    const WORDS: [&str; 14] = [
        "type",
        "kind",
        "mode",
        "method",
        "provider",
        "name",
        "sort",
        "order",
        "group",
        "field",
        "project",
        "issue",
        "feature",
        "partition",
    ];
    words_of(name).any(|word| WORDS.iter().any(|known| known.eq_ignore_ascii_case(word)))
}

/// Whether the name is one like `X-Org-Id`. Such a value may look random, but masking it would rename the paths that
/// repeat it, and so break their history.
pub fn names_an_id(name: &str) -> bool {
    const WORDS: [&str; 7] = ["id", "tenant", "org", "organization", "workspace", "account", "project"];
    let is_known = |last: &str| WORDS.iter().any(|known| known.eq_ignore_ascii_case(last));
    words_of(name).last().is_some_and(is_known) && !is_credential_like(name)
}

/// Whether the name suggests a token against cross-site request forgery.
pub fn is_csrf_like(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    ["csrf", "xsrf", "authenticity", "verificationtoken", "nonce"].iter().any(|word| lower.contains(word))
}

/// Splits a name such as `X-Amz-Sig`, `user_pw` or `userPin` into its words.
pub fn words_of(name: &str) -> impl Iterator<Item = &str> {
    let words = name.as_bytes().chunk_by(|a, b| {
        a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    });
    words.filter(|word| word[0].is_ascii_alphabetic()).filter_map(|word| str::from_utf8(word).ok())
}

/// Returns the name in a cookie's `name=value`.
pub fn cookie_name(cookie: &str) -> &str {
    cookie.split('=').next().unwrap_or_default().trim()
}

/// Splits `Bearer abc` into `Bearer ` and `abc`; the first part is empty when there is no scheme word.
pub fn split_scheme<'v>(header: &str, value: &'v str) -> (&'v str, &'v str) {
    let Some((word, rest)) = value.split_once(' ') else {
        return ("", value);
    };
    let takes_any_scheme = header.to_ascii_lowercase().ends_with("authorization");
    let is_scheme = SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word))
        || (takes_any_scheme && word.len() <= 20 && word.chars().all(|c| c.is_ascii_alphabetic() || c == '-'));
    if is_scheme { value.split_at(value.len() - rest.trim_start().len()) } else { ("", value) }
}

/// Splits a credential header's value into (public, secret) pairs: the scheme word and the token, or each cookie's name
/// and value. Joined in order, the pairs give the whole value again.
pub fn split_credential<'v>(header: &str, value: &'v str) -> Vec<(&'v str, &'v str)> {
    if !header.eq_ignore_ascii_case("cookie") {
        return vec![split_scheme(header, value)];
    }
    let starts = value.match_indices(';').map(|(offset, _)| offset);
    let mut start = 0;
    let cookies = starts.chain([value.len()]).map(|end| &value[std::mem::replace(&mut start, end)..end]);
    cookies
        .map(|cookie| match cookie.split_once('=') {
            // Base64 padding is not a cookie's `=`.
            Some((name, value)) if !value.starts_with('=') && !value.is_empty() => cookie.split_at(name.len() + 1),
            _ => cookie.split_at(cookie.len() - cookie.trim_start_matches([';', ' ']).len()),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_holds_a_credential_by_its_words() {
        for name in ["sig", "X-Amz-Signature=", "userPwd", "id_jwt", "credentials", "db_pass", "cardPin", "api_key"] {
            assert!(is_credential_like(name), "{name}");
        }
        for name in ["design", "assignee", "shipping", "passenger", "author", "keyword", "residence", "größe"] {
            assert!(!is_credential_like(name), "{name}");
        }
    }

    #[test]
    fn only_well_known_headers_are_harmless() {
        for name in ["Accept", "accept-language", "Content-Type", "X-GitHub-Api-Version", "If-Match"] {
            assert!(is_harmless_header(name), "{name}");
        }
        for name in ["X-Protection-Bypass", "X-Tenant", "X-Forwarded-Access-Token", "Content-Signature"] {
            assert!(!is_harmless_header(name), "{name}");
        }
    }
}
