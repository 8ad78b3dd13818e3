//! The instructions that `veridor init` prints after it has written a starter suite.

use std::io::{self, Write};
use std::path::Path;

use super::Purpose;
use crate::report::quoted;
use crate::report::terminal::{PLAIN, STRONG, Terminal};
use crate::suite::PLACEHOLDER;
use crate::text::counted;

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
        let terminal = &mut Terminal(out);
        let path = quoted(&self.path.to_string_lossy());
        let checks = match self.purpose {
            Purpose::Run => format!(" with {}", counted(self.checks, "guessed check")),
            Purpose::Drift => String::new(),
        };
        terminal.line(STRONG, format_args!("Wrote {path}{checks}. Next:"))?;
        for (number, (text, command)) in (1..).zip(self.steps(&path)) {
            terminal.line(PLAIN, format_args!("{number}. {text}"))?;
            command.iter().try_for_each(|command| terminal.line(STRONG, format_args!("     {command}")))?;
        }
        Ok(())
    }

    /// Returns each step's text, and the command to type if there is one.
    fn steps(&self, path: &str) -> [(String, Option<String>); 5] {
        let with_command = |text: &str, command: String| (text.to_owned(), Some(command));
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
        let variables: Vec<String> = self.variables.iter().map(|name| format!("{name}=…")).collect();
        [
            with_command(
                "Put a marker into a private object of one test account, the owner:",
                "veridor new-marker".to_owned(),
            ),
            (fill, None),
            with_command("Set the variables that the file reads:", format!("export {}", variables.join(" "))),
            with_command(
                "See who reaches what. It sends 2 requests a second; --dry-run says for how long, and --rate 10 is quicker:",
                format!("{map} {output_of_map}"),
            ),
            last,
        ]
    }
}
