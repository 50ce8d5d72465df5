"""Times commands and calls, and prints tables."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release" / "preenhance"

Command = Sequence[str | Path]


def run(command: Command, given: bytes | None = None) -> None:
    subprocess.run(command, input=given, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def seconds(work: Callable[[], object], patience: float = 0.33) -> float:
    """The least time that `work` takes, of as many runs as start within `patience` seconds."""
    times: list[float] = []
    while sum(times) < patience:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command_seconds(command: Command, given: bytes | None = None, patience: float = 0.33) -> float:
    return seconds(lambda: run(command, given), patience)


def peak_megabytes(command: Command) -> float:
    # A direct child would inherit this process's peak, which includes Piper.
    timed = ["time", "--format=%M", *command]
    told = subprocess.run(timed, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr
    return int(told.split()[-1]) * 1024 / 1e6


def library(*arguments: Path) -> dict[str, float]:
    """What `library/main.rs` measures."""
    command: Command = ["cargo", "bench", "--quiet", "--bench", "library", "--", *arguments]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return {name: float(figure) for name, figure in (line.split("\t") for line in lines)}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def milliseconds(time: float) -> str:
    return f"{1e3 * time:.{int(time < 0.01)}f}"
