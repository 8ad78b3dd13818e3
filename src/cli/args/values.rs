//! Reads the values that several flags take.

pub fn seconds(written: &str) -> std::result::Result<std::time::Duration, String> {
    const A_DAY: f64 = 86_400.0;
    let seconds = written.trim().trim_end_matches('s').parse().ok().filter(|seconds| (0.0..=A_DAY).contains(seconds));
    seconds
        .map(std::time::Duration::from_secs_f64)
        .ok_or_else(|| format!("write a number of seconds from 0 to {A_DAY}"))
}

/// Treats a blank argument as absent, because CI passes an unset variable as an empty argument.
pub fn non_empty(argument: Option<String>) -> Option<String> {
    argument.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Masks anything that looks like a secret in a note, for a command that has no suite to tell it the real secrets.
pub fn note(argument: Option<String>) -> Option<String> {
    non_empty(argument).map(|text| crate::suite::KnownSecrets::default().mask(&text))
}

pub fn rate(written: &str) -> std::result::Result<f64, &'static str> {
    let rate = written.trim().trim_end_matches("/s").parse().ok().filter(|rate| (0.001..=1e9).contains(rate));
    rate.ok_or("write a number of requests a second, such as 2 or 0.5")
}
