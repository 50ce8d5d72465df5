"""Starts `preenhance serve` on a free port of loopback, and posts audio to it."""

import subprocess
import tempfile
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Service:
    def __init__(self, address: str) -> None:
        self.address = address
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(self, path: str, wav: bytes) -> Any:
        headers = {"Content-Type": "audio/wav"}
        return self.opener.open(urllib.request.Request(self.address + path, wav, headers))


@contextmanager
def serving(program: str, config: str) -> Iterator[Service]:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        print(config, file=file, flush=True)
        command = [program, "serve", "--config", file.name, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr
                address = process.stderr.readline().split()[-1]
                threading.Thread(target=process.stderr.read, daemon=True).start()
                yield Service(address)
            finally:
                process.terminate()
