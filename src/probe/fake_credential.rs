//! Makes up a credential that looks like a real one, so that the target treats it as it treats a dead one
//! rather than as a malformed request.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use rand::distr::{Alphanumeric, SampleString};
use rand::seq::IndexedRandom;

use crate::suite::credential::split_credential;

/// With fewer random characters than this, a made-up token could match a real one.
const MIN_RANDOM_CHARACTERS: usize = 16;

pub fn fabricate(header: &str, real: &str) -> String {
    let piece = |(public, secret): (&str, &str)| {
        let made_up = if secret.is_empty() {
            String::new()
        } else if public.trim().eq_ignore_ascii_case("basic") {
            // The user name is made up too, so that no real account collects failed logins.
            STANDARD.encode(format!("veridor-{}:{}", random(8), random(24)))
        } else {
            made_up(Some(secret))
        };
        format!("{public}{made_up}")
    };
    split_credential(header, real).into_iter().map(piece).collect()
}

/// Returns a random token, shaped like `real` if that is given.
pub fn made_up(real: Option<&str>) -> String {
    real.and_then(like_jwt).unwrap_or_else(|| like_token(real.unwrap_or_default()))
}

fn like_jwt(real: &str) -> Option<String> {
    let [header, _claims, signature] = real.split('.').collect::<Vec<_>>().try_into().ok()?;
    let signature_length = URL_SAFE_NO_PAD.decode(signature).ok().filter(|_| header.starts_with("eyJ"))?.len();
    let claims = format!(r#"{{"sub":"veridor-{}"}}"#, random(16));
    let (claims, signature) = (URL_SAFE_NO_PAD.encode(claims), URL_SAFE_NO_PAD.encode(random(signature_length)));
    Some(format!("{header}.{claims}.{signature}"))
}

fn like_token(real: &str) -> String {
    let is_hex = real.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let letters = if is_hex { 6 } else { 26 };
    let mut made_up: String = real
        .chars()
        .map(|character| {
            let alphabet: &[u8] = match character {
                '0'..='9' => b"0123456789",
                'a'..='z' => &b"abcdefghijklmnopqrstuvwxyz"[..letters],
                'A'..='Z' => &b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"[..letters],
                punctuation => return punctuation,
            };
            alphabet.choose(&mut rand::rng()).map_or(character, |&byte| byte.into())
        })
        .collect();
    let randomised = real.chars().filter(char::is_ascii_alphanumeric).count();
    made_up.push_str(&random(MIN_RANDOM_CHARACTERS.saturating_sub(randomised)));
    made_up
}

fn random(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}
