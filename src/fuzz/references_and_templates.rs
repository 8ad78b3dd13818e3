//! Fuzzes run references, times and templates.

use chrono::{DateTime, Datelike, Utc};

use super::fuzzer::{damaged, fuzz};
use crate::history::{Reference, TimeSpec};
use crate::suite::{Part, Template};

#[test]
fn a_reference_is_shown_as_one_that_reads_the_same() {
    let samples =
        ["latest", "latest~12", "git:1a2b3c4d", "branch:main", "env:staging", "20270105T101500Z-3fa9c1", "v2"];
    let check = |written: &str| {
        let reference = Reference::parse(written);
        assert_eq!(format!("{:?}", Reference::parse(&reference.to_string())), format!("{reference:?}"));
        let is_a_name = Reference::could_name_a_baseline(written);
        assert!(!is_a_name || matches!(&reference, Reference::Baseline(name) if name == written));
        is_a_name
    };
    fuzz(5_000, |random| damaged(&samples, "latest|~|git:|branch:|env:|.json|2027|+1|7d", random), check);
}

#[test]
fn a_time_is_in_the_past_or_in_the_year_that_is_written() {
    let samples = ["7d", "36h", "2 weeks", "1.5h ago", "1y 2months 3s", "2027-01-05", "2027-01-05T10:15:00.5+01:00"];
    let check = |written: &str| {
        let TimeSpec::Time(span) = TimeSpec::parse(written) else { return false };
        let start = DateTime::from_timestamp_millis(*span.start()).expect("a time that can be shown");
        let is_span = written.contains(char::is_alphabetic) && !written.contains(':') || written.trim() == "0";
        let has_its_year = (-1..=1).any(|zone| written.trim().starts_with(&format!("{:04}-", start.year() + zone)));
        assert!(if is_span { start <= Utc::now() } else { has_its_year }, "read as {start}");
        true
    };
    fuzz(5_000, |random| damaged(&samples, "27|12|05|ns|ms|years|T|Z|60|.|+|999999999999|1000ms", random), check);
}

#[test]
fn a_template_put_together_from_its_parts_has_the_same_meaning() {
    let samples = ["Bearer ${TOKEN}", "/orgs/{caller.org}/${capture.id}?a=$${b}", "${marker:ann} $5 {x}", "${ A }${B}"];
    let meaning = |template: &Template| -> String {
        let part = |part| match part {
            Part::Literal(text) => text.to_owned(),
            Part::Variable(name) => format!("\u{e000}{name}\u{e000}"),
            Part::Caller(name) => format!("\u{e001}{name}\u{e001}"),
        };
        template.parts().map(part).collect()
    };
    let check = |written: &str| {
        let Ok(template) = Template::parse(written) else { return false };
        let mut rebuilt = Template::default();
        template.parts().for_each(|part| rebuilt.push(part));
        assert_eq!(meaning(&rebuilt), meaning(&template));
        let literal = Template::literal(written);
        assert!(literal.variables().next().is_none() && (written.contains("{caller.") || meaning(&literal) == written));
        true
    };
    fuzz(5_000, |random| damaged(&samples, "$|$$|${|$${|{caller.|}|capture.|marker:", random), check);
}
