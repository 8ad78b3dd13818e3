//! JUnit XML: a case for each probe, and one for the gate.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use super::coverage::gaps;
use super::findings::{explanation, waiver_in_force};
use super::unproven::remedies_for;
use crate::cell::Cell;
use crate::exit::Exit;
use crate::gate::GateReason;
use crate::history::RunDocument;
use crate::judge::{Finding, Unproven, Verdict};
use crate::text::printable;

struct Case {
    class: String,
    name: String,
    /// The outcome's element, type and text, or `None` for a case that passed.
    outcome: Option<(Element, String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Element {
    Failure,
    Error,
    Skipped,
}

pub fn write(out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
    let (cases, mut out) = (cases(document), BufWriter::new(out));
    let count = |wanted| {
        cases.iter().filter(|case| case.outcome.as_ref().is_some_and(|(element, ..)| *element == wanted)).count()
    };
    let totals =
        format!(r#"tests="{}" failures="{}" errors="{}""#, cases.len(), count(Element::Failure), count(Element::Error));
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"veridor\" {totals}>")?;
    let (suite, started) =
        (escaped(&document.suite), escaped(document.started_at.split('.').next().unwrap_or_default()));
    writeln!(
        out,
        r#"  <testsuite name="{suite}" {totals} skipped="{}" timestamp="{started}">"#,
        count(Element::Skipped)
    )?;
    writeln!(out, "    <properties>")?;
    for (name, value) in
        [("run_id", &document.run_id), ("target", &document.target), ("interpretation", &document.interpretation)]
    {
        writeln!(out, r#"      <property name="{name}" value="{}"/>"#, escaped(value))?;
    }
    writeln!(out, "    </properties>")?;
    for case in &cases {
        write!(out, r#"    <testcase classname="{}" name="{}""#, escaped(&case.class), escaped(&case.name))?;
        match &case.outcome {
            None => writeln!(out, "/>")?,
            // The text is written twice, because Jenkins shows the attribute and GitLab shows the content.
            Some((element, kind, text)) => writeln!(
                out,
                ">\n      <{element} type=\"{kind}\" message=\"{0}\">{0}</{element}>\n    </testcase>",
                escaped(text)
            )?,
        }
    }
    writeln!(out, "  </testsuite>\n</testsuites>")?;
    out.flush()
}

fn cases(document: &RunDocument) -> Vec<Case> {
    let own_cells = document.findings.iter().map(|finding| (&finding.cell, finding));
    let witnesses =
        document.findings.iter().flat_map(|finding| finding.witnesses.iter().map(move |read| (read, finding)));
    let findings: HashMap<&Cell, &Finding> = witnesses.chain(own_cells).collect();
    // Unproven refusals are errors whenever something was not measured, even if the gate names only another cause, such
    // as a dead identity.
    let needs_proof = !document.gate.reasons.iter().all(GateReason::is_failure);
    let unproven = document.liveness.unproven.iter().filter(|_| needs_proof);
    let unproven: HashMap<&Cell, &Unproven> = unproven.map(|unproven| (&unproven.cell, unproven)).collect();

    // Controls and setup steps are not among the probes, so they get a case only if they leaked.
    let probes = document.probes.iter().map(|probe| Cell::new(&probe.check_id, &probe.identity));
    let cells: indexmap::IndexSet<Cell> =
        probes.chain(document.findings.iter().map(|finding| finding.cell.clone())).collect();
    let case = |cell: &Cell| Case {
        class: cell.subject.to_string(),
        name: cell.to_string(),
        outcome: findings.get(cell).map(|finding| outcome(finding)).or_else(|| {
            let remedies = remedies_for(document, unproven.get(cell)?).join(". ");
            Some((Element::Error, "unproven".to_owned(), remedies))
        }),
    };
    let element = if document.gate.exit_code == Exit::Failed { Element::Failure } else { Element::Error };
    let exit = format!("exit_{}", u8::from(document.gate.exit_code));
    let gate = Case {
        class: "veridor".to_owned(),
        name: format!("gate of {}", document.suite),
        outcome: (document.gate.exit_code != Exit::Passed).then(|| (element, exit, document.gate.explanation())),
    };
    let uncovered = document.coverage.iter().flat_map(gaps).map(|gap| Case {
        class: "veridor".to_owned(),
        name: format!("coverage of {}: {}", document.suite, <&str>::from(gap.cause)),
        outcome: Some((Element::Failure, "uncovered".to_owned(), gap.to_string())),
    });
    cells.iter().map(case).chain(uncovered).chain([gate]).collect()
}

fn outcome(finding: &Finding) -> (Element, String, String) {
    let text = format!("{} ({}, {}): {}", finding.verdict, finding.evidence_grade, finding.rule, explanation(finding));
    let (element, text) = match waiver_in_force(finding) {
        _ if finding.verdict == Verdict::Inconclusive => (Element::Error, text),
        Some(waiver) => (Element::Skipped, format!("waived through {} ({}): {text}", waiver.expires, waiver.reason)),
        None => (Element::Failure, text),
    };
    (element, finding.verdict.to_string(), text)
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
