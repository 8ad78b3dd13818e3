//! Shows which operations of a description are tested, public or excused, and which are none of those.

use maud::{Markup, html};

use super::parts::{self, Tone, badge, capitalised, notice};
use crate::coverage::{Coverage, Excused};
use crate::report::coverage::{entry_warnings, gaps, headline, undecided};
use crate::text::counted;

pub fn section(coverage: &Coverage) -> Markup {
    html! {
        section {
            h2 #coverage { "Coverage" }
            div.card {
                @if let Some(covered) = coverage.covered { progress.wide value=(covered) max=(coverage.operations) aria-hidden="true" {} }
                p { (parts::prose(&capitalised(headline(coverage)))) "." }
                (lacking(coverage))
                (accounted_for(coverage))
                @for warning in entry_warnings(coverage) { (notice(Tone::Doubtful, html! { (warning) "." })) }
                p.faint { (coverage.interpretation) }
            }
        }
    }
}

fn lacking(coverage: &Coverage) -> Markup {
    let rest = undecided(coverage);
    html! {
        @for (gap, (_, names)) in gaps(coverage).zip(coverage.requirement.failing_by_cause()) {
            (group(Tone::Bad, "Failing", &gap.title, html! {
                p { (parts::prose(&capitalised(gap.remedy))) "." }
                (parts::names(&names, "operation"))
            }))
        }
        @if !coverage.requirement.required && coverage.covered.is_some() && !rest.is_empty() {
            @let title = format!("{} on which no denial is asserted", counted(rest.len(), "operation"));
            (group(Tone::Doubtful, "Not tested", &title, parts::names(&rest, "operation")))
        }
    }
}

fn accounted_for(coverage: &Coverage) -> Markup {
    let (requirement, operations) = (&coverage.requirement, |count: usize| counted(count, "operation"));
    html! {
        @if let Some(count) = coverage.covered.filter(|count| *count > 0) {
            (group(Tone::Plain, "Tested", &operations(count), html! {
                @if let Some(tested) = &coverage.tested { (parts::names(tested, "operation")) }
                @else { p.faint { "Their names are unknown, since an older release recorded only their number." } }
            }))
        }
        @if !requirement.public.is_empty() {
            (group(Tone::Plain, "Public", &operations(requirement.public.len()), parts::names(&requirement.public, "operation")))
        }
        @for (tone, word, excused) in [(Tone::Plain, "Excused", &requirement.excused), (Tone::Doubtful, "Excuse expired", &requirement.expired)] {
            @if !excused.is_empty() { (group(tone, word, &operations(excused.len()), excuses(word, excused))) }
        }
    }
}

fn group(tone: Tone, word: &str, title: &str, content: Markup) -> Markup {
    html! { details.operations { summary { (badge(tone, word)) " " (title) } (content) } }
}

fn excuses(label: &str, excused: &[Excused]) -> Markup {
    parts::table(
        label,
        &["Operation", "Reason", "Through"],
        html! {
            @for Excused { operation, reason, supply, expires } in excused {
                tr {
                    th scope="row" { span.subject { (operation) } }
                    td { (reason) @if let Some(supply) = supply { div.faint { (parts::prose(supply)) } } }
                    td.nowrap { @if let Some(day) = expires { (day.to_string()) } @else { span.faint { "No end" } } }
                }
            }
        },
    )
}
