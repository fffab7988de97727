"""STEP, through OpenCASCADE. The mesh comes in metres, whatever units the file declares."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError
from ..geometry.mesh import Mesh
from .gltf import read_gltf

MOST_SECONDS = 600

# A process of its own, because OpenCASCADE prints its complaints and can crash on a damaged file.
# The tolerances are relative, so a part gets the same facets at any size: about 40 to a circle.
_CONVERT = """
import cascadio, pathlib, sys
glb = cascadio.load(sys.stdin.buffer.read(), tol_linear=0.01, tol_relative=True, tol_angular=0.3, use_parallel=False)
pathlib.Path(sys.argv[1]).write_bytes(glb)
"""


def read_step(path: Path, data: bytes, colours: bool) -> Mesh:
    if b"ISO-10303-21" not in data[:1000]:
        raise InputError("this is not a STEP file: it does not start with ISO-10303-21")
    if b"END-ISO-10303-21" not in data:
        raise InputError("the file is cut off: it does not end with END-ISO-10303-21")
    with TemporaryDirectory() as folder:
        glb = Path(folder) / "mesh.glb"
        command, text = [sys.executable, "-P", "-c", _CONVERT, str(glb)], data.removeprefix(b"\xef\xbb\xbf")
        try:
            done = subprocess.run(command, input=text, capture_output=True, timeout=MOST_SECONDS)
        except subprocess.TimeoutExpired:
            raise InputError(f"meshing it takes over {MOST_SECONDS} s, which is the limit; export an STL") from None
        if done.returncode or not glb.stat().st_size:
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "damaged, or no surfaces"
            raise InputError(f"OpenCASCADE cannot make a mesh of it ({last_words})")
        return read_gltf(glb, glb.read_bytes(), colours)
