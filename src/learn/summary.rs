//! Tells the user of `learn` what was written, and what they have to decide.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::document::LearnDocument;
use super::operations::Operations;
use crate::report::quoted;
use crate::report::terminal::{BAD, DOUBTFUL, FAINT, PLAIN, STRONG, Terminal, style_of};
use crate::text::{Name, counted, listed};

pub fn write(out: &mut dyn Write, document: &LearnDocument) -> io::Result<()> {
    let mut terminal = Terminal(out);
    if document.operations.is_none() || document.requests.recorded > 0 {
        recorded(&mut terminal, document)?;
    }
    if !document.sequences.is_empty() {
        terminal.gap()?;
    }
    let width = document.sequences.iter().map(|it| it.id.len()).max().unwrap_or_default();
    for sequence in &document.sequences {
        terminal.line(PLAIN, format_args!("  {:width$}  {}", sequence.id, listed(&sequence.steps)))?;
    }

    let mut by_reason = IndexMap::<&str, Vec<&str>>::new();
    document.left_out.iter().for_each(|it| by_reason.entry(&it.reason).or_default().push(&it.request));
    let left_out = by_reason.iter().map(|(reason, requests)| format!("{}: {reason}", listed(requests)));
    section(&mut terminal, FAINT, "left out", left_out)?;
    document.operations.iter().try_for_each(|it| untested(&mut terminal, it, document.is_an_update))?;
    let remaining = document.without_teardown.iter().cloned();
    section(
        &mut terminal,
        DOUBTFUL,
        "nothing removes what these create, so each replay and each run of them leaves one behind",
        remaining,
    )?;
    section(&mut terminal, DOUBTFUL, "these keep a run from passing", document.problems.iter().cloned())?;

    let heading =
        "these lists would not show a leak, since no marker is in them; give each `each`, or `paginate` and `sees`";
    section(&mut terminal, DOUBTFUL, heading, together(&document.unmarked_lists))?;
    let heading = "no read shows these writes, so a refusal that takes effect would go unseen; give each a `witness`";
    section(&mut terminal, DOUBTFUL, heading, together(&document.unwatched_writes))?;
    openings(&mut terminal, document)?;

    terminal.gap()?;
    let (steps, writes) = document.sequences.iter().fold((0, 0), |sum, it| (sum.0 + it.steps.len(), sum.1 + it.writes));
    let size = format!(
        "{} in {}, {writes} of them writes; a run sends {}",
        counted(steps, "step"),
        counted(document.sequences.len(), "sequence"),
        counted(document.requests_in_a_run, "request")
    );
    document.operations.iter().try_for_each(|it| accounted(&mut terminal, it))?;
    match &document.suite {
        Some(_) if steps == 0 => {}
        Some(path) if document.is_an_update => terminal.line(STRONG, format_args!("added to {path}: {size}"))?,
        Some(path) => terminal.line(STRONG, format_args!("wrote {path}: {size}"))?,
        None if steps > 0 => terminal.line(STRONG, format_args!("would replay {size}"))?,
        None => {}
    }
    terminal.line(style_of(document.exit_code), &document.conclusion)?;
    if !document.variables_to_set.is_empty() {
        terminal.line(
            PLAIN,
            format_args!(
                "secrets that the configuration wrote out were not copied, so first set {}",
                document.variables_to_set.join(", ")
            ),
        )?;
    }
    document.suite.iter().try_for_each(|path| {
        terminal.line(PLAIN, format_args!("review it, then: veridor run --config {}", quoted(path)))
    })
}

fn recorded(terminal: &mut Terminal<'_>, document: &LearnDocument) -> io::Result<()> {
    let counts = &document.requests;
    let dropped = [
        (counts.elsewhere, "to other addresses"),
        (counts.assets, "for assets"),
        (counts.logins, "to sign in or out"),
        (counts.failed, "failed or redirected"),
        (counts.without_credentials, "without credentials"),
        (counts.repeats, "repeated"),
    ];
    let dropped: Vec<String> =
        dropped.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    let details = if dropped.is_empty() { String::new() } else { format!(", and set aside {}", dropped.join(", ")) };
    terminal.line(STRONG, format_args!("recorded {}{details}", counted(counts.recorded, "request")))
}

/// The suite and the JSON report have every operation, so only the commonest reasons are shown here.
fn untested(terminal: &mut Terminal<'_>, operations: &Operations, is_an_update: bool) -> io::Result<()> {
    const SHOWN: usize = 12;
    let mut groups = IndexMap::<(&str, &str), Vec<&Name>>::new();
    operations
        .untested
        .iter()
        .filter(|it| !it.has_a_step)
        .for_each(|it| groups.entry((&it.reason, &it.supply)).or_default().push(&it.operation));
    groups.sort_by_key(|_, names| std::cmp::Reverse(names.len()));
    let line = |((reason, supply), names): (&(&str, &str), &Vec<&Name>)| {
        let others = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        format!("{}{others}: {reason}; supply {supply}", names[0])
    };
    let mut lines: Vec<String> = groups.iter().take(SHOWN).map(line).collect();
    let rest: usize = groups.values().skip(SHOWN).map(Vec::len).sum();
    lines.extend(
        (rest > 0).then(|| format!("and {rest} more, each with its reason under coverage.excused and in --json")),
    );
    section(terminal, FAINT, "not tested", lines.into_iter())?;
    let open_to_all = operations.untested.iter().filter(|it| it.has_a_step).map(|it| &it.operation);
    section(terminal, DOUBTFUL, "every account is served these; check that each should be", together(open_to_all))?;
    let heading = if is_an_update {
        "these are served without credentials; list each under coverage.public if it should be"
    } else {
        "these are served without credentials, and so are listed as public; check that each should be"
    };
    section(terminal, DOUBTFUL, heading, together(&operations.public))?;
    let heading = "these steps name an older object, and so work only on a deployment that has it";
    section(terminal, DOUBTFUL, heading, together(&operations.on_older_objects))?;
    let heading = "these may have left an object behind, or changed an older one; look for texts that start with vdr";
    section(terminal, BAD, heading, operations.left_behind.iter().map(ToString::to_string))
}

/// Returns one line that lists the names, or none.
fn together<'n>(names: impl IntoIterator<Item = &'n Name>) -> std::option::IntoIter<String> {
    Some(listed(names)).filter(|it| !it.is_empty()).into_iter()
}

fn accounted(terminal: &mut Terminal<'_>, operations: &Operations) -> io::Result<()> {
    let Operations { described, tested, tested_writes, public, untested, planned, .. } = operations;
    let (all, tested, public, untested) =
        (counted(*described, "described operation"), tested.len(), public.len(), untested.len());
    match () {
        _ if !planned.is_empty() => terminal.line(STRONG, format_args!("would try {} of {all}", described - untested)),
        _ if tested + public + untested == 0 => Ok(()),
        _ => {
            let before = Some(described - tested - public - untested).filter(|it| *it > 0);
            let before = before.map(|it| format!("{it} were covered or public before, ")).unwrap_or_default();
            let found =
                format!("{tested} are tested ({tested_writes} of them writes), {public} public and {untested} excused");
            terminal.line(STRONG, format_args!("of {all}, {before}{found}"))
        }
    }
}

fn section(
    terminal: &mut Terminal<'_>,
    style: anstyle::Style,
    heading: &str,
    lines: impl ExactSizeIterator<Item = String>,
) -> io::Result<()> {
    if lines.len() > 0 {
        terminal.gap()?;
        terminal.line(style, format_args!("{heading}:"))?;
    }
    { lines }.try_for_each(|line| terminal.line(PLAIN, format_args!("  {line}")))
}

fn openings(terminal: &mut Terminal<'_>, document: &LearnDocument) -> io::Result<()> {
    if !document.openings.is_empty() {
        terminal.gap()?;
        terminal.line(BAD, "others got in here, so a run fails until you fix the API or accept it:")?;
    }
    if document.operations.is_some() && !document.openings.is_empty() {
        terminal.line(FAINT, "  (an operation that you open to every account then belongs under coverage.public)")?;
    }
    for of_object in document.openings.chunk_by(|a, b| a.sequence == b.sequence) {
        terminal.line(STRONG, format_args!("  {}", of_object[0].sequence))?;
        for opening in of_object {
            for operation in &opening.operations {
                terminal.line(PLAIN, format_args!("    {operation} is open to {}", listed(&opening.identities)))?;
            }
            let place = opening.step.as_ref().map_or("the sequence".to_owned(), |step| format!("the step {step}"));
            terminal.line(FAINT, format_args!("      to accept, give {place} `{}: {}`", opening.key, opening.allow))?;
        }
    }
    Ok(())
}
