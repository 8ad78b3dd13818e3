//! Decides whether a report that has no signature can mean a fault that happened.

use super::error_line;
use super::fault::Fault;
use crate::triage::claim::{Component, Fit, Oracle, Signature, Told, class, function};

pub fn tells_of(told: &Told, fault: &Fault) -> bool {
    // Prose often names the function that was called, so that may be at any depth of the stack.
    let is_in_the_stack =
        |name: &String| fault.fits_place(&Component { file: None, function: vec![name.clone()] }) != Fit::No;
    told.function.as_ref().is_none_or(is_in_the_stack)
        && if fault.oracle == Oracle::Exception {
            tells_of_the_exception(told, fault)
        } else {
            tells_of_the_crash(told, fault)
        }
}

fn tells_of_the_crash(told: &Told, fault: &Fault) -> bool {
    let (said, oracle) = (Signature::of_prose(&told.text), Oracle::told_of_in(&told.text, false));
    let is_another_class = fault.oracle == Oracle::Sanitizer
        && said.says("cwe")
        && class::fits(&told.text, &fault.kind, fault.is_write) == Some(false);
    if is_another_class || !said.fits_access(fault.is_write) {
        return false;
    } else if said.says(&fault.kind) || fault.signal.is_some_and(|signal| said.fits_signal(signal)) {
        return true;
    }
    // A fault that ends the program fits a report that names no kind, such as "it crashes".
    let is_any_crash = told.has_a_crash() && !said.names_a_signal();
    match (fault.oracle, said.fits_kind(&fault.kind, &fault.message)) {
        (Oracle::Sanitizer, Fit::Maybe) => {
            is_any_crash && fault.ends_the_program() && oracle.is_none_or(|oracle| oracle == Oracle::Sanitizer)
        }
        (Oracle::Sanitizer, fit) => fit == Fit::Yes,
        _ => (is_any_crash && oracle.is_none()) || (fault.kind == "SIGSEGV" && said.fits_kind("SEGV", "") == Fit::Yes),
    }
}

/// The prose must name the type, and before any other. If it also quotes a message, that or the function must be this
/// exception's. An exception that may be a refusal or a failure to start counts only with its message.
fn tells_of_the_exception(told: &Told, fault: &Fault) -> bool {
    let (prose, kind) = (&*told.text, fault.kind.rsplit('.').next().unwrap_or_default());
    let quoted = told.messages_of(kind);
    let quotes_its_message = !fault.message.is_empty()
        && (Signature::of_prose(prose).says(&fault.message)
            || quoted.iter().any(|text| Signature::of_prose(&fault.message).says(text)));
    let top = fault.frames.first().and_then(|frame| frame.component().function.pop());
    let is_named_first = told.exception_types().next().is_none_or(|first| first == kind);
    let is_likely_it =
        is_named_first && (quoted.is_empty() || top.is_some_and(|name| function::has_word(prose, &name)));
    let may_be_no_flaw =
        fault.is_deliberate || fault.is_from_loading || error_line::about_starting(&fault.heading).next().is_some();
    // A message such as KeyError's `'a'` is in any prose, so a later type counts only with `KIND: MESSAGE`.
    let is_quoted = quotes_its_message && (is_named_first || !quoted.is_empty());
    function::has_word(prose, kind) && (is_quoted || (is_likely_it && !may_be_no_flaw))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_names_no_kind_means_only_a_fault_that_ends_the_program() {
        let overflow = Fault { is_write: Some(true), ..Fault::new(Oracle::Sanitizer, "heap-buffer-overflow") };
        let wraps = Fault { message: "1 + 2".to_owned(), ..Fault::new(Oracle::Sanitizer, "signed-integer-overflow") };
        let loading = Fault { is_from_loading: true, ..Fault::new(Oracle::Exception, "TypeError") };
        for (prose, fault, expected) in [
            ("It crashes.", &overflow, true),
            ("An out-of-bounds write.", &overflow, true),
            ("An out-of-bounds read.", &overflow, false),
            ("It crashes (CWE-416).", &overflow, false),
            ("It crashes on an assertion.", &overflow, false),
            ("It gives a wrong sum.", &overflow, false),
            ("A double free, not a heap-buffer-overflow.", &overflow, false),
            ("A KeyError. See also the TypeError.", &Fault::new(Oracle::Exception, "TypeError"), false),
            ("A double free.", &overflow, false),
            ("It crashes.", &wraps, false),
            ("An integer overflow.", &wraps, true),
            ("A segfault.", &Fault::of_signal(11), true),
            ("A segfault.", &Fault::of_signal(6), false),
            ("A TypeError.", &Fault::new(Oracle::Exception, "TypeError"), true),
            ("A TypeError.", &loading, false),
        ] {
            assert_eq!(tells_of(&Told::read(prose, "", |_| false), fault), expected, "{prose} {}", fault.kind);
        }
    }
}
