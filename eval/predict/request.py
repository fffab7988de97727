"""The command line for single photos, read and checked before any network loads."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from zs6d_bop.depth_checks import DepthCheck
from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import file_digest, fingerprint
from zs6d_bop.geometry.lens import Box, Calibration
from zs6d_bop.io.cameras import camera_file, read_camera, read_depth_scale
from zs6d_bop.io.depths import checked_scale
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.poses import read_starts
from zs6d_bop.io.shots import Shot, checked_box, checked_range, load_shot
from zs6d_bop.records import ObjectId, Pose

from .folders import by_name, depth_file, mask_file, photos_in
from .objects import Objects, read_objects
from .options import numbers_in, refuse_beside


@dataclass(frozen=True)
class Request:
    objects: Objects
    images: dict[str, Path]  # by their names in the results
    calibration: Calibration
    masks: list[Path]  # each a file for every image, or a folder with one for each
    depth: Path | None  # a file, or a folder with one for each image
    depth_scale: float | None
    box: Box | None
    within: tuple[float, float] | None
    starts: dict[str, list[Pose]] | None  # by image
    files: list[Path]  # of the camera and the starts
    off_centre: bool

    @property
    def mask_owners(self) -> Sequence[ObjectId | None]:
        """As many masks as meshes pair up in order. Otherwise every mesh is tried on every mask."""
        names = list(self.objects.meshes)
        return names if len(self.masks) == len(names) else [None] * len(self.masks)

    @property
    def settings(self) -> str:
        """A hash of all that the poses depend on, but for what each image has of its own."""
        objects = self.objects
        settings: list[object] = [objects.meshes, self.calibration, objects.counts]
        settings += [objects.longest_side, objects.overrides]
        if self.depth or self.box or self.within:  # only then, so that earlier releases' folders can be added to
            settings += [self.depth_scale, self.box, self.within]
        return fingerprint(*settings)

    @property
    def inputs(self) -> list[Path]:
        files = [*self.objects.files, *self.files, *self.images.values()]
        for image in self.images:
            with suppress(InputError):  # a missing file is reported at its image's turn
                files += self._masks_of(image)
            with suppress(InputError):
                files += self._depths_of(image)
        return files

    def contents(self, image: str) -> str | None:
        """A hash of the image with its masks, depth and starts, or None if this request has no such image."""
        if image not in self.images:
            return None
        files = self.images[image], *self._masks_of(image), *self._depths_of(image)
        starts = [] if self.starts is None else [[(pose.object, pose.R, pose.t) for pose in self.starts[image]]]
        return fingerprint([file_digest(file) for file in files], *starts)

    def shot(self, image: str) -> Shot:
        shot = load_shot(
            self.images[image],
            self.calibration,
            masks=self._masks_of(image),
            off_centre=self.off_centre,
            depth=next(iter(self._depths_of(image)), None),
            depth_scale=self.depth_scale,
            box=self.box,
        )
        DepthCheck(self.objects.meshes, shot).before(self.objects.true_size)
        return shot

    def _masks_of(self, image: str) -> list[Path]:
        subfolder = Path(image).parent  # the image's name has one only where it takes that to tell two images apart
        return [mask_file(self.images[image], mask / subfolder) if mask.is_dir() else mask for mask in self.masks]

    def _depths_of(self, image: str) -> list[Path]:
        """One, or none without --depth."""
        if self.depth is None:
            return []
        return [depth_file(self.images[image], self.depth / Path(image).parent) if self.depth.is_dir() else self.depth]


def read_request(arguments: argparse.Namespace) -> Request:
    if not (arguments.image and arguments.camera):
        raise InputError("give --image and --camera, or else --views")
    if arguments.start:
        refuse_beside(arguments, "--start, which gives a pose for each start", "count", "mask", "box", "range")
    box = None if arguments.box is None else checked_box(numbers_in(arguments.box, "--box", "X0,Y0,X1,Y1"))
    within = None if arguments.range is None else checked_range(numbers_in(arguments.range, "--range", "NEAR,FAR"))
    images = by_name([image for place in arguments.image for image in photos_in(place, arguments.depth)])
    calibration, depth_scale = read_camera(arguments.camera), _depth_scale(arguments, len(images))
    objects = read_objects(arguments)
    return Request(
        objects=objects,
        images=images,
        calibration=calibration,
        masks=arguments.mask,
        depth=arguments.depth,
        depth_scale=depth_scale,
        box=box,
        within=within,
        starts=arguments.start and _starts(arguments.start, images, objects),
        files=[camera_file(arguments.camera)[0], *filter(None, [arguments.start])],
        off_centre=arguments.off_centre,
    )


def _depth_scale(arguments: argparse.Namespace, images: int) -> float | None:
    if arguments.depth is None:
        if arguments.depth_scale is not None:
            raise InputError("--depth-scale needs --depth")
        return None
    with blamed_on(arguments.depth):
        arguments.depth.stat()
        if images > 1 and not arguments.depth.is_dir():
            raise InputError(f"this is one depth file for {images} images; give a folder of files named as they are")
    return read_depth_scale(arguments.camera) if arguments.depth_scale is None else checked_scale(arguments.depth_scale)


def _starts(file: Path, images: dict[str, Path], objects: Objects) -> dict[str, list[Pose]]:
    """A pose that names no image is for all. Those of other images are left out, as a poses.json may have many."""
    starts: dict[str, list[Pose]] = {image: [] for image in images}
    poses = read_starts(file, objects.meshes)
    for named, pose in poses:
        for image, path in images.items():
            if named is None or named == image or (named not in images and _ends_alike(Path(named), path)):
                starts[image].append(pose)
    if not any(starts.values()):
        wanted = next(iter(images)) if len(images) == 1 else "any image"
        others = f", only for {poses[0][0]!r}" if poses else ""
        if len({named for named, _ in poses}) > 1:
            others += " and others"
        raise InputError(f"{file}: it has no pose for {wanted}{others}")
    return starts


def _ends_alike(named: Path, image: Path) -> bool:
    """As "photos/a.png" names /data/photos/a.png."""
    return bool(named.parts) and image.absolute().parts[-len(named.parts) :] == named.parts
