//! Work on each recording of a corpus, on all cores, in which one bad file stops no other.

use std::collections::HashMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::bail;
use preenhance_audio::{Corpus, CorpusOptions, Utterance};
use rayon::prelude::*;

use crate::console;

/// Each thread does this many recordings before their results are passed on in order.
const ROUND: usize = 256;

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    match text.split_once('/').map(|(index, count)| (index.parse(), count.parse())) {
        Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err("give I/N with I from 1 to N, such as 3/8"),
    }
}

/// How a corpus is read and shared out.
#[derive(clap::Args)]
pub struct Sharing {
    /// The recordings' texts, as an Asterisk prompt list or a manifest
    #[arg(long, value_name = "FILE", help_heading = "Corpus")]
    pub transcripts: Option<PathBuf>,
    /// Run the commands in a Kaldi wav.scp
    #[arg(long, help_heading = "Corpus")]
    allow_commands: bool,
    /// Do only part I of N, counted from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = parse_shard, help_heading = "Corpus")]
    pub shard: Shard,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", help_heading = "Corpus")]
    jobs: Option<NonZeroU16>,
}

/// The recordings that failed, by name, with the reasons.
#[must_use]
pub struct Failures {
    pub each: Vec<(String, anyhow::Error)>,
    total: usize,
}

impl Failures {
    /// Lists the failures, and is an error if there are any.
    pub fn finish(self) -> anyhow::Result<()> {
        if self.each.is_empty() {
            return Ok(());
        }
        let lines: String = self.each.iter().map(|(id, error)| format!("\n  {id}: {error:#}")).collect();
        bail!("{} of {} failed:{lines}", self.each.len(), console::counted(self.total, "recording"))
    }
}

impl Sharing {
    /// Lists the corpus at `path`, less a folder inside it, and tells its warnings.
    pub fn open(&self, path: &Path, exclude: Option<PathBuf>) -> anyhow::Result<Corpus> {
        let options = CorpusOptions {
            allow_commands: self.allow_commands,
            transcripts: self.transcripts.clone(),
            exclude,
        };
        let corpus = Corpus::open_with(path, &options)?;
        corpus.warnings().iter().for_each(console::warn);
        Ok(corpus)
    }

    /// The files that the corpus at `path` is read from.
    pub fn files<'a>(&'a self, path: &'a Path, corpus: &'a Corpus) -> impl Iterator<Item = &'a Path> {
        corpus
            .utterances()
            .iter()
            .filter_map(Utterance::file)
            .chain([path])
            .chain(self.transcripts.as_deref())
    }

    /// Runs `work` on this shard's recordings, and hands each result to `take` in the corpus's order.
    ///
    /// An error of `work` is noted, and one of `take` ends the run.
    pub fn each<T: Send>(
        &self,
        label: &str,
        corpus: &Corpus,
        work: impl Fn(&Utterance) -> anyhow::Result<T> + Sync,
        mut take: impl FnMut(&Utterance, T) -> anyhow::Result<()>,
    ) -> anyhow::Result<Failures> {
        let all = corpus.utterances();
        let edge = |index: u32| (all.len() as u64 * u64::from(index) / u64::from(self.shard.count)) as usize;
        let own = &all[edge(self.shard.index - 1)..edge(self.shard.index)];
        let threads = self.jobs.map_or(0, |jobs| usize::from(jobs.get()).min(4 * all.len()));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let bar = console::progress(label, own.len());
        let mut failures = Failures { each: Vec::new(), total: own.len() };
        for round in own.chunks(ROUND * pool.current_num_threads()) {
            let results = round.par_iter().with_max_len(1).map(&work).inspect(|_| bar.inc(1));
            let results: Vec<_> = pool.install(|| results.collect());
            bar.suspend(|| {
                round.iter().zip(results).try_for_each(|(utterance, result)| match result {
                    Ok(value) => take(utterance, value),
                    Err(error) => {
                        failures.each.push((utterance.id.clone(), error));
                        Ok(())
                    }
                })
            })?;
        }
        Ok(failures)
    }
}

/// Names a file in `folder` for each utterance: `a.wav` gets `a.EXTENSION`, or `a.wav.EXTENSION` where
/// another would get that too.
pub fn mirror<'a>(
    corpus: &Corpus,
    folder: &'a Path,
    extension: &'a str,
) -> impl Fn(&Utterance) -> PathBuf + use<'a> {
    let mut claims = HashMap::<PathBuf, usize>::new();
    for Utterance { output_path, .. } in corpus.utterances() {
        for stem in [output_path.clone(), output_path.with_extension("")] {
            *claims.entry(stem).or_default() += 1;
        }
    }
    move |Utterance { output_path, .. }| {
        let stem = output_path.with_extension("");
        folder.join(if claims[&stem] == 1 { &stem } else { output_path }).with_added_extension(extension)
    }
}
