"""The folder of results. It is brought up to date after every image, so an interrupted run keeps what it found."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.io.images import write_image
from zs6d_bop.io.poses import pose_entry
from zs6d_bop.records import ObjectId, Pose

from ..datasets.symmetries import DISCRETE, as_entries
from ..run.files import write_json
from ..run.outputs import OutputFolder, all_have_keys, has_keys, json_in

FORMAT = 1
OVERLAY_SUFFIX = ".overlay.jpg"
POSES, SYMMETRIES, INPUTS = "poses.json", "symmetries.json", "inputs.json"


class Output(OutputFolder):
    KIND, OPTION = "predict", "--out"

    def __init__(self, path: Path, settings: str, label: str) -> None:
        super().__init__(path)
        self.settings, self.label = settings, label  # "RGB" or "RGB-D"
        self.poses: list[dict[str, Any]] = []
        self.images: dict[str, str | None] = {}  # a hash of each image that has its results here, with its masks

    def recognised(self) -> Iterator[str]:
        if (record := self._record()) is None:
            return
        yield INPUTS
        yield from (image + OVERLAY_SUFFIX for image in record["images"])
        if all_have_keys(json_in(self.path / POSES), "image", "object", "R", "t", "confidence"):
            yield POSES
        objects = json_in(self.path / SYMMETRIES)
        if isinstance(objects, dict) and objects and all(has_keys(o, DISCRETE) for o in objects.values()):
            yield SYMMETRIES

    def take_over(self, images: Iterable[str], contents_of: Callable[[str], str | None], overwrite: bool) -> None:
        """Keeps earlier results if this run would make them again, and refuses to replace others unless asked."""
        self.require_free([POSES, SYMMETRIES, INPUTS, *(image + OVERLAY_SUFFIX for image in images)])
        record, poses = self._record(), json_in(self.path / POSES)
        if record and record["settings"] == self.settings:
            with suppress(InputError):  # an image that can no longer be read makes it a different run
                if all(contents_of(name) == contents for name, contents in record["images"].items()):
                    self.poses = [pose for pose in poses or () if pose["image"] in record["images"]]
                    self.images = record["images"]
                    return
        if not overwrite and any((self.path / name).exists() for name in (POSES, SYMMETRIES, INPUTS)):
            raise InputError(f"{self.path} holds the results of a different run; choose another --out, or --overwrite")
        self.replace_all = True

    def add(self, image: str, contents: str | None, poses: Sequence[Pose], overlays: Mapping[str, np.ndarray]) -> None:
        """`image` may also be a file of views, each of which has an overlay."""
        rows = [{"image": image} | pose_entry(pose) for pose in poses]
        self.poses = sorted([row for row in self.poses if row["image"] != image] + rows, key=lambda row: row["image"])
        self.images[image] = contents
        write_json(self.draft / POSES, self.poses)
        record = {"format": FORMAT, "input": self.label, "settings": self.settings, "images": self.images}
        write_json(self.draft / INPUTS, record)
        for name, overlay in overlays.items():
            write_image(self.draft / (name + OVERLAY_SUFFIX), overlay)
        self.publish()

    def add_symmetries(self, symmetries: Mapping[ObjectId, Symmetries]) -> None:
        """With the keys of BOP's models_info.json. They appear with the first image's poses."""
        write_json(self.draft / SYMMETRIES, {name: as_entries(found) for name, found in symmetries.items()})

    def _record(self) -> dict[str, Any] | None:
        match record := json_in(self.path / INPUTS):
            case {"format": 1, "settings": str(), "images": dict()}:
                return record
        return None
