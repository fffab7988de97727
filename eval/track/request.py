"""The command line, read and checked before any network loads."""

import argparse
import math
from dataclasses import dataclass, replace
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import fingerprint
from zs6d_bop.io.cameras import camera_file, read_camera, read_depth_scale
from zs6d_bop.io.depths import checked_scale
from zs6d_bop.io.poses import read_starts
from zs6d_bop.records import Pose

from ..predict.objects import Objects, read_objects
from .frames import Source, SourceOptions
from .sources import open_source


@dataclass(frozen=True)
class Request:
    objects: Objects
    source: Source
    start: list[Pose]  # in the first frame
    inputs: list[Path]  # every file that is read

    @property
    def settings(self) -> str | None:
        """A hash of all that the poses depend on. None for a live camera, which never gives the same again."""
        if self.source.live:
            return None
        objects, options = self.objects, replace(self.source.options, depth=None)
        # A recording may have many gigabytes, so its files count by their places, sizes and dates.
        files = [_stamp(file) for file in self.source.files]
        start = [(pose.object, pose.R, pose.t) for pose in self.start]
        method = objects.counts, objects.longest_side, objects.overrides
        return fingerprint(objects.meshes, method, options, files, start)


def read_request(arguments: argparse.Namespace) -> Request:
    source = open_source(arguments.video, _source_options(arguments))
    objects = read_objects(arguments)
    inputs = [*objects.files, *source.files]
    inputs += [camera_file(arguments.camera)[0]] if arguments.camera else []
    inputs += [arguments.start] if arguments.start else []
    return Request(objects, source, _start(arguments.start, objects, source) if arguments.start else [], inputs)


def _source_options(arguments: argparse.Namespace) -> SourceOptions:
    if arguments.fps is not None and not 0 < arguments.fps < math.inf:
        raise InputError(f"--fps must be a number above 0, not {arguments.fps:g}")
    calibration = None if arguments.camera is None else read_camera(arguments.camera)
    scale = file_scale = None if arguments.depth_scale is None else checked_scale(arguments.depth_scale)
    if scale is None and calibration and arguments.depth:
        file_scale = read_depth_scale(arguments.camera)
    return SourceOptions(
        calibration=calibration,
        off_centre=arguments.off_centre,
        depth=arguments.depth,
        depth_scale=scale,
        depth_file_scale=file_scale,
        topics=tuple(name for names in arguments.topic for name in names.split(",")),
        no_depth=arguments.no_depth,
        rate=arguments.fps,
    )


def _start(path: Path, objects: Objects, source: Source) -> list[Pose]:
    """A file about one image is about the first frame, whatever it calls that."""
    entries = read_starts(path, objects.meshes)
    images = {image for image, _ in entries if image is not None}
    if len(images) < 2:
        return [pose for _, pose in entries]
    if source.first_name not in images:
        raise InputError(f"{path} has the poses of {len(images)} images; keep only those of the first frame")
    return [pose for image, pose in entries if image in (source.first_name, None)]


def _stamp(file: Path) -> tuple[Path, int, int] | None:
    try:
        status = file.stat()
    except OSError:  # it is reported at its frame's turn
        return None
    return file.resolve(), status.st_size, status.st_mtime_ns
