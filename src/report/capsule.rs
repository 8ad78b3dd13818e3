//! Reports what `veridor verify` found. A stranger wrote the capsule's text, so each line is escaped and shortened.

use std::io::{self, Write};

use serde::Serialize;

use super::terminal::{FAINT, Terminal, style_of};
use crate::capsule::{Claim, Reproduction};
use crate::history::RunDocument;
use crate::text::shortened;

const MAX_NAME_LENGTH: usize = 80;
const MAX_LINE_LENGTH: usize = 300;
const MAX_PROBES_SHOWN: usize = 30;
const SCOPE: &str = "The capsule declares its own policy. Read it to judge whether that policy is yours.";

pub fn write(out: &mut dyn Write, claim: &Claim, document: &RunDocument) -> io::Result<()> {
    let terminal = &mut Terminal(out);
    let cell = |check: &str, identity: &str| {
        format!("{} as {}", shortened(check, MAX_NAME_LENGTH), shortened(identity, MAX_NAME_LENGTH))
    };
    let claimed = format!(
        "{} is {}: {}, where {} is declared",
        cell(&claim.cell.subject, &claim.cell.identity),
        claim.verdict,
        claim.seen,
        claim.declared
    );
    terminal.field("claim", shortened(&claimed, MAX_LINE_LENGTH))?;
    terminal
        .field("target", format_args!("{} (run {})", shortened(&document.target, MAX_LINE_LENGTH), document.run_id))?;
    for probe in document.probes.iter().take(MAX_PROBES_SHOWN) {
        let markers: String = probe.markers_seen.iter().map(|marker| format!(" +{marker}")).collect();
        let answer = super::drift::answer(probe.status, probe.access);
        let reason = probe.reason.map(|reason| format!(" ({})", reason.explanation())).unwrap_or_default();
        let seen = format!("{}: {answer}{markers}{reason}", cell(&probe.check_id, &probe.identity));
        terminal.field(if probe.matched { "matched" } else { "differs" }, shortened(&seen, MAX_LINE_LENGTH))?;
    }
    for unclean in document.unclean_teardowns.iter().take(MAX_PROBES_SHOWN) {
        terminal.field("teardown", shortened(&format!("unclean: {}", unclean.message), MAX_LINE_LENGTH))?;
    }
    let (verdict, exit) = (Reproduction::of(&document.gate), document.gate.exit_code);
    let why = match verdict {
        Reproduction::NotReproduced => {
            "every probe was answered, every control held and every refusal is proven".to_owned()
        }
        _ => document.gate.explanation(),
    };
    terminal.led_by(
        style_of(exit),
        format_args!("{verdict} (exit {}):", u8::from(exit)),
        shortened(&why, 2 * MAX_LINE_LENGTH),
    )?;
    terminal.line(FAINT, SCOPE)
}

pub fn json(out: &mut dyn Write, claim: &Claim, document: &RunDocument) -> io::Result<()> {
    #[derive(Serialize)]
    struct Verified<'v> {
        verdict: Reproduction,
        claim: &'v Claim,
        #[serde(flatten)]
        run: &'v RunDocument,
    }
    super::json::write(out, &Verified { verdict: Reproduction::of(&document.gate), claim, run: document })
}
