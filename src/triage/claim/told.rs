//! What a report without a block says happens, apart from what it denies, what it wishes for, and its script's code.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::EXCEPTION_TYPE;

/// Each name that may be a function's takes a search of the project.
const MAX_NAMES: usize = 20;

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&alternatives.join("|")).expect("a constant")
}

static END_OF_A_CLAUSE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"[,;.!?]\s", r"\s(and|but|so|which|where|when|while|because|(al)?though)\s"]));
static WISH: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"(?i)\b(should|ought|expect(s|ed)?|would|used to)\b"]));
static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"(?i)(\b(not?|never|without|unlike|instead of|rather than)|n['’]t)(\s+\S+){1,3}"]));
static START_OF_A_MESSAGE: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"(?i)(error|exception): "]));
static CRASH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(?i)crash|\bdie[sd]\b|\b(seg)?fault|abort|killed|core dump|corrupt|memory|over.?(flow|read|run)|sanitizer",
        r"\b(a|ub)san\b|out.of.bounds|after.free|double.free|null.pointer|denial.of.service|\bdos\b",
    ])
});
/// Flaws that show without any fault.
static QUIET_FLAW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(?i)pollut|injection|traversal|cross.site|bypass|disclos|code execution|(infinite|endless) loop",
        r"\b(xss|[cs]srf|xxe|rce|redos|hangs?)\b",
    ])
});
/// The ways in which people mark a word as a function's name.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"\b(\w+)\(",
        r"\b(\w+)`",
        r"\b(?:in|function|method) (?:\w+(?:\.|::))*(\w+)",
        r"\b(\w+) (?:function|method)\b",
        r"(?m:^[# ]*|\. )(\w+) (?:crashes|raises|throws|segfaults|overflows|aborts|reads|writes|leaks)\b",
        r"\b(\w+_\w+|[a-z]+[A-Z]\w*)\b",
    ])
});

#[derive(Clone, Default)]
pub struct Told {
    pub text: String,
    /// The first function of the project that the text names.
    pub function: Option<String>,
}

impl Told {
    /// `scripts` are the reporter's programs that run. Of their lines in the report, only the comments say anything.
    pub fn read(report: &str, scripts: &str, is_a_function: impl Fn(&str) -> bool) -> Self {
        let code: HashSet<&str> = scripts.lines().map(str::trim).collect();
        let lines = report.lines().map(|line| {
            let typed = line.trim().trim_start_matches(">>> ").trim_start_matches("... ").trim();
            let comment = || ["# ", "// ", "/* "].iter().find_map(|mark| Some(typed.split_once(mark)?.1));
            asserted(if code.contains(typed) { comment().unwrap_or_default() } else { line }) + "\n"
        });
        let text: String = lines.collect();
        let start = |pattern: &Regex| pattern.find(&text).map_or(usize::MAX, |found| found.start());
        // A report that leads with such a flaw mentions a fault only in passing.
        if start(&QUIET_FLAW) < start(&CRASH).min(start(&EXCEPTION_TYPE)) {
            return Self::default();
        }
        let mut seen = HashSet::new();
        let names = NAME.captures_iter(&text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
        let names = names.filter(|name| *name != "main" && !EXCEPTION_TYPE.is_match(name) && seen.insert(*name));
        let function = names.take(MAX_NAMES).find(|name| is_a_function(name)).map(str::to_owned);
        Self { text, function }
    }

    pub fn exception_types(&self) -> impl Iterator<Item = &str> {
        EXCEPTION_TYPE.find_iter(&self.text).map(|found| found.as_str())
    }

    /// The rest of each line that has `KIND: `.
    pub fn messages_of(&self, kind: &str) -> Vec<&str> {
        self.text.lines().filter_map(|line| Some(line.split_once(&format!("{kind}: "))?.1)).collect()
    }

    pub fn has_a_crash(&self) -> bool {
        CRASH.is_match(&self.text)
    }
}

/// The line without its wishes and denials. A quoted message stays whole, since it may say "is not a function".
fn asserted(line: &str) -> String {
    let (own, message) = line.split_at(START_OF_A_MESSAGE.find(line).map_or(line.len(), |found| found.end()));
    let (mut kept, mut start) = (String::new(), 0);
    let ends = END_OF_A_CLAUSE.find_iter(own).map(|end| end.range()).chain(std::iter::once(own.len()..own.len()));
    for end in ends {
        let clause = &own[start..end.start];
        if !WISH.is_match(clause) {
            kept += &DENIAL.replace_all(clause, "");
        }
        start = end.end;
        kept += &own[end];
    }
    if START_OF_A_MESSAGE.is_match(&kept) { kept + message } else { kept }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_report_asserts_is_told() {
        for (report, types, function) in [
            ("half(0) raises KeyError. Unlike #3 this is not a TypeError.", "KeyError", Some("half")),
            ("A KeyError in half. It should raise TypeError, as parse() does.", "KeyError", Some("half")),
            ("`parse` does not check, so it raises KeyError instead of ValueError", "KeyError", Some("parse")),
            ("It prints true. A TypeError was expected.", "", None),
            ("Prototype pollution in parse. Other code then gets a TypeError.", "", None),
            ("The `int` filter raises KeyError in the end\nhalf(TypeError)", "KeyError", None),
            (">>> half(0)  # KeyError", "KeyError", None),
        ] {
            let told =
                Told::read(report, "half(TypeError)\nhalf(0)  # KeyError", |name| ["half", "parse"].contains(&name));
            assert_eq!(told.exception_types().collect::<String>(), types, "{report}");
            assert_eq!(told.function.as_deref(), function, "{report}");
        }
        let told = Told::read("TypeError: f is not a function", "", |_| false);
        assert_eq!(told.messages_of("TypeError"), ["f is not a function"]);
    }
}
