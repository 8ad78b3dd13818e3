//! Lays out `--help`. By itself, clap lists all commands under one heading, and shows no example for a command that
//! only holds subcommands.

use std::fmt::Write;

use clap::Command;

/// The first command of each group, and the group's heading.
const GROUPS: [(&str, &str); 6] = [
    ("run", "Gate, and ask history"),
    ("demo", "Get started"),
    ("map", "Find what is not tested"),
    ("serve", "Look back"),
    ("baseline", "Keep and share"),
    ("triage", "Reproduce an incoming report"),
];

const FOOTER: &str = "Example:\n  veridor demo\n\n`veridor COMMAND --help` shows a command's flags, with an example.";

pub fn arranged(veridor: Command) -> Command {
    let header = veridor.get_styles().get_header();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{}\n{header}Options:{header:#}\n{{options}}{{after-help}}",
        grouped(&veridor)
    );
    veridor.help_template(template).after_help(FOOTER).mut_subcommands(with_examples_of_its_commands)
}

fn grouped(veridor: &Command) -> String {
    let (header, literal) = (veridor.get_styles().get_header(), veridor.get_styles().get_literal());
    let mut listing = String::new();
    for command in veridor.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
        if let Some((_, heading)) = GROUPS.iter().find(|(first, _)| *first == name) {
            let _ = writeln!(listing, "\n{header}{heading}:{header:#}");
        }
        let _ = writeln!(listing, "  {literal}{name:<11}{literal:#}  {about}");
    }
    listing
}

fn with_examples_of_its_commands(command: Command) -> Command {
    if command.get_after_help().is_some() {
        return command;
    }
    let texts: Vec<String> =
        command.get_subcommands().filter_map(Command::get_after_help).map(ToString::to_string).collect();
    let examples: Vec<&str> =
        texts.iter().flat_map(|text| text.lines()).filter(|line| line.starts_with("  ")).collect();
    let heading = if examples.len() == 1 { "Example" } else { "Examples" };
    command.after_help(format!("{heading}:\n{}", examples.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Splits an example into the arguments of its `veridor` command, without redirections and other shell syntax.
    fn arguments(line: &str) -> Vec<String> {
        let from_veridor = &line[line.find("veridor ").expect(line)..];
        let words = shlex::split(from_veridor.trim_end_matches([')', '&'])).expect(line);
        words.into_iter().take_while(|word| !word.starts_with('>')).collect()
    }

    fn check_examples(command: &Command, path: &[&str]) {
        let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines = text.lines().skip_while(|line| !line.starts_with("Example")).filter(|line| line.starts_with("  "));
        let examples: Vec<_> = lines.map(arguments).collect();
        assert!(examples.iter().any(|words| words.iter().take(path.len()).eq(path)), "{path:?} has no example");
        for words in examples {
            crate::cli::interface().try_get_matches_from(&words).unwrap_or_else(|error| panic!("{words:?}: {error}"));
        }
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            check_examples(inner, &[path, &[inner.get_name()]].concat());
        }
    }

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        check_examples(&crate::cli::interface(), &["veridor"]);
    }
}
