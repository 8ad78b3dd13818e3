//! Writes a run as CSV, with a row for each probe. Every row repeats the gate's outcome, so that an excerpt of a failed
//! run cannot look like a pass.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufWriter, Write};

use super::findings::Declared;
use super::rows::{Format, RowWriter};
use super::terminal::word_for;
use crate::cell::Cell;
use crate::history::RunDocument;
use crate::judge::Finding;
use crate::ledger::{RowSink, ValueRef};

const COLUMNS: &str = "run_id check_id identity method path status access matched unproven reason verdict evidence_grade waived finding_id gate exit_code";

pub fn write(out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
    let declared = Declared::of(document);
    let findings: HashMap<&Cell, &Finding> = document.findings.iter().map(|finding| (&finding.cell, finding)).collect();
    let unproven: HashSet<&Cell> = document.liveness.unproven_cells().collect();
    let mut out = BufWriter::new(out);
    let mut writer = RowWriter::new(&mut out, Format::Csv);
    writer.columns(&COLUMNS.split(' ').collect::<Vec<_>>())?;
    for probe in &document.probes {
        let cell = Cell::new(&probe.check_id, &probe.identity);
        let (request, finding) = (declared.check(&probe.check_id).map(|check| &check.request), findings.get(&cell));
        let row = [
            Some(document.run_id.clone()),
            Some(probe.check_id.to_string()),
            Some(probe.identity.to_string()),
            request.map(|request| request.method.to_string()),
            request.map(|request| request.path.as_written().to_owned()),
            probe.status.map(|status| status.to_string()),
            Some(probe.access.to_string()),
            Some(probe.matched.to_string()),
            Some(unproven.contains(&cell).to_string()),
            probe.reason.map(|reason| reason.to_string()),
            finding.map(|finding| finding.verdict.to_string()),
            finding.map(|finding| finding.evidence_grade.to_string()),
            finding.map(|finding| finding.waived.to_string()),
            finding.map(|finding| finding.id.clone()),
            Some(word_for(document.gate.exit_code).to_owned()),
            Some(u8::from(document.gate.exit_code).to_string()),
        ];
        writer.row(&row.each_ref().map(|text| text.as_deref().map_or(ValueRef::Null, ValueRef::from)))?;
    }
    writer.finish()
}
