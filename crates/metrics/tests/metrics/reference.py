"""Prints pystoi's STOI and ESTOI, and the CPU seconds for each, of WAV files with the channels clean and heard."""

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
    scores, times = zip(*(measure(name, extended, int(sys.argv[1])) for extended in (False, True)))
    print(*scores, *times)
