//! Renders a scan as SARIF, with one alert for each lead that was neither ignored nor dismissed.

use std::io::{self, Write};

use serde_json::json;

use super::phrases::{claim, omissions};
use crate::exit::Exit;
use crate::report::sarif::{Alert, Level, Location, Log, Region, Rule};
use crate::scan::document::{Document, Lead, Place, SCOPE, Status};

const RULE: &str = "VERIDOR-SCAN-001";
const TITLE: &str = "A read or write that the caller keys, and that nothing ties to the caller";
const REMEDY: &str = "Add the caller to the query, or check the row before it is used. If it needs no owner, \
    write `// veridor-ignore: REASON` above it.";

pub fn sarif(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let decision = &document.decision;
    let warnings = omissions(document).into_iter().map(|(label, text)| (Level::Warning, format!("{label}: {text}")));
    let was_measured = decision.exit_code != Exit::NotMeasured;
    let errors = decision.reasons.iter().filter(|_| !was_measured).map(|text| (Level::Error, text.clone()));
    let rule = Rule {
        id: RULE.to_owned(),
        summary: TITLE.to_owned(),
        description: SCOPE.to_owned(),
        help: REMEDY.to_owned(),
        properties: Some(json!({"tags": ["security", "external/cwe/cwe-639"]})),
        ..Rule::default()
    };
    let with_status = |status| document.leads.iter().filter(move |lead| lead.status == status);
    let log = Log {
        veridor_version: env!("CARGO_PKG_VERSION"),
        about: None,
        rules: vec![rule],
        category: "veridor/scan/".to_owned(),
        was_measured,
        exit_code: decision.exit_code,
        times: None,
        notifications: errors.chain(warnings).collect(),
        alerts: with_status(Status::Upheld).chain(with_status(Status::Unverified)).map(alert).collect(),
        set_aside: with_status(Status::Dismissed).count() + document.ignored.len(),
        properties: json!({"runId": document.run_id, "summary": decision.summary}),
    };
    log.write(out)
}

fn location(place: &Place) -> Location<'_> {
    Location { file: &place.file, region: Region { line: place.line, columns: None } }
}

fn alert(lead: &Lead) -> Alert<'_> {
    Alert {
        level: if lead.status == Status::Upheld { Level::Error } else { Level::Warning },
        text: format!("{} lead: {}.", lead.status, claim(lead)),
        location: location(&lead.place),
        fingerprint: ("veridorLeadId/v1", &lead.id),
        steps: lead.path.iter().map(|step| (location(&step.place), &*step.what)).collect(),
        baseline_state: lead.new.map(|is_new| if is_new { "new" } else { "unchanged" }),
        properties: Some(json!({"status": lead.status})),
        ..Alert::default()
    }
}
