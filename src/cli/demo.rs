use anstyle::Style;

use super::terminal;
use crate::demo::tour::{self, Line};
use crate::demo::{DEFAULT_PORT, Demo, Flaw};
use crate::error::Result;
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor demo\n  veridor demo serve --vulnerable")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Serve>,
}

#[derive(clap::Subcommand)]
enum Serve {
    /// Serve the demo API on 127.0.0.1 until interrupted
    #[command(after_help = "Example:\n  veridor demo serve &\n  veridor run --config fixtures/veridor.demo.json")]
    Serve {
        /// The same as --flaw cross-tenant-read
        #[arg(long)]
        vulnerable: bool,
        /// Switch off one guard; repeatable
        #[arg(long, value_name = "NAME")]
        flaw: Vec<Flaw>,
        /// 0 picks a free port
        #[arg(long, default_value_t = DEFAULT_PORT)]
        port: u16,
    },
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let Some(Serve::Serve { vulnerable, flaw: mut flaws, port }) = arguments.command else {
        return show_tour();
    };
    flaws.extend(vulnerable.then_some(Flaw::CrossTenantRead));
    let demo = Demo::start(port, &flaws)?;
    let flavour = if flaws.is_empty() { "correct" } else { "vulnerable" };
    terminal::print(|out| writeln!(out, "serving the {flavour} demo API at {}", demo.base_url()))?;
    Err(demo.wait())
}

fn show_tour() -> Result<Exit> {
    let bold = Style::new().bold();
    let as_typed = |word: &&str| if word.contains(' ') { format!("\"{word}\"") } else { (*word).to_owned() };
    let exit = tour::run(&|line| {
        terminal::print(|out| match line {
            Line::Narration(text) => writeln!(out, "{bold}{text}{bold:#}"),
            Line::Excerpt(text) => writeln!(out, "\n{}", text.trim_end()),
            Line::Command(arguments) => {
                writeln!(out, "\n$ veridor {}", arguments.iter().map(as_typed).collect::<Vec<_>>().join(" "))
            }
        })
    })?;
    if exit != Exit::Passed {
        terminal::notice("the demo did not go as described; see the output above");
    }
    Ok(exit)
}
