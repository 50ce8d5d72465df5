//! Converts a file to WAV or FLAC at a given rate, in constant memory: `convert in.mp3 out.flac 16000`.

use std::error::Error;
use std::path::Path;

use preenhance_audio::{Container, Format, Reader, Resampler, Writer};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, output, rate] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: convert IN OUT RATE".into());
    };
    let (output, rate) = (Path::new(output), rate.parse()?);
    let mut reader = Reader::open(Path::new(input))?;
    let (container, channels) = (Container::from_path(output)?, reader.channels());
    let encoding = container.closest(reader.encoding());
    let mut writer = Writer::create(output, Format { container, encoding, rate, channels })?;
    let mut resamplers = vec![Resampler::new(reader.rate(), rate); channels];
    let mut converted = vec![Vec::new(); channels];
    while let Some(block) = reader.next_block()? {
        for ((resampler, samples), converted) in resamplers.iter_mut().zip(block).zip(&mut converted) {
            resampler.process(samples, converted);
        }
        writer.write(&converted)?;
        converted.iter_mut().for_each(Vec::clear);
    }
    resamplers.into_iter().zip(&mut converted).for_each(|(resampler, rest)| resampler.finish(rest));
    writer.write(&converted)?;
    Ok(writer.finish()?)
}
