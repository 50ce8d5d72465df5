//! No speech is taken for a tone, which would pass unenhanced.

use std::process::Command;

use preenhance::audio::{Corpus, Reader};
use preenhance_dsp::find_tones;

use crate::support::shared;

#[test]
#[ignore = "needs the shared data"]
fn the_speech_in_shared_data_has_no_tones() {
    for set in ["harvard", "tuning", "unseen", "talker-test"] {
        for utterance in Corpus::open(&shared("speech").join(set)).unwrap().utterances() {
            assert_eq!(
                find_tones(&utterance.read().unwrap().mono_at(16_000), 16_000),
                [],
                "{}",
                utterance.id
            );
        }
    }
}

#[test]
#[ignore = "needs espeak-ng"]
fn slow_monotone_voices_have_no_tones() {
    let text = "<prosody range='0'>Oh. All aboard for the moon. See you at noon, on line nine.</prosody>";
    for voice in ["en-us", "en+f2", "en+f5", "en+klatt"] {
        for pitch in ["30", "90"] {
            let options = ["--stdout", "-m", "-s", "100", "-v", voice, "-p", pitch, text];
            let spoken = Command::new("espeak-ng").args(options).output().unwrap().stdout;
            let speech = Reader::new(spoken.as_slice(), voice).unwrap().read_all().unwrap();
            assert_eq!(find_tones(&speech.mono_at(16_000), 16_000), [], "{voice} at pitch {pitch}");
        }
    }
}
