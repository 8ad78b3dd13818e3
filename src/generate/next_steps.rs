//! The instructions that `veridor init` prints after it has written a starter suite.

use std::io::{self, Write};
use std::path::Path;

use super::Purpose;
use super::accounts_starter::OWNER;
use crate::report::quoted;
use crate::report::terminal::{PLAIN, STRONG, Terminal};
use crate::suite::PLACEHOLDER;
use crate::text::counted;

/// A step's text, and the command to type if there is one.
type Step = (String, Option<String>);

pub struct NextSteps<'n> {
    pub checks: usize,
    /// The environment variables that the starter reads.
    pub variables: Vec<String>,
    pub purpose: Purpose,
    pub path: &'n Path,
    /// The flags with which `veridor map` reads the same description.
    pub description_flags: Vec<String>,
}

impl NextSteps<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let path = quoted(&self.path.to_string_lossy());
        let checks = match self.purpose {
            Purpose::Run => format!(" with {}", counted(self.checks, "guessed check")),
            Purpose::Drift => String::new(),
        };
        write_steps(out, &format!("{path}{checks}"), &self.steps(&path))
    }

    fn steps(&self, path: &str) -> [Step; 5] {
        let flags: Vec<String> = self.description_flags.iter().map(|word| quoted(word)).collect();
        let map = format!("veridor map --config {path} {}", flags.join(" "));
        let (output_of_map, last) = match self.purpose {
            Purpose::Run => (
                "--promote candidates.yaml",
                with_command(
                    "Correct each check and delete its _generated_by, or delete the check. Then:",
                    format!("veridor run --config {path}"),
                ),
            ),
            Purpose::Drift => (
                "--matrix veridor.baseline.json",
                with_command(
                    "Review and commit that baseline. In CI:",
                    format!("{map} --baseline veridor.baseline.json --fail-on-drift"),
                ),
            ),
        };
        let fill = format!(
            "Under matrix.values, write the ids of that object in place of {PLACEHOLDER}. Leave those you have no value for."
        );
        [
            with_command(
                "Put a marker into a private object of one test account, the owner:",
                "veridor new-marker".to_owned(),
            ),
            (fill, None),
            set_variables(&self.variables),
            with_command(
                "See who reaches what. It sends 2 requests a second; --dry-run says for how long, and --rate 10 is quicker:",
                format!("{map} {output_of_map}"),
            ),
            last,
        ]
    }
}

/// Writes the steps for a starter that has only the target and the accounts.
pub fn write_steps_to_learn(out: &mut dyn Write, path: &Path, variables: &[String]) -> io::Result<()> {
    let path = quoted(&path.to_string_lossy());
    let config = if path == "veridor.yaml" { String::new() } else { format!(" --config {path}") };
    let learn = format!("veridor learn{config} --as {OWNER} --acknowledge-mutating");
    let steps = [
        set_variables(variables),
        with_command("Learn a suite from the API's description:", format!("{learn} --openapi openapi.yaml")),
        with_command(
            "Or learn it from tests that take the API's address from BASE_URL:",
            format!("{learn} -- YOUR TESTS"),
        ),
        with_command("Or from a HAR file that a browser saved:", format!("{learn} --har browsing.har")),
    ];
    write_steps(out, &path, &steps)
}

fn write_steps(out: &mut dyn Write, written: &str, steps: &[Step]) -> io::Result<()> {
    let terminal = &mut Terminal(out);
    terminal.line(STRONG, format_args!("Wrote {written}. Next:"))?;
    for (number, (text, command)) in (1..).zip(steps) {
        terminal.line(PLAIN, format_args!("{number}. {text}"))?;
        command.iter().try_for_each(|command| terminal.line(STRONG, format_args!("     {command}")))?;
    }
    Ok(())
}

fn set_variables(names: &[String]) -> Step {
    let assignments: Vec<String> = names.iter().map(|name| format!("{name}=…")).collect();
    with_command("Set the variables that the file reads:", format!("export {}", assignments.join(" ")))
}

fn with_command(text: &str, command: String) -> Step {
    (text.to_owned(), Some(command))
}
