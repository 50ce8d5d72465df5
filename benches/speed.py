"""Times the preenhance command against its peers, in one run.

    cargo build --release
    pip install numpy soundfile pocketsphinx piper-tts huggingface-hub
    python3 benches/speed.py command
    python3 benches/speed.py align MANIFEST
    python3 benches/speed.py features MANIFEST --kaldi KALDI_BIN
    python3 benches/speed.py cores CORPUS [OPTIONS OF batch]

Times are CPU seconds (user and system) of the whole process, except in `cores`. A MANIFEST is a
tab-separated file with the columns `path` and `text`, of 16 kHz audio. Peak memory needs GNU time.
"""

import argparse
import csv
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
import wave
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import soundfile

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("PREENHANCE", str(ROOT / "target" / "release" / "preenhance"))
SENTENCE = "The train to Leeds leaves from platform twelve today."
VOICE = "en/en_US/john/medium/en_US-john-medium.onnx"

Command = Sequence[str | Path]


def run(command: Command) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def cpu_seconds(work: Callable[[], object], who: int, repeats: int) -> float:
    """The median CPU time of `work`, in this process or in its children."""
    times = []
    for _ in range(repeats):
        before = resource.getrusage(who)
        work()
        after = resource.getrusage(who)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return statistics.median(times)


def command_seconds(command: Command, repeats: int) -> float:
    return cpu_seconds(partial(run, command), resource.RUSAGE_CHILDREN, repeats)


def peak_megabytes(command: Command, scratch: Path) -> float:
    # A direct child would inherit this process's peak, which includes Piper.
    run(["time", "--format=%M", "--output", scratch / "peak", *command])
    return int((scratch / "peak").read_text()) * 1024 / 1e6


def synthesise(speech: Path) -> float:
    """Has Piper, loaded and on one thread, say the sentence. Returns its CPU time."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    model, config = (hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json"))
    voice = PiperVoice.load(model, config)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    voice.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def say() -> None:
        with wave.open(str(speech), "wb") as output:
            voice.synthesize_wav(SENTENCE, output)

    say()
    return cpu_seconds(say, resource.RUSAGE_SELF, 5)


def whole_command(scratch: Path) -> None:
    speech, blip = scratch / "speech.wav", scratch / "blip.wav"
    piper = synthesise(speech)
    samples, rate = soundfile.read(speech)
    seconds = len(samples) / rate
    soundfile.write(blip, samples[len(samples) // 2 :][: rate // 10], rate)
    print(f"Piper takes {piper * 1e3:.0f} ms for {seconds:.2f} s of speech")
    print(f"{'':24}{'CPU, ms':>9}{'x real time':>13}{'of Piper':>10}{'peak, MB':>10}")
    noise = ROOT / "docs" / "example" / "crowd.wav"
    for options in ("--effort fast", "--effort balanced", "--effort max", "--method likelihood"):
        command: Command = [PROGRAM, speech, "--text", SENTENCE, "--noise", noise, *options.split()]
        ours, peak = command_seconds(command, 11), peak_megabytes(command, scratch)
        print(f"{options:24}{ours * 1e3:9.1f}{seconds / ours:13.0f}{ours / piper:10.3f}{peak:10.1f}")
    print("Start-up, as the whole command on 0.1 s of speech:")
    for options in ("--effort fast", "--effort balanced", "--method likelihood"):
        print(
            f"{options:24}{command_seconds([PROGRAM, blip, '--text', 'a', *options.split()], 21) * 1e3:9.1f}"
        )


def read_manifest(manifest: Path) -> list[tuple[Path, str]]:
    with manifest.open(newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [(manifest.resolve().parent / row["path"], row["text"]) for row in rows]


def compare(peer: str, theirs: float, ours: float, files: list[Path]) -> None:
    seconds = sum(soundfile.info(file).duration for file in files)
    print(f"{len(files)} files, {seconds:.0f} s of speech")
    print(f"{peer} {theirs:.3f} s, preenhance {ours:.3f} s: {theirs / ours:.1f} times as fast")


def alignment(manifest: Path, scratch: Path) -> None:
    """PocketSphinx is timed loaded and with the audio in memory; preenhance as a whole process."""
    from pocketsphinx import Decoder

    decoder = Decoder(samprate=16000, bestpath=False, lm=None, loglevel="FATAL")

    def align(pcm: bytes, text: str) -> None:
        decoder.set_align_text(re.sub(r"[^a-z' ]", " ", text.lower()))
        for finds_phones in (False, True):
            if finds_phones:
                decoder.set_alignment()
            decoder.start_utt()
            decoder.process_raw(pcm, full_utt=True)
            decoder.end_utt()

    theirs, both = 0.0, []
    for file, text in read_manifest(manifest):
        pcm = soundfile.read(file, dtype="int16")[0].tobytes()
        try:
            theirs += cpu_seconds(partial(align, pcm, text), resource.RUSAGE_SELF, 1)
        except RuntimeError:  # PocketSphinx lacks a word, or finds no path: neither is timed on this file.
            continue
        both.append((file, text))
    listing = scratch / "manifest.tsv"
    listing.write_text("path\ttext\n" + "".join(f"{file}\t{text}\n" for file, text in both))
    ours = command_seconds([PROGRAM, "align", listing, "--jobs", "1"], 3)
    compare("PocketSphinx", theirs, ours, [file for file, _ in both])


def features(manifest: Path, kaldi: Path, scratch: Path) -> None:
    """Both read the same WAV files and write an archive. Kaldi's dither is off, which speeds it up."""
    files = []
    for number, (file, _) in enumerate(read_manifest(manifest)):
        files.append(scratch / f"{number:06}.wav")
        soundfile.write(files[-1], *soundfile.read(file, dtype="int16"))
    listing, archive = scratch / "wav.scp", scratch / "feats.ark"
    listing.write_text("".join(f"{file.stem} {file}\n" for file in files))
    theirs = command_seconds(
        [kaldi / "compute-mfcc-feats", "--dither=0", f"scp:{listing}", f"ark:{archive}"], 3
    )
    ours = command_seconds([PROGRAM, "kaldi", "features", scratch, archive, "--jobs", "1"], 3)
    compare("compute-mfcc-feats", theirs, ours, files)


def cores(corpus: Path, options: list[str], scratch: Path) -> None:
    """Wall-clock time, which means something only on an idle machine."""
    best = {1: float("inf"), 2: float("inf")}
    for attempt, jobs in enumerate([1, 2] * 3):
        start = time.perf_counter()
        run([PROGRAM, "batch", corpus, scratch / str(attempt), "--jobs", str(jobs), *options])
        best[jobs] = min(best[jobs], time.perf_counter() - start)
    print(f"one core {best[1]:.2f} s, two cores {best[2]:.2f} s: {best[1] / best[2]:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("command")
    parts.add_parser("align").add_argument("manifest", type=Path)
    with_kaldi = parts.add_parser("features")
    with_kaldi.add_argument("manifest", type=Path)
    with_kaldi.add_argument("--kaldi", type=Path, required=True, help="the folder of Kaldi's programs")
    with_cores = parts.add_parser("cores")
    with_cores.add_argument("corpus", type=Path)
    with_cores.add_argument("options", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        match arguments.part:
            case "command":
                whole_command(scratch)
            case "align":
                alignment(arguments.manifest, scratch)
            case "features":
                features(arguments.manifest, arguments.kaldi, scratch)
            case "cores":
                cores(arguments.corpus, arguments.options, scratch)


if __name__ == "__main__":
    main()
