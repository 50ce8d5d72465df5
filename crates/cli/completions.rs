//! `preenhance completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, console};

/// Print a script that completes preenhance's options in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance completions bash > ~/.local/share/bash-completion/completions/preenhance")]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "preenhance", &mut script);
    console::print(script)
}
