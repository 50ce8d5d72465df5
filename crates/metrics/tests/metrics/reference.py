"""Prints pystoi's STOI and ESTOI, then the CPU seconds of each, for two-channel WAVs: clean, heard."""

import sys
import time

import soundfile
from pystoi import stoi


def measure(path: str, extended: bool, repeats: int) -> tuple[float, float]:
    pair, rate = soundfile.read(path)
    clean, heard = pair.T.copy()
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        score = stoi(clean, heard, rate, extended)
        seconds.append(time.process_time() - start)
    return float(score), min(seconds)


for name in sys.argv[2:]:
    scores, times = zip(*(measure(name, form, int(sys.argv[1])) for form in (False, True)), strict=True)
    print(*scores, *times)
