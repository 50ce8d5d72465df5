"""Mixes the two built-in noises from a LibriSpeech manifest: noises.py MANIFEST FOLDER."""

import csv
import sys
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

RATE = 16000
SAMPLES = 6 * RATE
TALKERS = 20
LEVEL = 0.05


def babble(manifest: Path) -> NDArray[np.float64]:
    """The middle of each talker's first long utterance, all equally loud."""
    voices: dict[str, NDArray[np.float64]] = {}
    with manifest.open() as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            if len(voices) < TALKERS and row["speaker"] not in voices:
                samples, rate = soundfile.read(manifest.parent / row["path"])
                if rate == RATE and len(samples) >= 2 * SAMPLES:
                    cut = samples[(len(samples) - SAMPLES) // 2 :][:SAMPLES]
                    voices[row["speaker"]] = cut / cut.std()
    return np.asarray(np.sum(list(voices.values()), axis=0))


def steady(noise: NDArray[np.float64]) -> NDArray[np.float64]:
    """White noise, filtered to the smoothed spectrum of `noise`."""
    power = np.convolve(np.abs(np.fft.rfft(noise)) ** 2, np.hanning(401), "same")
    white = np.random.default_rng(0).normal(size=len(noise))
    return np.fft.irfft(np.fft.rfft(white) * np.sqrt(power))


def main() -> None:
    mixed = babble(Path(sys.argv[1]))
    for name, samples in [("babble", mixed), ("speech-shaped", steady(mixed))]:
        soundfile.write(Path(sys.argv[2], f"{name}.wav"), samples * LEVEL / samples.std(), RATE, "PCM_16")


if __name__ == "__main__":
    main()
