//! The `preenhance` command. Each subcommand has a file, with its `Arguments` and its `run`.

mod align;
mod batch;
mod completions;
mod console;
mod corpus;
mod engines;
mod enhance;
mod files;
mod kaldi;
mod live;
mod loopback;
mod mask;
mod options;
mod outcome;
mod say;
mod score;
mod serve;
mod streams;
mod train;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// It maps memory in large pages. With the system's allocator, a sixth of a sentence's time is page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Makes speech understood in noise at the same signal power
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, max_term_width = 110)]
#[command(after_help = "Examples:
  preenhance speech.wav out.wav --text \"Mind the gap\" --noise station.wav
  espeak-ng --stdout \"Mind the gap\" | preenhance --text \"Mind the gap\" --snr -10 > out.wav")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    enhance: enhance::Arguments,
}

#[derive(Subcommand)]
enum Command {
    Say(say::Arguments),
    Batch(batch::Arguments),
    Align(align::Arguments),
    Score(score::Arguments),
    Loopback(Box<loopback::Arguments>),
    Mask(mask::Arguments),
    Serve(serve::Arguments),
    Train(train::Arguments),
    Kaldi(kaldi::Arguments),
    Completions(completions::Arguments),
}

fn run(cli: Cli) -> anyhow::Result<()> {
    match cli.command {
        None => enhance::run(&cli.enhance),
        Some(Command::Say(arguments)) => say::run(&arguments),
        Some(Command::Batch(arguments)) => batch::run(&arguments),
        Some(Command::Align(arguments)) => align::run(&arguments),
        Some(Command::Score(arguments)) => score::run(&arguments),
        Some(Command::Loopback(arguments)) => loopback::run(&arguments),
        Some(Command::Mask(arguments)) => mask::run(&arguments),
        Some(Command::Serve(arguments)) => serve::run(arguments),
        Some(Command::Train(arguments)) => train::run(&arguments),
        Some(Command::Kaldi(arguments)) => kaldi::run(&arguments),
        Some(Command::Completions(arguments)) => completions::run(&arguments),
    }
}

fn main() -> ExitCode {
    console::exit_code(run(Cli::parse()))
}
