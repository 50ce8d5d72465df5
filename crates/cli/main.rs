//! The `preenhance` command. Each subcommand has a file, with its `Arguments` and its `run`.

mod completions;
mod console;
mod files;
mod streams;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Makes speech understood in noise at the same signal power
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Completions(completions::Arguments),
}

fn run(cli: Cli) -> anyhow::Result<()> {
    match cli.command {
        None => Err(console::usage("give a command")),
        Some(Command::Completions(arguments)) => completions::run(&arguments),
    }
}

fn main() -> ExitCode {
    console::exit_code(run(Cli::parse()))
}
