"""Times each feature through the library, the command and the service, with its peers, in one run.

    pip install -r benches/requirements.txt
    python3 benches/speed.py MANIFEST [PART...]

MANIFEST is a tab-separated file with the columns `path` and `text`, of recorded sentences at 16 kHz. All
parts take some ten minutes of an idle machine, and need GNU time. Kaldi is timed if it is on the PATH.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import tempfile
import urllib.parse
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy
import peers
import soundfile
from scipy.signal import resample_poly
from service import serving
from threadpoolctl import threadpool_limits
from timing import (
    PROGRAM,
    ROOT,
    Command,
    command_seconds,
    heading,
    library,
    milliseconds,
    peak_megabytes,
    row,
    run,
    seconds,
)

NOISE = ROOT / "docs" / "example" / "crowd.wav"
SENTENCE = "The train to Leeds leaves from platform twelve today."
RATE = 16_000
RATES = (8000, 22_050, 48_000)
CONFIG = """[limits]
text_characters = 10000
body_megabytes = 64
speech_seconds = 700
deadline_seconds = 100
cache_megabytes = 0"""

Speech = tuple[numpy.ndarray, str]


def save(name: str, speech: Speech, rate: int = RATE) -> tuple[Path, Path]:
    audio, text = Path(f"{name}.wav").resolve(), Path(f"{name}.txt").resolve()
    audio.parent.mkdir(exist_ok=True)
    soundfile.write(audio, 0.9 * resample_poly(speech[0], rate, RATE), rate)
    text.write_text(speech[1])
    return audio, text


def joined(sentences: list[Speech], length: float) -> Speech:
    """The sentences, over again if need be, until they last about `length` seconds."""
    taken, total = [], 0.0
    for samples, text in cycle(sentences):
        if total + len(samples) / 2 > length * RATE:
            break
        taken.append((samples, text.rstrip(".") + "."))
        total += len(samples)
    return numpy.concatenate([samples for samples, _ in taken]), " ".join(text for _, text in taken)


def sizes(sentences: list[Speech]) -> dict[str, Speech]:
    sentence = min(sentences, key=lambda speech: abs(len(speech[0]) - 4 * RATE))
    audio, text = save("sentence", sentence)
    words = json.loads(subprocess.check_output([PROGRAM, "align", audio, "--text-file", text]))["words"]
    word = max(words, key=lambda word: word["end"] - word["start"])
    alone = sentence[0][int(word["start"] * RATE) : int(word["end"] * RATE)], word["word"]
    return {
        "Word": alone,
        "Sentence": sentence,
        "Minute": joined(sentences, 60),
        "Ten minutes": joined(sentences, 600),
    }


def against_piper(_: list[Speech]) -> None:
    theirs = peers.piper(SENTENCE, Path("piper.wav"))
    print(
        f"\nPiper takes {milliseconds(theirs)} ms for {soundfile.info('piper.wav').duration:.1f} s of speech."
    )
    heading("Options", "Time, ms", "Share of Piper's", "Peak memory, MB")
    for options in ("--effort fast", "--effort balanced", "--effort max", "--method likelihood"):
        command: Command = [PROGRAM, "piper.wav", "--text", SENTENCE, "--noise", NOISE, *options.split()]
        ours = command_seconds(command, patience=1)
        row(f"`{options}`", milliseconds(ours), f"{ours / theirs:.3f}", f"{peak_megabytes(command):.0f}")


def time_one(
    speech: Speech, rate: int, render: Callable[[str, bytes], object]
) -> dict[tuple[str, str], float]:
    """The seconds of each feature, through each interface and by its peer."""
    audio, text = save("input", speech, rate)
    samples, wav = soundfile.read(audio)[0], audio.read_bytes()
    times = {(feature, "library"): time for feature, time in library(audio, text, NOISE).items()}
    commands: dict[str, Command] = {
        "enhance": [audio, "--text-file", text, "--noise", NOISE],
        "likelihood": [audio, "--text-file", text, "--noise", NOISE, "--method", "likelihood"],
        "live": ["--noise", NOISE],
        "align": ["align", audio, "--text-file", text],
        "mask": ["mask", "apply", audio],
        "score": ["score", audio, audio],
    }
    for feature, command in commands.items():
        times[feature, "command"] = command_seconds([PROGRAM, *command], wav if feature == "live" else None)
    times["enhance", "service"] = seconds(partial(render, speech[1], wav))
    if 1 < len(samples) / rate < 100:
        times["align", "PocketSphinx"] = peers.pocketsphinx(samples, rate, speech[1])
        times["mask", "RNNoise"] = peers.noise_suppressor(samples, rate)
        times["score", "pystoi"] = peers.stoi(samples, rate)
    return times


def every_path(sentences: list[Speech]) -> None:
    inputs = sizes(sentences)
    with serving(str(PROGRAM), CONFIG) as service:

        def render(text: str, wav: bytes) -> None:
            answer = service.post("/v1/render?" + urllib.parse.urlencode({"text": text}), wav)
            assert answer.read() and json.loads(answer.headers["preenhance-report"])["fallback"] is None

        times = [[time_one(speech, rate, render) for rate in RATES] for speech in inputs.values()]
    lengths = [len(samples) / RATE for samples, _ in inputs.values()]
    print(f"\nMilliseconds at {RATES} Hz. Growth is the most for ten times the minute's audio.")
    heading(
        "Feature",
        "Through",
        *(f"{name}, {length:.1f} s" for name, length in zip(inputs, lengths, strict=True)),
        "Growth",
    )
    features = [feature for feature, _ in times[1][0]]
    for key in sorted(times[1][0], key=lambda key: features.index(key[0])):
        cells = [" / ".join(milliseconds(one[key]) for one in size if key in one) for size in times]
        growths = [ten[key] / one[key] for one, ten in zip(*times[2:], strict=True) if key in ten]
        row(*key, *cells, f"{max(growths) * 10 * lengths[2] / lengths[3]:.1f}" if growths else "")

    heading("Peak memory for ten minutes, MB", *(f"{rate} Hz" for rate in RATES))
    files = [save(f"long-{rate}", inputs["Ten minutes"], rate) for rate in RATES]
    for name, line in [
        ("With the transcript", '"$0" "$1" --text-file "$2"'),
        ("A live pipe", 'cat "$1" | "$0"'),
        ("`mask apply`", '"$0" mask apply "$1"'),
    ]:
        row(name, *(f"{peak_megabytes(['sh', '-c', line, PROGRAM, *pair]):.0f}" for pair in files))


def kernels(_: list[Speech]) -> None:
    rates = library()
    heading("Kernel", "Billion multiply-adds a second", "Share of the peak")
    for name, rate in rates.items():
        row(name, f"{rate / 1e9:.1f}", f"{rate / rates['Floating-point peak']:.0%}")


def gmm(sentences: list[Speech]) -> None:
    save("lesson/speech", joined(sentences, 20))
    options = "--speech lesson --classifier gmm --components 256 --snr 0 -o gmm.safetensors"
    run([PROGRAM, "mask", "train", "--noise", NOISE, *options.split()])
    heading("256 components", "scikit-learn, scoring alone, ms", "`mask apply`, ms", "Ratio")
    for name, speech in list(sizes(sentences).items())[1:3]:
        ours = command_seconds(
            [PROGRAM, "mask", "apply", save("input", speech)[0], "--model", "gmm.safetensors"]
        )
        theirs = peers.scikit_learn(len(speech[0]) // 256, mixtures=25 * 4, components=256, dimensions=45)
        row(name, milliseconds(theirs), milliseconds(ours), f"{theirs / ours:.1f}")


def corpus(sentences: list[Speech]) -> None:
    files = [save(f"corpus/{number:05}", speech)[0] for number, speech in enumerate(sentences)]
    heading(f"{len(files)} recordings", "Against", "Its time, ms", "Ours, ms", "Ratio")
    batch: Command = [PROGRAM, "batch", "corpus", "out", "--force", "--jobs"]
    pairs: list[tuple[str, str, Command, Command]] = [
        ("`batch` on two cores", "one core", [*batch, "1"], [*batch, "2"])
    ]
    if shutil.which("compute-mfcc-feats"):
        Path("wav.scp").write_text("".join(f"{file.stem} {file}\n" for file in files))
        kaldi = ["compute-mfcc-feats", "--dither=0", "scp:wav.scp", "ark:-"]
        pairs.append(
            ("`kaldi features`", "Kaldi", kaldi, [PROGRAM, "kaldi", "features", ".", "-", "--jobs", "1"])
        )
    for name, peer, *commands in pairs:
        theirs, ours = (command_seconds(command, patience=5) for command in commands)
        row(name, peer, milliseconds(theirs), milliseconds(ours), f"{theirs / ours:.2f}")


def main() -> None:
    parts = {"piper": against_piper, "kernels": kernels, "paths": every_path, "gmm": gmm, "corpus": corpus}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"of {', '.join(parts)}")
    options = parser.parse_args()
    with options.manifest.open(newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    sentences = [(soundfile.read(options.manifest.parent / row["path"])[0], row["text"]) for row in rows]
    subprocess.run(["cargo", "bench", "--quiet", "--bench", "library", "--no-run"], cwd=ROOT, check=True)
    os.environ["RAYON_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        os.chdir(folder)
        for part in options.parts:
            parts[part](sentences)


if __name__ == "__main__":
    main()
