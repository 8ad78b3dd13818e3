//! A report's `expect.signature` for a fault: what happens, and optionally `in FUNCTION`.

use super::{Component, Fit, function};
use crate::triage::sandbox::signal_name;

const SIGNALS_IN_WORDS: [(&str, &[&str]); 4] = [
    ("SIGSEGV", &["segmentation fault", "segfault"]),
    ("SIGABRT", &["abort", "assertion"]),
    ("SIGFPE", &["floating point exception"]),
    ("SIGBUS", &["bus error"]),
];
/// Each row pairs parts of the sanitizers' names for a fault with the phrases that people use for it.
const FAULTS_IN_WORDS: [(&[&str], &[&str]); 10] = [
    (
        &["buffer-overflow", "buffer-underflow", "container-overflow", "out-of-bounds", "insufficient-object-size"],
        &[
            "buffer overflow",
            "buffer overrun",
            "buffer underflow",
            "heap overflow",
            "out of bounds",
            "oob",
            "overread",
            "over read",
            "stack smashing",
        ],
    ),
    (&["use-after"], &["use after", "uaf", "dangling pointer"]),
    (&["double-free"], &["double free"]),
    (&["SEGV", "null-pointer"], &["null pointer", "null dereference", "null deref", "segv", "sigsegv"]),
    (&["FPE", "divide-by-zero"], &["by zero"]),
    (&["memory-leak"], &["leak", "leaks", "leaked"]),
    (&["stack-overflow"], &["stack overflow", "recursion", "stack exhaustion"]),
    (&["integer-overflow"], &["integer overflow"]),
    (&["shift"], &["shift"]),
    (&["data-race"], &["race"]),
];
/// The phrases in which "read" or "write" is the faulty access, and not what the program is for.
const ACCESSES: [&str; 13] = [
    "bounds ACCESS",
    "oob ACCESS",
    "overflow ACCESS",
    "free ACCESS",
    "invalid ACCESS",
    "overACCESS",
    "over ACCESS",
    "ACCESS of size",
    "ACCESS out of",
    "ACCESS past",
    "ACCESS beyond",
    "ACCESS after free",
    "ACCESS overflow",
];
const REGIONS: [&str; 3] = ["heap", "stack", "global"];

pub struct Signature<'s> {
    whole: &'s str,
    what: &'s str,
    place: &'s str,
}

/// Turns `Heap buffer overflow` into `-heap-buffer-overflow-`, so that a search finds only whole words.
fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold("-".to_owned(), |joined, word| joined + &word.to_lowercase() + "-")
}

impl<'s> Signature<'s> {
    pub fn parse(written: &'s str) -> Self {
        let whole = written.trim();
        let (what, place) = whole.rsplit_once(" in ").unwrap_or((whole, ""));
        Self { whole, what, place: place.trim() }
    }

    /// Reads a whole report as if it were a signature that names no place.
    pub fn of_prose(prose: &'s str) -> Self {
        Self { whole: prose, what: prose, place: "" }
    }

    /// The exception's type, without the code that Node adds, as in `RangeError [ERR_OUT_OF_RANGE]`.
    pub fn exception_type(&self) -> &str {
        let before_the_message = self.what.split(": ").next().unwrap_or_default();
        before_the_message.split(" [").next().unwrap_or_default().trim().trim_end_matches(':')
    }

    /// The function that follows `in`. The result names no place if those words belong to the exception's `message`, as
    /// in `Unexpected token in JSON`.
    pub fn place(&self, message: &str) -> Component {
        let is_quoted = self.whole.split_once(':').is_some_and(|(_, quoted)| message.contains(quoted.trim()));
        let is_a_file = |word: &&str| {
            word.contains('/')
                || word.split_once(':').is_some_and(|(_, line)| line.starts_with(|c: char| c.is_ascii_digit()))
        };
        let named = self.place.split(" at ").next().unwrap_or_default().split(' ').take_while(|word| !is_a_file(word));
        Component {
            file: None,
            function: if is_quoted { Vec::new() } else { function::parts(&named.collect::<Vec<_>>().join(" ")) },
        }
    }

    pub fn without_its_place(&self) -> &'s str {
        self.what
    }

    /// Only naming the other kind of access, and not this one, is wrong.
    pub fn fits_access(&self, is_write: Option<bool>) -> bool {
        let names = |access: &str| ACCESSES.iter().any(|phrase| self.says(&phrase.replace("ACCESS", access)));
        let (reads, writes) = (names("read") || names("reads"), names("write") || names("writes"));
        is_write.is_none_or(|is_write| reads == writes || writes == is_write)
    }

    pub fn names_a_signal(&self) -> bool {
        SIGNALS_IN_WORDS.iter().any(|(signal, _)| self.fits_signal(signal))
    }

    pub fn fits_exception(&self, kind: &str, message: &str) -> bool {
        let quoted = self.what.split_once(": ").map_or("", |(_, quoted)| quoted.trim());
        kind.rsplit('.').next() == self.exception_type().rsplit('.').next() && message.contains(quoted)
    }

    pub fn says(&self, phrase: &str) -> bool {
        words(self.what).contains(&words(phrase))
    }

    /// The signature is wrong only if it names a different fault. `message` is UBSan's description, if there is one.
    pub fn fits_kind(&self, kind: &str, message: &str) -> Fit {
        let is_its_row = |kinds: &[&str]| kinds.iter().any(|part| kind.contains(part));
        let said: Vec<_> =
            FAULTS_IN_WORDS.iter().filter(|(_, phrases)| phrases.iter().any(|phrase| self.says(phrase))).collect();
        let own_region = REGIONS.iter().find(|region| kind.contains(&format!("{region}-")));
        let is_elsewhere =
            own_region.is_some_and(|own| !self.says(own) && REGIONS.iter().any(|region| self.says(region)));
        let quotes_ubsan = !message.is_empty()
            && (self.says(message) || self.says("undefined behavior") || self.says("undefined behaviour"));
        match said.iter().any(|(kinds, _)| is_its_row(kinds)) || self.says(kind) || quotes_ubsan {
            _ if is_elsewhere => Fit::No,
            true => Fit::Yes,
            false if said.is_empty() => Fit::Maybe,
            false => Fit::No,
        }
    }

    pub fn fits_signal(&self, signal: &str) -> bool {
        let in_words = SIGNALS_IN_WORDS
            .iter()
            .filter(|(name, _)| *name == signal)
            .flat_map(|(_, phrases)| phrases.iter().copied());
        let is_its_number =
            self.what.trim_start_matches("signal").trim().parse().is_ok_and(|number| signal_name(number) == signal);
        is_its_number
            || [signal, signal.trim_start_matches("SIG")].into_iter().chain(in_words).any(|name| self.says(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_in_a_reporters_words_fits_and_only_another_kind_is_wrong() {
        for (written, kind, fit) in [
            ("heap-based buffer overflow in f", "heap-buffer-overflow", Fit::Yes),
            ("AddressSanitizer: heap-buffer-overflow src/a.c:8 in f", "heap-buffer-overflow", Fit::Yes),
            ("out-of-bounds read", "out-of-bounds-index", Fit::Yes),
            ("null pointer dereference", "SEGV", Fit::Yes),
            ("detected memory leaks", "memory-leak", Fit::Yes),
            ("division by zero", "FPE", Fit::Yes),
            ("stack buffer overflow", "heap-buffer-overflow", Fit::No),
            ("stack overflow", "stack-buffer-overflow", Fit::No),
            ("use after free", "double-free", Fit::No),
            ("memory corruption", "heap-buffer-overflow", Fit::Maybe),
        ] {
            assert_eq!(Signature::parse(written).fits_kind(kind, ""), fit, "{written}");
        }
    }

    #[test]
    fn the_place_is_a_function_wherever_its_file_stands() {
        for (written, function) in [
            ("x in function f", "f"),
            ("x in f() at a.c:8", "f"),
            ("x in f src/a.c:8", "f"),
            ("x in src/a.c:8", ""),
            ("E: token in JSON", ""),
        ] {
            assert_eq!(Signature::parse(written).place("token in JSON at 3").to_string(), function, "{written}");
        }
    }
}
