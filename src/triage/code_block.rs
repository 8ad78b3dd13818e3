//! `--code-block`: takes a report's snippet for an input, or for its steps.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::interpreter::Language;
use super::planner::is_compiled;
use super::recipe::Recipe;
use super::untrusted_dir::inner_path;
use super::vulnerability_report::{CodeBlock, VulnerabilityReport};
use crate::error::{Error, Result};
use crate::report::quoted;
use crate::text::{listed, shortened};

const SHELL_LANGUAGES: [&str; 6] = ["sh", "bash", "shell", "zsh", "console", "shell-session"];

/// A block's number, from 1, and the name of the file in which to save it.
#[derive(Clone)]
pub struct Choice {
    number: usize,
    file: Option<String>,
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(written: &str) -> std::result::Result<Self, Self::Err> {
        let (number, file) = written.split_once('=').map_or((written, None), |(number, file)| (number, Some(file)));
        Ok(Self {
            number: number.trim().parse().map_err(|_| "write the block's number, as in 2 or 2=poc.py")?,
            file: file
                .map(|file| inner_path(file.trim()).ok_or("write a relative name, as in 2=poc.py"))
                .transpose()?,
        })
    }
}

impl Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.number)?;
        self.file.iter().try_for_each(|file| write!(f, "={file}"))
    }
}

#[derive(Default)]
pub struct Snippets {
    /// Each file's name and text.
    pub files: Vec<(String, String)>,
    /// The commands of the shell blocks. If there are none, a command for the first script.
    pub steps: Vec<String>,
}

impl Snippets {
    pub fn take(report: &VulnerabilityReport, choices: &[Choice], recipe: &Recipe) -> Result<Self> {
        let (blocks, mut snippets) = (report.code_blocks(), Self::default());
        for Choice { number, file } in choices {
            let block = number.checked_sub(1).and_then(|index| blocks.get(index)).ok_or_else(|| {
                let remedy = overview(report).unwrap_or_else(|| "it has none, so give --run and --input".to_owned());
                Error::new(format!("the report has no code block {number}"), remedy)
            })?;
            if file.is_none() && is_a_shell_session(block) {
                snippets.steps.extend(commands(&block.code));
                continue;
            }
            let name = file.clone().or_else(|| usual_name(block).map(str::to_owned));
            let name = name.filter(|name| snippets.files.iter().all(|(taken, _)| taken != name)).ok_or_else(|| {
                Error::new(
                    format!("code block {number} needs a file name of its own"),
                    format!("give one, as in --code-block {number}=poc.txt"),
                )
            })?;
            snippets.files.push((name, typed_into_python(&block.code).unwrap_or_else(|| block.code.clone())));
        }
        if snippets.steps.is_empty() {
            snippets.steps.extend(snippets.files.iter().find_map(|(name, _)| command_for(name, recipe)));
        }
        Ok(snippets)
    }
}

/// Lists the report's code blocks, so that a maintainer can choose one.
pub fn overview(report: &VulnerabilityReport) -> Option<String> {
    let blocks = report.code_blocks();
    let described = blocks.iter().zip(1..).map(|(block, number)| {
        let first_line = block.code.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        format!("{number} on line {} (`{}`)", block.line, shortened(first_line.trim(), 30))
    });
    (!blocks.is_empty()).then(|| format!("its code blocks are {}", listed(described)))
}

fn is_a_shell_session(block: &CodeBlock) -> bool {
    SHELL_LANGUAGES.contains(&&*block.language) || block.code.trim_start().starts_with("$ ")
}

/// Where some lines have a prompt, the others are output.
fn commands(session: &str) -> Vec<String> {
    let joined = session.replace("\\\n", "");
    let lines = || joined.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let has_prompts = lines().any(|line| line.starts_with("$ "));
    lines()
        .filter_map(|line| if has_prompts { line.strip_prefix("$ ") } else { Some(line) })
        .map(str::to_owned)
        .collect()
}

/// The statements of an interactive session, or `None` if the code is not one.
fn typed_into_python(code: &str) -> Option<String> {
    let typed = code.lines().filter_map(|line| line.strip_prefix(">>> ").or_else(|| line.strip_prefix("... ")));
    code.trim_start().starts_with(">>> ").then(|| typed.flat_map(|line| [line, "\n"]).collect())
}

fn usual_name(block: &CodeBlock) -> Option<&'static str> {
    Some(match &*block.language {
        _ if typed_into_python(&block.code).is_some() => "poc.py",
        "python" | "python3" | "py" => "poc.py",
        "c" => "poc.c",
        "cpp" | "c++" | "cc" | "cxx" => "poc.cpp",
        // Node would read a `.js` file as the project's package.json says, whichever way the reporter wrote it.
        "js" | "javascript" | "node" | "cjs" | "mjs" => {
            let imports =
                |line: &str| ["import ", "import{", "export "].iter().any(|word| line.trim_start().starts_with(word));
            if block.code.lines().any(imports) || !block.code.contains("require(") { "poc.mjs" } else { "poc.cjs" }
        }
        _ => return None,
    })
}

fn command_for(file: &str, recipe: &Recipe) -> Option<String> {
    let language = match file.rsplit_once('.')?.1 {
        "py" => Language::Python,
        "js" | "cjs" | "mjs" => Language::JavaScript,
        _ => return is_compiled(file).then(|| quoted(file)),
    };
    Some(format!("{} {}", quoted(language.interpreter(&recipe.interpreters)?), quoted(file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_gives_its_commands_without_prompts_comments_and_output() {
        assert_eq!(commands("$ ./tool a \\\n  b\nSegmentation fault\n$ ./tool c\n"), ["./tool a   b", "./tool c"]);
        assert_eq!(commands("# First\n./tool a\n\n./tool c\n"), ["./tool a", "./tool c"]);
    }
}
