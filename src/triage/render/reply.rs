//! A draft reply for the maintainer to edit and send. It speaks of the claim, never of the reporter.

use std::io::{self, Write};

use super::wording::{prose, version};
use crate::report::markdown::Page;
use crate::triage::document::Document;
use crate::triage::verdict::Verdict;

pub fn reply(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let (mut page, why) = (Page::default(), prose(&document.why));
    let at = document.target.as_ref().map(version).unwrap_or_default();
    page.paragraph("Thank you for the report.");
    page.paragraph(&match document.verdict {
        Verdict::UnsafeAttachment => format!(
            "We could not use its attachments: {why}. \
             Please send them again, as plain files with their SHA-256."
        ),
        Verdict::NeedsInfo => "We would like to reproduce it, and need a little more for that.".to_owned(),
        Verdict::Duplicate => format!(
            "At {at} it matches an earlier report, which we have reproduced. \
             If yours shows something more, please tell us."
        ),
        Verdict::Inconclusive => {
            format!("We tried it at {at} and have no answer yet: {why}. That says nothing against the report.")
        }
        Verdict::OutOfScope => format!("We tried it at {at}: {why}."),
        Verdict::Reproduced => format!("We reproduced it at {at}: {why}. We have not yet judged its severity."),
        Verdict::NotReproduced => {
            format!(
                "We ran its steps at {at} and did not see what it describes; {why}. \
                 Please tell us if your version or configuration differs."
            )
        }
    });
    page.list(document.ask_for.iter().map(|question| ("Please send", prose(question))).collect());
    if let Some(compare) = &document.compare {
        page.paragraph(&format!("We compared another version: {}.", compare.summary));
    }
    if matches!(document.verdict, Verdict::NeedsInfo | Verdict::NotReproduced) {
        page.paragraph("The command veridor preflight runs your steps as we do, and writes the block for a report.");
    }
    page.write(out)
}
