"""The command line, read and checked before any network loads."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import fingerprint
from zs6d_bop.geometry.lens import Calibration
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.io.cameras import read_camera
from zs6d_bop.io.images import IMAGE_SUFFIXES
from zs6d_bop.io.meshes import read_meshes
from zs6d_bop.io.shots import Shot, load_shot
from zs6d_bop.records import Counts, ObjectId

from ..run.files import digest
from .output import OVERLAY_SUFFIX

_UNREAD_PHOTOS = (".heic", ".heif", ".avif", ".dng")  # listed, so that they are reported and not passed over


@dataclass(frozen=True)
class Request:
    meshes: dict[ObjectId, Mesh]
    images: list[Path]
    calibration: Calibration
    masks: list[Path]  # each a file for every image, or a folder with one for each
    counts: int | Counts | None
    off_centre: bool
    longest_side: int | None
    overrides: list[str]

    @property
    def mask_owners(self) -> Sequence[ObjectId | None]:
        """As many masks as meshes pair up in order. Otherwise every mesh is tried on every mask."""
        return list(self.meshes) if len(self.masks) == len(self.meshes) else [None] * len(self.masks)

    @property
    def settings(self) -> str:
        """A hash of all that the poses depend on, the images and masks aside."""
        return fingerprint(self.meshes, self.calibration, self.counts, self.longest_side, self.overrides)

    def contents(self, image: Path) -> str:
        return fingerprint([digest(file) for file in (image, *self._masks_of(image))])

    def shot(self, image: Path) -> Shot:
        return load_shot(image, self.calibration, None, self._masks_of(image), self.off_centre)

    def _masks_of(self, image: Path) -> list[Path]:
        return [_namesake(image, mask) if mask.is_dir() else mask for mask in self.masks]


def read_request(arguments: argparse.Namespace) -> Request:
    stems = [path.stem for path in arguments.mesh]
    names: list[ObjectId] = [path.stem if stems.count(path.stem) == 1 else str(path) for path in arguments.mesh]
    if len(set(names)) < len(names):
        raise InputError("a mesh is given twice; for several instances of one object, give it once and use --count")
    units, counts = _for_each(names, arguments.units, "--units"), _for_each(names, arguments.count, "--count")
    if min(arguments.count, default=1) < 1:
        raise InputError(f"--count must be 1 or more, not {min(arguments.count)}")
    images, calibration = _images(arguments.image), read_camera(arguments.camera)
    meshes = read_meshes(dict(zip(names, arguments.mesh)), units, not arguments.no_colours)
    options = (arguments.off_centre, arguments.longest_side, arguments.overrides)
    return Request(meshes, images, calibration, arguments.mask, counts, *options)


def _for_each(names: list[ObjectId], values: list[Any], option: str) -> Any:
    """None, the one value for all meshes, or a value by name."""
    if len(values) < 2:
        return next(iter(values), None)
    if len(values) != len(names):
        raise InputError(f"give {option} once, or once for each --mesh: there are {len(values)} for {len(names)}")
    return dict(zip(names, values))


def _images(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    images = [
        path
        for path in sorted(place.iterdir())
        if path.suffix.lower() in IMAGE_SUFFIXES + _UNREAD_PHOTOS
        and not (path.name.startswith(".") or path.name.endswith(OVERLAY_SUFFIX) or path.is_dir())
    ]
    if not images:
        raise InputError(f"{place}: the folder holds no image ({', '.join(IMAGE_SUFFIXES)})")
    return images


def _namesake(image: Path, folder: Path) -> Path:
    for suffix in (*IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES)):
        if (mask := folder / (image.stem + suffix)).is_file():
            return mask
    raise InputError(f"{image}: its mask {folder / image.stem}.png is missing")
