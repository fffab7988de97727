"""Timing a whole process, as a user would start it."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from tempfile import TemporaryFile
from typing import NamedTuple

from zs6d_bop.errors import InputError

ZS6D = (sys.executable, "-c", "import sys; from bop_eval.cli.main import main; sys.exit(main())")


class Process(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    printed: str


def timed(*arguments: object, environment: Mapping[str, str]) -> Process:
    """`zs6d` with these arguments."""
    with TemporaryFile() as printed, TemporaryFile() as notes:
        command, start = [*ZS6D, *map(str, arguments)], time.perf_counter()
        with subprocess.Popen(command, env={**os.environ, **environment}, stdout=printed, stderr=notes) as process:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        printed.seek(0)
        notes.seek(0)
        if status:
            raise InputError(f"zs6d {arguments[0]} failed: {notes.read().decode(errors='replace').strip()}")
        return Process(
            seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, printed.read().decode()
        )
