"""Several calibrated views of one scene, from a program or from a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ..errors import InputError
from ..placement import Placement
from .cameras import is_typed_camera
from .files import blamed_on
from .poses import read_entries, rigid_motion
from .shots import Camera, Picture, Shot, load_shot

MOST_VIEWS = 32
_NEEDED, _OPTIONAL = ("image", "camera", "R", "t"), ("depth", "depth_scale")
_FORM = 'a list of {"image", "camera", "R", "t"}, each with a "depth" or without'


@dataclass(frozen=True, eq=False)
class View:
    """A point x of the world, in mm, lies at `R @ x + t` in this camera's frame. The rest is as for one photo."""

    image: Picture = field(repr=False)
    K: Camera
    R: ArrayLike
    t: ArrayLike
    depth: Picture | None = field(default=None, repr=False)
    distortion: ArrayLike | None = None
    depth_scale: float | None = None


@dataclass(frozen=True, eq=False)
class PlacedShot:
    name: str  # for messages
    shot: Shot
    camera: Placement


def load_views(views: Sequence[View], off_centre: bool = False) -> list[PlacedShot]:
    if not isinstance(views, Sequence) or not all(isinstance(view, View) for view in views):
        raise InputError("views must be a list of zs6d_bop.View(image, K, R, t)")
    if not 1 <= len(views) <= MOST_VIEWS:
        raise InputError(f"give 1 to {MOST_VIEWS} views, not {len(views)}")
    placed = []
    for number, view in enumerate(views):
        is_file = isinstance(view.image, Path | str)
        name = f"the view {view.image!s}" if is_file else f"views[{number}]"
        with blamed_on(name):
            camera = Placement(*rigid_motion(view.R, view.t))
        try:
            shot = load_shot(
                view.image, view.K, view.distortion, (), off_centre, depth=view.depth, depth_scale=view.depth_scale
            )
        except InputError as error:
            raise (error if is_file else InputError(f"{name}: {error}")) from None
        placed.append(PlacedShot(name, shot, camera))
    return placed


def read_views(path: Path, depth_scale: float | None = None) -> list[View]:
    """Paths in the file are relative to it. `depth_scale` is for the views that name none."""
    views = []
    with blamed_on(path):
        for number, entry in enumerate(read_entries(path, _FORM), 1):
            with blamed_on(f"view {number}"):
                views.append(_view(entry, path.parent, depth_scale))
        if not views:
            raise InputError(f"it has no view; it must be {_FORM}")
    return views


def _view(entry: dict[str, Any], folder: Path, depth_scale: float | None) -> View:
    if missing := [key for key in _NEEDED if entry.get(key) is None]:
        raise InputError(f'it has no "{missing[0]}"; the file must be {_FORM}')
    known = {*_NEEDED, *_OPTIONAL}
    if strays := [key for key in entry if key not in known and key.lower().startswith(("dep", "dist"))]:
        raise InputError(f'"{strays[0][:40]}" is not read; the keys are {", ".join((*_NEEDED, *_OPTIONAL))}')
    camera = entry["camera"]
    if isinstance(camera, list):
        camera = ",".join(map(str, camera)) if len(camera) in (4, 9) else camera
    elif not isinstance(camera, str):
        raise InputError('"camera" must be a calibration file, "fx,fy,cx,cy" or a 3x3 matrix')
    elif not is_typed_camera(camera):
        camera = _file(entry, "camera", folder)
    depth = None if entry.get("depth") is None else _file(entry, "depth", folder)
    R, t = rigid_motion(entry["R"], entry["t"])
    if entry.get("depth_scale") is not None:
        depth_scale = entry["depth_scale"]
    return View(_file(entry, "image", folder), camera, R, t, depth, depth_scale=depth_scale)


def _file(entry: dict[str, Any], key: str, folder: Path) -> Path:
    if not isinstance(name := entry[key], str) or "\0" in name:
        raise InputError(f'"{key}" must be the name of a file, not {str(name)[:40]!r}')
    path = folder / name
    return path if path.exists() else folder / name.replace("\\", "/")  # as written on Windows
