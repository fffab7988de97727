"""The command line for several views of one scene, read and checked before any network loads."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from zs6d_bop.depth_checks import DepthCheck
from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import fingerprint
from zs6d_bop.io.cameras import camera_file
from zs6d_bop.io.views import PlacedShot, load_views, read_views

from .folders import by_name
from .objects import Objects, read_objects
from .options import refuse_beside


@dataclass(frozen=True)
class ViewsRequest:
    objects: Objects
    name: str  # of the file of views, which stands for the image in the results
    views: dict[str, PlacedShot]  # by their images' names
    inputs: list[Path]

    @property
    def settings(self) -> str:
        objects = self.objects
        return fingerprint(objects.meshes, objects.counts, objects.longest_side, objects.overrides)

    def contents(self, name: str) -> str | None:
        """A hash of all the views, or None for another name."""
        views = [(view.shot.rgb, view.shot.calibration, view.shot.depth, view.camera) for view in self.views.values()]
        return fingerprint(list(self.views), views) if name == self.name else None


def read_views_request(arguments: argparse.Namespace) -> ViewsRequest:
    refuse_beside(arguments, "--views, whose file names them", "image", "camera", "depth")
    refuse_beside(arguments, "--views", "mask", "box", "range", "start")
    views = read_views(arguments.views, arguments.depth_scale)
    images = by_name([view.image for view in views if isinstance(view.image, Path)])
    if len(images) < len(views):
        raise InputError(f"{arguments.views}: two views have the same image")
    placed, objects = load_views(views, arguments.off_centre), read_objects(arguments)
    for view in placed:
        objects.check_scale(view.shot)
        DepthCheck(objects.meshes, view.shot).before(objects.true_size)
    inputs = [arguments.views, *objects.files, *images.values()]
    inputs += [camera_file(view.K)[0] for view in views if isinstance(view.K, Path)]
    inputs += [view.depth for view in views if isinstance(view.depth, Path)]
    return ViewsRequest(objects, arguments.views.name, dict(zip(images, placed)), inputs)
