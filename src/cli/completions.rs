use clap::Command;
use clap_complete::Shell;

use super::terminal;
use crate::error::Result;
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(veridor completions bash)\n  \
    veridor completions fish > ~/.config/fish/completions/veridor.fish")]
pub struct Arguments {
    /// The shell that is to load the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn main(arguments: &Arguments, veridor: &Command) -> Result<Exit> {
    // The generator would offer hidden commands too, so they are left out. It writes to a buffer, because it panics if
    // a write fails.
    let offered = veridor.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut public = Command::new("veridor").version(env!("CARGO_PKG_VERSION")).subcommands(offered);
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut public, "veridor", &mut script);
    terminal::print(|out| out.write_all(&script))?;
    Ok(Exit::Passed)
}
