//! Prints the readings of each token on standard input, with a lexicon of your own if you name one.
//!
//! `echo "The 7:45 to Leeds" | cargo run --release -p preenhance-lexicon --example transcribe`

use std::error::Error;
use std::io::{self, Write};
use std::{env, fs};

use preenhance_lexicon::Lexicon;

fn main() -> Result<(), Box<dyn Error>> {
    let entries = env::args().nth(1).map(fs::read_to_string).transpose()?.unwrap_or_default();
    let lexicon = Lexicon::with_entries(&entries).map_err(|error| error.to_string())?;
    let mut output = io::BufWriter::new(io::stdout().lock());
    for token in lexicon.transcribe(&io::read_to_string(io::stdin())?) {
        writeln!(output, "{}", token.written)?;
        for reading in token.readings {
            for word in reading.words {
                write!(output, "\t{} {:?}", word.spelling, word.pronunciations)?;
            }
            writeln!(output)?;
        }
    }
    Ok(output.flush()?)
}
