"""Each peer's time on one thread, with its model loaded and its input in memory."""

import re
import wave
from pathlib import Path

import numpy
import onnxruntime
import pystoi
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from pocketsphinx import Decoder
from pyrnnoise import rnnoise
from scipy.signal import resample_poly
from sklearn.mixture import GaussianMixture
from timing import seconds

VOICE = "en/en_US/john/medium/en_US-john-medium.onnx"


def piper(text: str, speech: Path) -> float:
    """Says `text` into the file `speech`."""
    model, config = (hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json"))
    voice = PiperVoice.load(model, config)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    voice.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def say() -> None:
        with wave.open(str(speech), "wb") as output:
            voice.synthesize_wav(text, output)

    # Each run draws a new pace, so the fastest would be that of the shortest speech.
    times = sorted(seconds(say, 1e-9) for _ in range(9))
    return times[len(times) // 2]


def pcm(samples: numpy.ndarray, rate: int, wanted: int) -> numpy.ndarray:
    return numpy.asarray(32767 * resample_poly(samples, wanted, rate).clip(-1, 1), "int16")


def pocketsphinx(samples: numpy.ndarray, rate: int, text: str) -> float:
    """Aligns words, and then phones. Words that it lacks get a made-up pronunciation."""
    decoder = Decoder(samprate=16000, bestpath=False, lm=None, loglevel="FATAL")
    audio, words = pcm(samples, rate, 16000).tobytes(), re.findall(r"[a-z']+", text.lower())
    for word in set(words):
        if not decoder.lookup_word(word):
            decoder.add_word(word, "AH N AH")

    def align() -> None:
        decoder.set_align_text(" ".join(words))
        for finds_phones in (False, True):
            if finds_phones:
                decoder.set_alignment()
            decoder.start_utt()
            decoder.process_raw(audio, full_utt=True)
            decoder.end_utt()

    return seconds(align)


def noise_suppressor(samples: numpy.ndarray, rate: int) -> float:
    """RNNoise, which takes 48 kHz."""
    audio, state = pcm(samples, rate, 48000), rnnoise.create()
    frames = audio[: len(audio) // 480 * 480].reshape(-1, 480)
    return seconds(lambda: [rnnoise.process_mono_frame(state, frame) for frame in frames])


def stoi(samples: numpy.ndarray, rate: int) -> float:
    """pystoi's STOI and ESTOI. It has no SIIB."""
    return seconds(lambda: [pystoi.stoi(samples, samples, rate, extended) for extended in (False, True)])


def scikit_learn(frames: int, mixtures: int, components: int, dimensions: int) -> float:
    """Scores one full mixture in single precision, its faster, and scales that to all."""
    random = numpy.random.default_rng(1)
    mixture = GaussianMixture(components)
    mixture.weights_ = numpy.full(components, 1 / components, "float32")
    mixture.means_ = random.standard_normal((components, dimensions), "float32")
    mixture.precisions_cholesky_ = numpy.triu(random.random((components, dimensions, dimensions), "float32"))
    features = random.standard_normal((frames, dimensions), "float32")
    return mixtures * seconds(lambda: mixture.score_samples(features))
