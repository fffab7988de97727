"""The folder of results. It is brought up to date after every image, so an interrupted run keeps what it found."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.images import write_image
from zs6d_bop.records import ObjectId, Pose

from ..run.files import write_json

FORMAT = 1
OVERLAY_SUFFIX = ".overlay.jpg"
POSES, SYMMETRIES, INPUTS = "poses.json", "symmetries.json", "inputs.json"


class Output:
    def __init__(self, folder: Path, settings: str) -> None:
        self.folder, self.settings = folder, settings
        self.poses: list[dict[str, Any]] = []
        self.images: dict[str, str] = {}  # a hash of each image that has its results here, with its masks
        self._replaced: set[str] = set()  # images of an overwritten run, whose overlays go once we have a result

    def take_over(self, contents_of: Callable[[str], str | None], overwrite: bool) -> None:
        """Keeps earlier results if this run would make them again, and refuses to replace others unless asked."""
        # Anything else than a record of ours, with inputs that can still be read, counts as a different run.
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            record, poses = (json.loads((self.folder / name).read_bytes()) for name in (INPUTS, POSES))
            self._replaced = set(record["images"])
            same = (record["format"], record["settings"]) == (FORMAT, self.settings)
            if same and all(contents_of(name) == contents for name, contents in record["images"].items()):
                self.poses = [pose for pose in poses if pose["image"] in record["images"]]
                self.images, self._replaced = record["images"], set()
                return
        if not overwrite and any((self.folder / name).exists() for name in (POSES, SYMMETRIES, INPUTS)):
            raise InputError(
                f"{self.folder} holds the results of a different run; choose another --out, or --overwrite"
            )

    def add(self, image: str, contents: str, poses: Sequence[Pose], overlay: np.ndarray) -> None:
        rows = [
            {"image": image, "object": p.object, "R": p.R.tolist(), "t": p.t.tolist(), "confidence": p.confidence}
            for p in poses
        ]
        self.poses = sorted([row for row in self.poses if row["image"] != image] + rows, key=lambda row: row["image"])
        self.images[image] = contents
        write_json(self.folder / POSES, self.poses)
        write_json(self.folder / INPUTS, {"format": FORMAT, "settings": self.settings, "images": self.images})
        for stale in self.folder.glob("*" + OVERLAY_SUFFIX) if self._replaced else ():
            if stale.name.removesuffix(OVERLAY_SUFFIX) in self._replaced:
                stale.unlink()
        self._replaced = set()
        write_image(self.folder / (image + OVERLAY_SUFFIX), overlay)

    def write_symmetries(self, symmetries: Mapping[ObjectId, Symmetries]) -> None:
        """With the keys of BOP's models_info.json."""
        entries = {
            name: {
                "symmetries_discrete": found.discrete.reshape(-1, 16).tolist(),
                "symmetries_continuous": [
                    {"axis": axis.tolist(), "offset": offset.tolist()}
                    for axis, offset in zip(found.axes, found.offsets)
                ],
            }
            for name, found in symmetries.items()
        }
        write_json(self.folder / SYMMETRIES, entries)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other runs out of it."""
    lock = FileLock(folder / ".lock", timeout=0)
    with blamed_on(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError("another run is writing here; choose another --out") from None
    try:
        yield
    finally:
        lock.release()
