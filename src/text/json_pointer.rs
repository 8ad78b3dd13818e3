//! Turns a key into a step of a JSON pointer (RFC 6901), and back.

pub fn step_for(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// `step` is without its slash.
pub fn key_of(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

#[cfg(test)]
mod tests {
    use super::{key_of, step_for};

    #[test]
    fn a_key_that_looks_escaped_comes_back_as_it_was() {
        assert_eq!(step_for("a/~1"), "/a~1~01");
        assert_eq!(key_of("a~1~01"), "a/~1");
    }
}
