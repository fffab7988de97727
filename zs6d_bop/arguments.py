"""Checks of what a program hands to the `Estimator`, so that a slip is an `InputError` and no traceback from within."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, replace
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np

from .errors import InputError
from .geometry.mesh import Mesh
from .io.files import blamed_on
from .io.poses import check_start, rigid_motion
from .io.shots import SHORTEST_SIDE
from .method import Method
from .records import ObjectId, Pose

MOST_INSTANCES = 100
_OPTIONAL_STAGES = ("detector", "refiner", "verifier")


def checked_meshes(meshes: Any) -> dict[ObjectId, Mesh]:
    if not isinstance(meshes, Mapping):
        raise InputError(f'meshes must map names to meshes, as in {{"mug": mesh}}, and not be a {_kind(meshes)}')
    if not meshes:
        raise InputError("give at least one mesh")
    checked = {}
    for name, mesh in meshes.items():
        if not isinstance(name, str | Integral):
            raise InputError(f"a mesh's name must be text or a whole number, not {name!r}")
        if isinstance(mesh, str | PathLike):
            raise InputError(f"the mesh {name!r} is a path; to read files, use Estimator.from_meshes")
        if not isinstance(mesh, Mesh):
            raise InputError(f"the mesh {name!r} must be a zs6d_bop.geometry.mesh.Mesh, not a {_kind(mesh)}")
        checked[name] = _checked_mesh(mesh, f"the mesh {name!r}")
    return checked  # type: ignore[return-value]


def _checked_mesh(mesh: Mesh, called: str) -> Mesh:
    vertices = _array(mesh.vertices, (None, 3), "iuf", f"{called} needs (V, 3) finite numbers as its vertices")
    faces = _array(mesh.faces, (None, 3), "iu", f"{called} needs (F, 3) whole numbers as its faces")
    if not len(faces) or faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"{called} needs faces that number its {len(vertices)} vertices, from 0")
    colours, texture, uvs = mesh.vertex_colours, mesh.texture, mesh.face_uvs
    if colours is not None:
        colours = _colours(colours, (len(vertices), 3), f"{called} needs (V, 3) uint8 as its vertex_colours")
    if texture is not None:
        texture = _colours(texture, (None, None, 3), f"{called} needs (H, W, 3) uint8 as its texture")
        uvs = _array(uvs, (len(faces), 3, 2), "iuf", f"{called} has a texture, so it needs (F, 3, 2) face_uvs")
    uvs = None if texture is None or uvs is None else uvs.astype(np.float32, copy=False)
    mesh = Mesh(vertices.astype(np.float64, copy=False), faces.astype(np.int32, copy=False), colours, texture, uvs)
    if not mesh.face_normals.any():
        raise InputError(f"the faces of {called} have no area")
    return mesh


def checked_method(method: Any) -> Method:
    if method is None:
        return Method()
    if not isinstance(method, Method):
        raise InputError(
            f"method must be a zs6d_bop.method.Method, not {method!r}; "
            'bop_eval.run.config.method_from_overrides(["method=paper"]) builds one by name'
        )
    for stage in (field.name for field in fields(method) if field.name != "seed"):
        part = getattr(method, stage)
        if isinstance(part, str | Real | Mapping | type) or (part is None and stage not in _OPTIONAL_STAGES):
            raise InputError(f"the method's {stage} must be an instance of a stage's class, not {part!r}")
    if not _is_whole(method.seed):
        raise InputError(f"the method's seed must be a whole number, not {method.seed!r}")
    return method


def checked_longest_side(longest_side: Any) -> int:
    if not _is_whole(longest_side) or longest_side < SHORTEST_SIDE:
        raise InputError(f"the longest side must be {SHORTEST_SIDE} whole pixels or more, not {longest_side!r}")
    return int(longest_side)


def check_switches(**switches: Any) -> None:
    """Text such as "false" would count as true."""
    for name, value in switches.items():
        if not isinstance(value, Integral | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r}")


def check_names(names: Iterable[Any], known: Collection[ObjectId]) -> None:
    for name in names:
        if not isinstance(name, str | Integral) or name not in known:
            raise InputError(f"there is no mesh called {name!r}; there are {', '.join(map(repr, known))}")


def checked_counts(count: Any, known: Collection[ObjectId]) -> dict[ObjectId, int | None]:
    """Of the objects to look for: a count of 0 leaves one out."""
    given = count if isinstance(count, Mapping) else dict.fromkeys(known, count)
    check_names(given, known)
    counts: dict[ObjectId, int | None] = {}
    for name in known:
        if (number := given.get(name)) is None:
            counts[name] = None
        elif not (_is_whole(number) and 0 <= number <= MOST_INSTANCES):
            raise InputError(f"a count must be a whole number from 0 to {MOST_INSTANCES}, not {number!r}")
        elif number:
            counts[name] = int(number)
    return counts


def checked_poses(poses: Any, known: Collection[ObjectId]) -> list[Pose]:
    if not isinstance(poses, Iterable):
        raise InputError(f"poses must be a list of the Poses that the estimator returns, not a {_kind(poses)}")
    checked = []
    for pose in poses:
        if not isinstance(pose, Pose):
            raise InputError(f"each of the poses must be a zs6d_bop.records.Pose, not a {_kind(pose)}")
        check_names([pose.object], known)
        R = _array(pose.R, (3, 3), "iuf", "a pose needs 3x3 finite numbers as its R")
        t = _array(pose.t, (3,), "iuf", "a pose needs 3 finite numbers as its t")
        confidence = _array(pose.confidence, (), "iuf", "a pose needs a finite number as its confidence")
        checked.append(replace(pose, R=R.astype(float), t=t.astype(float), confidence=float(confidence)))
    return checked


def checked_starts(poses: Any, meshes: Mapping[ObjectId, Mesh]) -> list[Pose]:
    """With nothing but their placements and ids."""
    starts = []
    for pose in checked_poses([poses] if isinstance(poses, Pose) else poses, meshes):
        with blamed_on(f"the start of {pose.object}"):
            start = Pose(pose.object, *rigid_motion(pose.R, pose.t), 0.0, id=pose.id)
            check_start(start, meshes[pose.object])
        starts.append(start)
    return starts


def _array(values: Any, shape: tuple[int | None, ...], kinds: str, need: str) -> np.ndarray:
    """`shape` has None for any length, and `kinds` holds the letters of numpy's kinds of number."""
    try:
        array = np.asarray(values)
    except TypeError, ValueError, RuntimeError:  # ragged lists; tensors on a GPU or with gradients
        raise InputError(f"{need}, and this {_kind(values)} is no array") from None
    fits = array.ndim == len(shape) and all(wanted in (None, length) for wanted, length in zip(shape, array.shape))
    if not fits or array.dtype.kind not in kinds:
        raise InputError(f"{need}, not {'None' if values is None else f'{array.dtype} of shape {array.shape}'}")
    if not np.isfinite(array).all():
        raise InputError(f"{need}, not NaN or infinity")
    return array


def _colours(values: Any, shape: tuple[int | None, ...], need: str) -> np.ndarray:
    array = _array(values, shape, "iu", need)
    if not array.size or array.min() < 0 or array.max() > 255:
        raise InputError(f"{need}, with values from 0 to 255")
    return array.astype(np.uint8, copy=False)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _kind(value: Any) -> str:
    return type(value).__name__
