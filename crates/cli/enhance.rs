//! The main command: one message in, and one out.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::CommandFactory;
use preenhance::{Alignment, MAX_SECONDS, Transcript};
use preenhance_lexicon::Phone;
use preenhance_store::read_text;

use crate::files::{Text, refuse_to_replace};
use crate::live::Pipe;
use crate::options::{Options, rate_parser};
use crate::outcome::Telling;
use crate::streams::{Output, file_of, is_file, open_input};
use crate::{Cli, console};

#[derive(clap::Args)]
pub struct Arguments {
    /// The speech: WAV, FLAC, Ogg Vorbis or MP3 [default: standard input]
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,
    /// Where it goes: a .wav or .flac file, which may be IN [default: standard output]
    #[arg(value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    text: Text,
    /// Words and phones with their times, as JSON or a TextGrid, in place of the text
    #[arg(long, value_name = "FILE", conflicts_with_all = ["text", "text_file"], help_heading = "Input")]
    alignment: Option<PathBuf>,
    /// IN is 16-bit mono PCM at this rate with no header, and so is the output
    #[arg(long, value_name = "HZ", value_parser = rate_parser(), help_heading = "Input")]
    raw: Option<u32>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    telling: Telling,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { text, alignment, raw, options, telling, .. } = arguments;
    let (input_file, output_file) =
        (file_of(arguments.input.as_deref()), file_of(arguments.output.as_deref()));
    if input_file.is_none() && io::stdin().is_terminal() {
        console::status(Cli::command().render_help());
        return Err(console::usage("name an audio file, or pipe one in"));
    }
    let output = Output::new(output_file, raw.is_some())?;
    let sources = || options.files().chain(text.file()).chain(alignment.as_deref());
    refuse_to_replace(output_file, sources())?;
    telling.check(sources().chain(input_file).chain(output_file))?;

    // All that does not need the speech is done while a synthesiser upstream is still making it.
    let prepared = options.prepare()?;
    let alignment = alignment.as_deref().map(read_alignment).transpose()?;
    let text = text.read().or_else(|error| {
        // A transcript in the wrong encoding is a bad transcript, and costs no message.
        if error.cause.kind() != io::ErrorKind::InvalidData {
            return Err(error);
        }
        console::warn(format_args!("{error}; the speech is enhanced without it"));
        Ok(None)
    })?;
    let transcript = alignment.as_ref().map(Transcript::Aligned).or(text.as_deref().map(Transcript::Text));

    let reader = open_input(input_file, *raw)?;
    let encoding = output.encoding(options.encoding, reader.encoding());
    let may_be_live = transcript.is_none() && !telling.needs_whole_message() && !is_file(input_file);
    let speech = if may_be_live {
        let mut pipe = Pipe::open(reader)?;
        if !pipe.has_ended() {
            return pipe.enhance(&prepared, telling, &output, encoding);
        }
        pipe.take()?
    } else {
        reader.read_all_within(MAX_SECONDS)?
    };
    telling.deliver(&prepared, speech, transcript.unwrap_or_default(), &output, encoding)
}

fn read_alignment(path: &Path) -> anyhow::Result<Alignment> {
    let mut alignment =
        Alignment::parse(&read_text(path)?).with_context(|| format!("cannot use {}", path.display()))?;
    let phones = || alignment.words.iter().flat_map(|word| &word.phones);
    // A few strangers, such as `spn`, do no harm. Half of the IPA's letters look like ARPAbet's.
    if 4 * phones().filter(|phone| Phone::from_name(&phone.phone).is_none()).count() > phones().count() {
        console::warn(format_args!(
            "the phones of {} are not ARPAbet, so its words are aligned again",
            path.display()
        ));
        alignment.words.iter_mut().for_each(|word| word.phones.clear());
    }
    Ok(alignment)
}
