//! Finds the recipe's interpreter for the name by which a reporter calls it, such as `python` for `.venv/bin/python3`.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
}

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

impl Language {
    /// Python 2 is another language, so its names are not Python's here.
    pub fn of(program: &str) -> Option<Self> {
        let name = file_name(program).trim_end_matches(".exe");
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        match stem {
            "python" | "py" if !name[stem.len()..].starts_with('2') => Some(Self::Python),
            "node" | "nodejs" => Some(Self::JavaScript),
            _ => None,
        }
    }

    pub fn interpreter(self, interpreters: &[String]) -> Option<&String> {
        interpreters.iter().find(|own| Self::of(own) == Some(self))
    }
}

pub fn find<'i>(called: &str, interpreters: &'i [String]) -> Option<&'i String> {
    let is_a_systems_path = called.starts_with('/') || Language::of(called).is_some();
    let namesake = || interpreters.iter().find(|own| is_a_systems_path && file_name(own) == file_name(called));
    (interpreters.iter().find(|own| *own == called))
        .or_else(namesake)
        .or_else(|| Language::of(called)?.interpreter(interpreters))
}

/// Whether the reporter named a minor version, such as `python3.9`, that the recipe's interpreter may not be.
pub fn is_another_version(called: &str, own: &str) -> bool {
    file_name(called) != file_name(own) && file_name(called).trim_end_matches(".exe").contains('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_name_of_a_language_finds_its_interpreter() {
        let interpreters = [".venv/bin/python", "python3.9", "node", "bash"].map(str::to_owned);
        for (called, expected) in [
            ("python", Some(".venv/bin/python")),
            ("python3", Some(".venv/bin/python")),
            ("/usr/bin/python3.11", Some(".venv/bin/python")),
            ("venv/bin/python3.9", Some("python3.9")),
            ("nodejs", Some("node")),
            ("/bin/bash", Some("bash")),
            ("./bash", None),
            ("python2.7", None),
            ("pythonista", None),
            ("sh", None),
        ] {
            assert_eq!(find(called, &interpreters).map(String::as_str), expected, "{called}");
        }
    }
}
