"""Timing a whole process, as a user would start it."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from zs6d_bop.errors import InputError

CHECKOUT = Path(__file__).parents[2]
ZS6D = (sys.executable, "-m", "bop_eval")
# A child's peak memory starts at its parent's, so a small process stands between.
WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print("", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


class Process(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    printed: str


def timed(*arguments: object, environment: Mapping[str, str], program: Sequence[object] = ZS6D) -> Process:
    command = [sys.executable, "-c", WATCHER, *map(str, (*program, *arguments))]
    done = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True)
    *notes, seconds, peak = done.stderr.rsplit(maxsplit=2)
    if done.returncode:
        raise InputError(f"{arguments[0]} failed: {''.join(notes).strip()}")
    return Process(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6, done.stdout)
