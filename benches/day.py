"""A simulated day in one zone of `preenhance serve`, whose microphone hears its own announcements.

The same day is run for plain speech under the same level control (`strength = 0`). Moonshine base writes down
what a listener hears. It needs numpy, scipy, soundfile, onnxruntime, tokenizers and huggingface_hub.

    python benches/day.py sentences/manifest.tsv cafe.flac train.flac babble.flac --room hall.wav
"""

import argparse
import csv
import io
import json
import re
import urllib.parse
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download
from scipy.signal import fftconvolve, resample_poly
from service import Service, serving
from tokenizers import Tokenizer

RATE = 16_000
LOUDSPEAKER_DB = -6.0
QUIET_DBA, LOUD_DBA = -70.0, -38.0
LEVELS = "nominal_dba = -36, min_dba = -46, max_dba = -16, stale_seconds = 600"
# The last zone is told its loudspeaker and never hears it: it shows what the gain should be.
CONFIG = f"""limits.deadline_seconds = 100
zone = [{{ name = 'enhanced', {LEVELS} }}, {{ name = 'plain', strength = 0, {LEVELS} }},
        {{ name = 'deaf', strength = 0, loudspeaker_db = {LOUDSPEAKER_DB}, {LEVELS} }}]"""
ZONES = ("enhanced", "plain", "deaf")

Sentence = tuple[str, np.ndarray]


def read(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, always_2d=True)
    return np.asarray(resample_poly(samples[:, 0], RATE, rate))


def dba(samples: np.ndarray) -> float:
    square = np.fft.rfftfreq(len(samples), 1 / RATE) ** 2
    poles = (square + 20.6**2) ** 2 * (square + 107.7**2) * (square + 737.9**2) * (square + 12194**2) ** 2
    weights = 10**0.2 * 12194.0**4 * square**4 / poles
    return float(10 * np.log10(2 * np.sum(weights * np.abs(np.fft.rfft(samples)) ** 2) / len(samples) ** 2))


class Listener:
    """Moonshine base, decoded greedily."""

    def __init__(self) -> None:
        def fetch(name: str) -> str:
            return str(hf_hub_download("onnx-community/moonshine-base-ONNX", name))

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.encoder = onnxruntime.InferenceSession(fetch("onnx/encoder_model.onnx"), options)
        self.decoder = onnxruntime.InferenceSession(fetch("onnx/decoder_model_merged.onnx"), options)
        self.tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))

    def words_right(self, text: str, audio: np.ndarray) -> int:
        [states] = self.encoder.run(None, {"input_values": (0.05 * audio / audio.std())[None].astype("f4")})
        names = [given.name for given in self.decoder.get_inputs() if given.name.startswith("past")]
        past = {name: np.zeros((0, 8, 1, 52), "f4") for name in names}
        tokens = [1]
        while tokens[-1] != 2 and len(tokens) < 8 * len(audio) / RATE:
            first = len(tokens) == 1
            step = {
                "input_ids": [tokens[-1:]],
                "encoder_hidden_states": states,
                "use_cache_branch": [not first],
            }
            logits, *present = self.decoder.run(None, step | past)
            past |= {
                name: new for name, new in zip(names, present, strict=True) if first or "decoder" in name
            }
            tokens.append(int(logits[0, -1].argmax()))
        matcher = SequenceMatcher(None, words(text), words(self.tokenizer.decode(tokens)))
        return sum(block.size for block in matcher.get_matching_blocks())


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9']+", text.lower())


class Zones:
    def __init__(self, service: Service) -> None:
        self.service = service

    def post(self, path: str, samples: np.ndarray) -> Any:
        body = io.BytesIO()
        soundfile.write(body, samples, RATE, "FLOAT", format="WAV")
        return self.service.post(path, body.getvalue())

    def hear(self, zone: str, samples: np.ndarray) -> Any:
        return json.load(self.post(f"/v1/zones/{zone}/noise", samples))

    def render(self, zone: str, sentence: Sentence) -> tuple[np.ndarray, float]:
        """The audio and its gain."""
        answer = self.post(
            "/v1/render?" + urllib.parse.urlencode({"zone": zone, "text": sentence[0]}), sentence[1]
        )
        report = json.loads(answer.headers["preenhance-report"])
        assert report["fallback"] is None
        return soundfile.read(io.BytesIO(answer.read()))[0], report["gain_db"]


class Place:
    """A noise that goes on and on."""

    def __init__(self, path: Path, level_dba: float) -> None:
        self.samples = read(path)
        self.samples *= 10 ** ((level_dba - dba(self.samples)) / 20)
        self.position = 0

    def take(self, count: int) -> np.ndarray:
        self.position += count
        return np.take(self.samples, range(self.position - count, self.position), mode="wrap")


def follow(service: Zones, place: Place, probe: Sentence) -> str:
    """The gain before a change and 3 s after it, beside that of a zone that has long heard nothing else."""
    before = service.render("plain", probe)[1]
    first = place.take(3 * RATE)
    service.hear("deaf", np.tile(first, 3))
    service.hear("enhanced", first)
    service.hear("plain", first)
    after, settled = (service.render(zone, probe)[1] for zone in ("plain", "deaf"))
    return f"{before:+.1f} dB before, {after:+.1f} after 3 s, {settled:+.1f} settled"


def period(
    service: Zones, place: Place, sentences: list[Sentence], room: np.ndarray, listener: Listener
) -> None:
    right: dict[str, int] = dict.fromkeys(ZONES[:2], 0)
    levels: dict[str, list[float]] = {zone: [] for zone in ZONES}
    excess, learned = [], {}
    for sentence in sentences:
        # The message starts after 0.3 s, and the next is rendered 2.5 s after its end.
        lead, length = 3 * RATE // 10, len(sentence[1])
        noise, gains = place.take(lead + length + 5 * RATE // 2), {}
        for zone in ZONES:
            sent, gains[zone] = service.render(zone, sentence)
            levels[zone].append(dba(sent))
            sound = (
                np.pad(sent, (lead, len(noise) - lead - length))
                * 10 ** (LOUDSPEAKER_DB / 20)
                * (zone != "deaf")
            )
            status = service.hear(zone, noise + fftconvolve(sound, room)[: len(noise)])
            if zone in right:
                learned[zone] = status["loudspeaker"]["db"]
                right[zone] += listener.words_right(sentence[0], (noise + sound)[: length + 2 * lead])
        excess.append(gains["plain"] - gains["deaf"])
    total = sum(len(words(text)) for text, _ in sentences)
    for zone, count in right.items():
        share, output = count / total, np.mean(levels[zone])
        print(f"  {zone:8} {share:.1%} of {total} words at {output:.1f} dBA; loudspeaker {learned[zone]} dB")
    print(f"  gain over that without feedback: mean {np.mean(excess):+.1f} dB, most {max(excess):+.1f}")


def read_sentences(manifest: Path, count: int) -> list[Sentence]:
    """Evenly spread over a manifest with the columns path and text."""
    with manifest.open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    chosen = [rows[index * len(rows) // count] for index in range(count)]
    return [(row["text"], read(manifest.parent / row["path"])) for row in chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument(
        "noises", type=Path, nargs="+", help="the loud periods; the quiet one is the first, faint"
    )
    parser.add_argument(
        "--room", type=Path, help="the impulse response from the loudspeaker to the microphone"
    )
    parser.add_argument("--sentences", type=int, default=30, help="in each loud period")
    parser.add_argument("--target", type=float, help="in place of the service's default")
    parser.add_argument("--program", default="preenhance")
    options = parser.parse_args()
    sentences, listener = read_sentences(options.manifest, options.sentences), Listener()
    room = read(options.room) if options.room else np.ones(1)
    speech = np.concatenate([audio for _, audio in sentences[:10]])
    room *= 10 ** ((dba(speech) - dba(fftconvolve(speech, room)[: len(speech)])) / 20)

    quiet = ("quiet", Place(options.noises[0], QUIET_DBA), sentences[::6])
    loud = [
        (str(path), Place(path, LOUD_DBA + 3 * (-1) ** index), sentences)
        for index, path in enumerate(options.noises)
    ]
    config = CONFIG.replace(LEVELS, f"{LEVELS}, target = {options.target}") if options.target else CONFIG
    with serving(options.program, config) as server:
        service = Zones(server)
        for name, place, spoken in [quiet, *loud, quiet]:
            print(f"{name}: {follow(service, place, sentences[-1])}", flush=True)
            period(service, place, spoken, room, listener)


if __name__ == "__main__":
    main()
