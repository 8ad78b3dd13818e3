//! Decides whether a report that has no signature can mean a fault that happened.

use super::error_line;
use super::fault::Fault;
use crate::triage::claim::{Fit, Oracle, Signature, function};

pub fn tells_of(prose: &str, fault: &Fault) -> bool {
    if fault.oracle == Oracle::Exception {
        return tells_of_the_exception(prose, fault);
    }
    let (said, told) = (Signature::of_prose(prose), Oracle::told_of_in(prose, false));
    if said.says(&fault.kind) || fault.signal.is_some_and(|signal| said.fits_signal(signal)) {
        return true;
    }
    // A fault that ends the program fits a report that names no kind, such as "it crashes".
    match (fault.oracle, said.fits_kind(&fault.kind, &fault.message)) {
        (Oracle::Sanitizer, Fit::Maybe) => {
            fault.ends_the_program() && told.is_none_or(|oracle| oracle == Oracle::Sanitizer)
        }
        (Oracle::Sanitizer, fit) => fit == Fit::Yes,
        _ => told.is_none() || (fault.kind == "SIGSEGV" && said.fits_kind("SEGV", "") == Fit::Yes),
    }
}

/// The prose must name the type. If it also quotes a message, that or the function must be this exception's. An
/// exception that may be a refusal or a failure to start counts only with its message.
fn tells_of_the_exception(prose: &str, fault: &Fault) -> bool {
    let kind = fault.kind.rsplit('.').next().unwrap_or_default();
    let quoted: Vec<&str> = prose.lines().filter_map(|line| Some(line.split_once(&format!("{kind}: "))?.1)).collect();
    let quotes_its_message = !fault.message.is_empty()
        && (Signature::of_prose(prose).says(&fault.message)
            || quoted.iter().any(|text| Signature::of_prose(&fault.message).says(text)));
    let top = fault.frames.first().and_then(|frame| frame.component().function.pop());
    let is_likely_it = quoted.is_empty() || top.is_some_and(|name| function::has_word(prose, &name));
    let may_be_no_flaw =
        fault.is_deliberate || fault.is_from_loading || error_line::about_starting(&fault.heading).next().is_some();
    function::has_word(prose, kind) && (quotes_its_message || (is_likely_it && !may_be_no_flaw))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_names_no_kind_means_only_a_fault_that_ends_the_program() {
        let overflow = Fault::new(Oracle::Sanitizer, "heap-buffer-overflow");
        let wraps = Fault { message: "1 + 2".to_owned(), ..Fault::new(Oracle::Sanitizer, "signed-integer-overflow") };
        let loading = Fault { is_from_loading: true, ..Fault::new(Oracle::Exception, "TypeError") };
        for (prose, fault, expected) in [
            ("It crashes.", &overflow, true),
            ("An out-of-bounds write.", &overflow, true),
            ("A double free.", &overflow, false),
            ("It crashes.", &wraps, false),
            ("An integer overflow.", &wraps, true),
            ("A segfault.", &Fault::of_signal(11), true),
            ("A segfault.", &Fault::of_signal(6), false),
            ("A TypeError.", &Fault::new(Oracle::Exception, "TypeError"), true),
            ("A TypeError.", &loading, false),
        ] {
            assert_eq!(tells_of(prose, fault), expected, "{prose} {}", fault.kind);
        }
    }
}
