//! Recognises a request that signs a user in or out.

use serde_json::Value;

use super::exchange::Payload;

/// A path that ends in one of these is a login with any method.
const ACTIONS: [&str; 7] = ["login", "logon", "signin", "logout", "logoff", "signout", "authenticate"];
/// A read of one of these lists or shows something, so only a write is a login.
const SESSIONS: [&str; 2] = ["session", "sessions"];
const TOKENS: [&str; 4] = ["token", "tokenauth", "apitokenauth", "jwt"];
const PROTOCOLS: [&str; 5] = ["auth", "oauth", "oauth2", "oidc", "openidconnect"];
/// A request under a login's path that ends in one of these makes or changes an account, though it has a password.
const ACCOUNT_CHANGES: [&str; 8] = ["register", "registration", "signup", "user", "users", "account", "accounts", "me"];
const USER_NAMES: [&str; 6] = ["user", "login", "mail", "identi", "account", "name"];

pub fn is_login(method: &str, path: &str, payload: &Payload) -> bool {
    let route = path.split('?').next().unwrap_or_default();
    let words: Vec<String> = route.split('/').filter(|segment| !segment.is_empty()).map(word_of).collect();
    let Some((last, before)) = words.split_last() else { return false };
    let last = last.as_str();
    let is_under = |known: &[&str]| before.iter().any(|word| known.contains(&word.as_str()));
    if ACTIONS.contains(&last) || (last == "authorize" && is_under(&PROTOCOLS)) {
        return true;
    }
    if !matches!(method, "POST" | "DELETE") {
        return false;
    }
    if SESSIONS.contains(&last) || TOKENS.contains(&last) {
        return true;
    }
    if method == "DELETE" {
        return false;
    }
    let is_about_logins =
        PROTOCOLS.contains(&last) || [&ACTIONS[..], &SESSIONS, &TOKENS, &PROTOCOLS].into_iter().any(is_under);
    let is_renewal = last == "refresh" && (is_under(&TOKENS) || is_under(&PROTOCOLS));
    let changes_an_account =
        ACCOUNT_CHANGES.contains(&last) || is_under(&ACCOUNT_CHANGES[..3]) || last.contains("passw");
    is_renewal || (is_about_logins && !changes_an_account && has_password_and_user_name(payload))
}

/// Gives `sign_in`, `Sign-In` and `signin.php` one spelling.
fn word_of(segment: &str) -> String {
    segment.split(['.', ';']).next().unwrap_or_default().replace(['-', '_'], "").to_ascii_lowercase()
}

fn has_password_and_user_name(payload: &Payload) -> bool {
    match payload {
        Payload::Json(value) => json_has_both(value),
        Payload::Form(fields) => has_both(fields.iter().map(|(name, _)| name)),
        Payload::Multipart(parts) => has_both(parts.iter().map(|part| &part.name)),
        Payload::Nothing | Payload::Text(_) | Payload::Unreadable => false,
    }
}

fn json_has_both(value: &Value) -> bool {
    value.as_object().is_some_and(|object| has_both(object.keys()) || object.values().any(json_has_both))
}

fn has_both<'n>(names: impl Iterator<Item = &'n String>) -> bool {
    let is_password = |name: &String| name.contains("passw") || matches!(name.as_str(), "pass" | "pwd");
    let (passwords, others): (Vec<_>, Vec<_>) = names.map(|name| name.to_ascii_lowercase()).partition(is_password);
    // A second password is a new one, or the confirmation of one.
    passwords.len() == 1 && others.iter().any(|name| USER_NAMES.iter().any(|word| name.contains(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_known_by_its_path_and_its_fields() {
        let credentials = r#"{"user": {"email": "a", "password": "b"}}"#;
        for (method, path, json, expected) in [
            ("POST", "/users/sign_in.json?next=/", "null", true),
            ("GET", "/Logout/", "null", true),
            ("GET", "/oauth2/v1/authorize", "null", true),
            ("POST", "/oauth/token", "null", true),
            ("POST", "/token/refresh", "null", true),
            ("DELETE", "/session", "null", true),
            ("POST", "/auth/local", credentials, true),
            ("POST", "/auth/reset-password", credentials, false),
            ("POST", "/auth/local", "{}", false),
            ("POST", "/auth/register", credentials, false),
            ("POST", "/auth/sign-up/email", credentials, false),
            ("POST", "/auth/reset", r#"{"name": "a", "password": "b", "new_password": "c"}"#, false),
            ("POST", "/admin/users", credentials, false),
            ("POST", "/users/ann/tokens", "null", false),
            ("POST", "/payments/1/authorize", "null", false),
            ("GET", "/sessions", "null", false),
            ("PUT", "/sessions", "null", false),
            ("DELETE", "/sessions/7", "null", false),
            ("POST", "/notes?next=/login", "null", false),
            ("POST", "/", credentials, false),
        ] {
            let payload = Payload::Json(json.parse().unwrap());
            assert_eq!(is_login(method, path, &payload), expected, "{method} {path}");
        }
    }
}
