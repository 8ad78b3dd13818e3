//! What each rule means and what to do about it.

use crate::judge::Rule;

pub struct RuleText {
    pub name: &'static str,
    pub summary: &'static str,
    pub description: &'static str,
    pub help: &'static str,
    pub tags: &'static [&'static str],
    /// The severity on the CVSS scale, by which code scanning sorts alerts.
    pub security_severity: &'static str,
}

pub const REMEDY: &str = "First check that the declaration is the policy you intend; then enforce it on the target.";

pub fn text_of(rule: Rule) -> RuleText {
    match rule {
        Rule::Authz => RuleText {
            name: "AccessBeyondDeclaration",
            summary: "An identity got access that the declaration denies it",
            description: "The identity was served where no success was declared, or received a marker that it must not see.",
            help: REMEDY,
            tags: &["security", "authorization", "external/cwe/cwe-862", "external/cwe/cwe-639"],
            security_severity: "8.1",
        },
        Rule::Leak => RuleText {
            name: "MarkerLeak",
            summary: "An excluded marker was in an answer whose status was as declared",
            description: "The status matched the declaration, but the body or a header held a marker that this identity must not see.",
            help: REMEDY,
            tags: &["security", "authorization", "external/cwe/cwe-200"],
            security_severity: "7.5",
        },
        Rule::Field => RuleText {
            name: "ExcludedField",
            summary: "An answer has a field that this identity must not see",
            description: "A field that the declaration excludes for this identity was present and not null, or a row of a list lacked a value that `each` declares.",
            help: REMEDY,
            tags: &["security", "authorization", "external/cwe/cwe-213"],
            security_severity: "6.5",
        },
        Rule::Effect => RuleText {
            name: "WriteTookEffect",
            summary: "A write changed something that it must not change",
            description: "A read that held before this write failed after it, whatever the write itself was answered.",
            help: REMEDY,
            tags: &["security", "authorization", "external/cwe/cwe-862", "external/cwe/cwe-915"],
            security_severity: "8.1",
        },
        Rule::Denial => RuleText {
            name: "UnexpectedDenial",
            summary: "An identity was not served, and not in the way declared",
            description: "The identity was refused where it should be served, or refused with another status than declared.",
            help: "First check that the declaration is the policy you intend, and that those who are allowed are served; \
                   then correct the target.",
            tags: &["security", "authorization"],
            security_severity: "3.0",
        },
        Rule::Status => RuleText {
            name: "UnexpectedStatus",
            summary: "An identity was served with another success status than declared",
            description: "The identity was served, as declared, but with a success status that the declaration does not list.",
            help: "Add the status to the expectation, or declare `access: served`, if the target is right.",
            tags: &["security", "authorization"],
            security_severity: "2.0",
        },
        Rule::Exec => RuleText {
            name: "NotMeasured",
            summary: "A boundary was not measured",
            description: "The request went unanswered or may be invalid, or its identity was dead or unproven, so nothing is known about this boundary.",
            help: "Check that the target is up and the credentials are valid, and run again.",
            tags: &["security", "authorization", "unmeasured"],
            security_severity: "4.0",
        },
        Rule::Oracle => RuleText {
            name: "MarkerUnverified",
            summary: "A marker or field assertion could not be decided",
            description: "A required marker or field was missing, an exclusion's control failed, or the answer was not scanned to its end.",
            help: "Plant the marker in its owner's data again, or raise `max_body_bytes`, and run again.",
            tags: &["security", "authorization", "unmeasured"],
            security_severity: "4.0",
        },
        Rule::Uncovered => RuleText {
            name: "OperationNotCovered",
            summary: "An operation is neither covered, public nor excused",
            description: "The suite requires coverage of every described operation, and asserts no denial on this one.",
            help: "Add a reviewed check that asserts a denial, or list the operation in `coverage.public` or `coverage.excused`.",
            tags: &["security", "authorization", "coverage"],
            security_severity: "4.0",
        },
    }
}
