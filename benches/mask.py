"""Times the far end's classifiers on one core, and the GMM against scikit-learn, in one run.

    cargo build --release
    pip install numpy soundfile scikit-learn
    python3 benches/mask.py [--gmm MODEL]

MODEL has 256 components. Without it, one is first trained on the example's sentence, which takes a minute.
Our times are CPU seconds of the whole process. scikit-learn only scores, from features that are in memory.
"""

import argparse
import os
import resource
import shutil
import tempfile
from pathlib import Path

import numpy
import soundfile
from sklearn.mixture import GaussianMixture
from speed import PROGRAM, ROOT, Command, command_seconds, cpu_seconds, peak_megabytes, run
from threadpoolctl import threadpool_limits

EXAMPLE = ROOT / "docs" / "example"
MIXTURES, COMPONENTS, DIMENSIONS, FRAMES_A_SECOND = 25 * 4, 256, 45, 62.5


def noisy(seconds: int, rate: int, scratch: Path) -> Path:
    """The example's speech and crowd, looped. Only its length and rate matter to the time."""
    parts = [soundfile.read(EXAMPLE / name)[0] for name in ("speech.wav", "crowd.wav")]
    path = scratch / "noisy.wav"
    soundfile.write(path, sum(numpy.resize(part, seconds * rate) for part in parts) / 2, rate)
    return path


def scikit_learn_seconds(seconds: int) -> float:
    """Scores one mixture in single precision, its faster, and scales that to all of a model's mixtures."""
    random = numpy.random.default_rng(1)
    mixture = GaussianMixture(COMPONENTS)
    mixture.weights_ = numpy.full(COMPONENTS, 1 / COMPONENTS, "float32")
    mixture.means_ = random.standard_normal((COMPONENTS, DIMENSIONS), "float32")
    factors = random.random((COMPONENTS, DIMENSIONS, DIMENSIONS), "float32")
    mixture.precisions_cholesky_ = numpy.triu(factors)
    frames = random.standard_normal((int(seconds * FRAMES_A_SECOND), DIMENSIONS), "float32")
    once: float = cpu_seconds(lambda: mixture.score_samples(frames), resource.RUSAGE_SELF, 5)
    return MIXTURES * once


def context(scratch: Path) -> None:
    print(f"{'':32}{'CPU, s':>8}{'x real time':>13}{'peak, MB':>10}")
    for seconds, rate, options in [(3, 16000, ""), (300, 16000, ""), (60, 16000, "--live"), (60, 44100, "")]:
        command: Command = [PROGRAM, "mask", "apply", noisy(seconds, rate, scratch), *options.split()]
        ours, peak = command_seconds(command, 3), peak_megabytes(command, scratch)
        print(f"{f'{seconds} s at {rate} Hz {options}':32}{ours:8.3f}{seconds / ours:13.0f}{peak:10.1f}")


def train_gmm(scratch: Path) -> Path:
    corpus, model = scratch / "corpus", scratch / "gmm.safetensors"
    corpus.mkdir()
    for number in range(5):
        shutil.copy(EXAMPLE / "speech.wav", corpus / f"{number}.wav")
    options = f"--classifier gmm --components {COMPONENTS} --snr 0".split()
    run(
        [
            PROGRAM,
            "mask",
            "train",
            "--speech",
            corpus,
            "--noise",
            EXAMPLE / "crowd.wav",
            "-o",
            model,
            *options,
        ]
    )
    return model


def gmm(model: Path, scratch: Path) -> None:
    for seconds in (3, 30):
        ours = command_seconds(
            [PROGRAM, "mask", "apply", noisy(seconds, 16000, scratch), "--model", model], 1
        )
        theirs = scikit_learn_seconds(seconds)
        print(f"GMM, {seconds} s: scikit-learn {theirs:.2f} s, ours {ours:.2f} s, ratio {theirs / ours:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--gmm", type=Path, metavar="MODEL")
    model = parser.parse_args().gmm
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        model = model or train_gmm(scratch)
        os.environ["RAYON_NUM_THREADS"] = "1"
        with threadpool_limits(1):
            context(scratch)
            gmm(model, scratch)


if __name__ == "__main__":
    main()
