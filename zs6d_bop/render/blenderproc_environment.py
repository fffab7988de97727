"""The side environment that BlenderProc runs in. Blender's wheel needs Python 3.11 and numpy 1, whatever we run on."""

import logging
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from ..cache import cache_folder
from ..errors import InputError
from ..fingerprint import fingerprint

PYTHON = "3.11"
# BlenderProc imports the packages after numpy without declaring them. Its own launcher would install these versions.
REQUIREMENTS = (
    "blenderproc==2.8.0",
    "bpy==4.2.*",
    "numpy<2",
    "gitpython==3.1.43",
    "imageio==2.34.1",
    "opencv-python-headless==4.10.0.82",
    "pypng==0.20220715.0",
    "rich==13.7.1",
    "scikit-image==0.23.2",
    "scikit-learn==1.5.0",
    "scipy==1.13.1",
    "trimesh==4.4.0",
)
USE_THE_RASTERISER = "; renderer=raster needs no Blender"

log = logging.getLogger(__name__)


def side_python(advice: str = USE_THE_RASTERISER) -> Path:
    """The environment's interpreter. The first call makes it, and an interrupted attempt is started afresh.

    `advice` ends the message if that fails.
    """
    folder = cache_folder().absolute() / f"blenderproc-{fingerprint(PYTHON, REQUIREMENTS)[:8]}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    finished = folder / "finished"
    if finished.exists() and python.exists():
        return python
    try:
        from uv import find_uv_bin
    except ImportError:
        raise InputError("BlenderProc needs the paper extra: pip install '.[paper]' in a clone") from None
    with FileLock(folder.with_suffix(".lock")):
        if not (finished.exists() and python.exists()):
            log.warning("Installing BlenderProc into %s. This happens once, and takes 1.4 GB.", folder)
            uv, failure = find_uv_bin(), "cannot install BlenderProc"
            run_tool([uv, "venv", "--clear", "--no-project", "--python", PYTHON, folder], failure, advice)
            run_tool([uv, "pip", "install", "--python", python, *REQUIREMENTS], failure, advice)
            failure = "Blender does not start (docs/paper.md lists what it needs)"
            run_tool([python, "-I", "-c", "import bpy"], failure, advice)
            finished.touch()
    return python


def run_tool(command: Sequence[str | Path], failure: str, advice: str = USE_THE_RASTERISER) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"{failure}: {cause_of_exit(done.stderr, done.returncode)}{advice}")


def cause_of_exit(stderr: str, status: int) -> str:
    """In one line."""
    return " ".join(" ".join(stderr.strip().splitlines()[-3:]).split()) or f"exit status {status}"
