"""Poses as the entries of poses.json."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.mesh import Mesh
from ..records import MILLIMETRES_PER, ObjectId, Pose
from .files import blamed_on, read_bytes

ROUNDING = 0.02  # by which a rotation's entries may be off, as they are with two decimals
_FORM = 'a list of {"object", "R": 3x3 by rows, "t": [x, y, z] in mm}, as poses.json is'


def pose_entry(pose: Pose) -> dict[str, Any]:
    entry = {"object": pose.object, "R": pose.R.tolist(), "t": pose.t.tolist()}
    entry |= {"confidence": pose.confidence, "presence": pose.presence}
    entry |= {"position": pose.position.tolist(), "quaternion": pose.quaternion.tolist()}
    return entry if pose.id is None else entry | {"id": pose.id}


def read_poses(path: Path, objects: Collection[ObjectId]) -> list[tuple[str | None, Pose]]:
    """Each with the image that it names, if any. With one object, an entry need not name that."""
    with blamed_on(path):
        entries = read_entries(path, _FORM)
        poses = []
        for number, entry in enumerate(entries, 1):
            with blamed_on(f"pose {number}"):
                if not isinstance(image := entry.get("image"), str | None):
                    raise InputError(f'"image" must be the name of a file, not {str(image)[:40]}')
                poses.append((image, Pose(_object(entry, objects), *_placement(entry), 0.0)))
        return poses


def read_starts(path: Path, meshes: Mapping[ObjectId, Mesh]) -> list[tuple[str | None, Pose]]:
    """As `read_poses`, and each must lie before the camera."""
    starts = read_poses(path, meshes)
    for number, (_, pose) in enumerate(starts, 1):
        with blamed_on(f"{path}: pose {number}"):
            check_start(pose, meshes[pose.object])
    return starts


def read_entries(path: Path, form: str) -> list[dict[str, Any]]:
    """A JSON list of objects, or a lone one. `form` describes it to the user."""
    try:
        entries = json.loads(read_bytes(path, 100))
    except json.JSONDecodeError as error:
        raise InputError(f"this is not valid JSON ({error})") from None
    except RecursionError:
        entries = None
    entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"it must be {form}")
    return entries


def rigid_motion(R: Any, t: Any) -> tuple[np.ndarray, np.ndarray]:
    """(3, 3) and (3,), checked. R may have been rounded, and is made a rotation again."""
    R, t = _numbers(R, 9, "R must be 3x3 numbers").reshape(3, 3), _numbers(t, 3, "t must be 3 numbers")
    left, stretches, right = np.linalg.svd(R)
    if abs(stretches - 1).max() > ROUNDING:
        raise InputError("R is no rotation: its rows must be at right angles, and of length 1")
    if np.linalg.det(R) < 0:
        raise InputError("R is a mirror image; the axes must be x right, y down and z forward")
    return left @ right, t


def check_start(pose: Pose, mesh: Mesh) -> None:
    """A start must lie before the camera."""
    centre = pose.R @ mesh.centre + pose.t
    if centre[2] > mesh.diameter / 4:
        return
    if np.linalg.norm(pose.t) < mesh.diameter / 4:
        raise InputError(f"t is only {np.linalg.norm(pose.t):.3g} long, as if in metres; give it in mm")
    raise InputError("it is at or behind the camera; R and t must take the mesh to the camera, with z forward")


def _object(entry: dict[str, Any], objects: Collection[ObjectId]) -> ObjectId:
    by_text = {str(name): name for name in objects}
    if "object" not in entry and len(objects) == 1:
        return next(iter(objects))
    if (name := str(entry.get("object"))) not in by_text:
        fault = f"there is no mesh called {name[:80]!r}" if "object" in entry else 'it has no "object"'
        raise InputError(f"{fault}; the meshes are {', '.join(map(repr, by_text))}")
    return by_text[name]


def _placement(entry: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """R and t hold, and a quaternion and a position stand in for them."""
    R, t = entry.get("R"), entry.get("t")
    if R is None and "quaternion" in entry:
        from scipy.spatial.transform import Rotation

        quaternion = _numbers(entry["quaternion"], 4, "the quaternion must be 4 numbers, [x, y, z, w]")
        if abs(np.linalg.norm(quaternion) - 1) > ROUNDING:
            raise InputError("the quaternion must have a length of 1")
        R = Rotation.from_quat(quaternion).as_matrix()
    if t is None and "position" in entry:
        t = _numbers(entry["position"], 3, "the position must be 3 numbers, in metres") * MILLIMETRES_PER["m"]
    if R is None or t is None:
        raise InputError(f'it has no "{"R" if R is None else "t"}"; the file must be {_FORM}')
    return rigid_motion(R, t)


def _numbers(values: Any, count: int, need: str) -> np.ndarray:
    try:
        numbers = np.array(values, np.float64).ravel()
    except TypeError, ValueError, OverflowError, RuntimeError:  # the last from tensors
        raise InputError(need) from None
    if len(numbers) != count or not (abs(numbers) < 1e12).all():
        raise InputError(need + (f", not {len(numbers)}" if len(numbers) != count else " that are finite"))
    return numbers
