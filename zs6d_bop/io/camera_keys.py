"""What calibration tools call things, and which keys of a file belong to which camera."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from ..errors import InputError
from .documents import Pairs, check_extent

# In OpenCV's order.
COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4", "taux", "tauy")

# Each meaning with its spellings. Case, spaces, hyphens and underscores do not count.
_SPELLINGS = {
    "matrix": "camera_matrix cam_K K mtx intrinsic_matrix intrinsics intrinsic camera_intrinsics cam_matrix",
    "fx": "fx fl_x fu focal_length_x",
    "fy": "fy fl_y fv focal_length_y",
    "cx": "cx ppx cu u0 principal_point_x",
    "cy": "cy ppy cv v0 principal_point_y",
    "focal": "f focal focal_length",
    "centre": "principal_point",
    "skew": "skew",
    "distortion": "distortion_coefficients distortion_coeffs distortion_parameters dist_coeffs dist_coeff dist_coefs "
    "coeffs distortion dist D",
    "radial": "radial_distortion",
    "tangential": "tangential_distortion",
    "model": "distortion_model distortion_type camera_model camera_type lens_model lens_type lens projection_model "
    "projection_type model_type model type",
    "fisheye": "fisheye_model fisheye is_fisheye use_fisheye",
    "width": "image_width img_width frame_width width w",
    "height": "image_height img_height frame_height height h",
    "size": "image_size img_size im_size frame_size resolution camera_resolution DIM",
    "shape": "image_shape img_shape",
    "binning_x": "binning_x",
    "binning_y": "binning_y",
    "roi": "roi",
    "depth_scale": "depth_scale",
} | {name: name for name in COEFFICIENTS}

# Keys whose own keys belong to the camera around them. Under the first kind, all are about the lens.
_LENS_SECTIONS = {"distortion", "radial", "tangential", "model"}
_SECTIONS = _LENS_SECTIONS | {"matrix", "size", "projectionparameters", "<<"}

# Other keys that speak of the lens, unless they only say how it was calibrated, or how well.
_ABOUT_THE_LENS = re.compile(
    r"dist(?!ance)|radial|tangential|fisheye|lens|skew|coef|prism|kappa|poly|omni|barrel|pincushion|division|ftheta"
    r"|binning|decimation|crop|(cam|camera|projection)model|^(xi|omega|alphac?|beta|lambda|k[cs]|[kpsd]\d+|s[xy]\d)$"
)
_SETTING = re.compile(r"^(num|estimate|fix|assume|calibrate)")
_ACCURACY = re.compile(r"std$|stddev|error|uncertain")
_FISHEYE = re.compile(r"fisheye|equidistant|omni(directional)?|kannalabrandt\d?")


class Field(NamedTuple):
    meaning: str  # one of those above, or "unknown" for another key about the lens
    key: str  # as written
    value: Any


def plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key[:100]).lower()


_MEANINGS = {plain(spelling): meaning for meaning, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def find_cameras(tree: Any) -> dict[str, list[Field]]:
    """By the keys that lead to each, joined by slashes. One at the top of the file is called "top"."""
    found = _search(tree, count(), 0)[0]
    cameras: dict[str, list[Field]] = {}
    for number, (path, fields) in enumerate(found, 1):
        name = "/".join(path) or "top"
        cameras[f"{name}/{number}" if name in cameras else name] = fields
    return cameras


type _Found = list[tuple[tuple[str, ...], list[Field]]]


def _search(node: Any, counter: Iterator[int], depth: int) -> tuple[_Found, list[Field]]:
    """The cameras in `node`, or else its fields, which may matter to a camera around it."""
    own: list[Field] = []
    inner: _Found = []
    frames: list[tuple[str, list[Field]]] = []
    for key, value in _entries(node, counter, depth):
        if meaning := _meaning(key, value):
            own.append(Field(meaning, key, value))
        elif key == "frames" and isinstance(value, list):  # nerfstudio's, each of which may override the file's fields
            for name, frame in _entries(value, counter, depth + 1):
                found, fields = _search(frame, counter, depth + 2)
                frames.append((name, found[0][1] if found else fields))
        elif _has_keys(value):
            found, strays = _search(value, counter, depth + 1)
            inner += [((key, *path), fields) for path, fields in found]
            own += [Field("unknown", f"{key}/{stray.key}", stray.value) for stray in strays if _bends(stray)][:1]
        if len(own) > 50:
            raise InputError("it has over 50 keys about one camera")

    framed = [((name,), _inheriting(fields, own)) for name, fields in frames]
    if framed := [(path, fields) for path, fields in framed if _is_camera(fields)]:
        return framed + inner, []
    if _is_camera(own):
        return [((), own), *inner], []
    return [(path, _inheriting(fields, own)) for path, fields in inner], [] if inner else own


def _entries(node: Any, counter: Iterator[int], depth: int) -> Iterator[tuple[str, Any]]:
    """A list's items by their photo or their place, and a mapping's with its sections opened."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            check_extent(next(counter), depth)
            photo = dict(item).get("file_path") if isinstance(item, Pairs) else None
            yield photo[:200] if isinstance(photo, str) else str(index), item
    elif isinstance(node, Pairs):
        check_extent(len(node), depth)
        for key, value in _grouped(node):
            check_extent(next(counter), depth)
            meaning = _MEANINGS.get(plain(key), plain(key))
            if meaning in _SECTIONS and _is_section(value):
                for inner_key, inner in _entries(value, counter, depth + 1):
                    unheard_of = meaning in _LENS_SECTIONS and not _has_keys(inner) and not _meaning(inner_key, inner)
                    yield f"{key}/{inner_key}" if unheard_of else inner_key, inner
            else:
                yield key[:100], value


def _grouped(pairs: Pairs) -> list[tuple[str, Any]]:
    """Gathers the keys that carry their camera's name: Camera1.fx, left_K, or a stereo pair's M1 and D1."""
    split = [(key, *_owner(key), value) for key, value in pairs]
    groups: dict[str, list[tuple[str, Any]]] = {}
    for _, owner, rest, value in split:
        meaning = _meaning(rest, value) if owner else None
        if meaning == "fx" or (meaning == "matrix" and isinstance(value, list | Pairs)):
            groups[owner] = []
    ungrouped = []
    for key, owner, rest, value in split:
        if owner == "Camera" and (owner not in groups or rest in ("type", "width", "height")):
            ungrouped.append((rest, value))  # ORB-SLAM says these once for Camera1 and Camera2
        elif owner in groups:
            groups[owner].append((rest, value))
        else:
            ungrouped.append((key, value))
    return ungrouped + [(owner, Pairs(group)) for owner, group in groups.items()]


def _owner(key: str) -> tuple[str, str]:
    """The name of a camera in this key, if any, and the rest of the key."""
    if match := re.fullmatch(r"(\w+)\.(.+)", key[:100]):
        return match[1], match[2]
    if _MEANINGS.get(plain(key), "k1") not in COEFFICIENTS:
        return "", key
    if match := re.fullmatch(r"(left|right|colou?r|rgb|depth|ir)(.+)", plain(key)):
        return match[1], match[2]
    if match := re.fullmatch(r"(.+?)(\d|l|r|left|right|colou?r|rgb|depth)", plain(key)):
        return match[2], "K" if match[1] == "m" else match[1]
    return "", key


def _meaning(key: str, value: Any) -> str | None:
    name = plain(key)
    if is_blank(value) or (re.fullmatch(r"[phw]\d?", name) and isinstance(value, list | Pairs)):
        return None  # a matrix called P1 or H is a projection or a homography
    if name in _MEANINGS:
        return _MEANINGS[name]
    if name == "size" and isinstance(value, list):  # one number would be the size of a board's square
        return "size"
    if is_zero(value) or _ACCURACY.search(name) or (_SETTING.search(name) and not isinstance(value, list | Pairs)):
        return None
    if _is_section(value) and _is_camera_like(value):
        return None
    in_lens_section = _MEANINGS.get(name.partition("/")[0]) in _LENS_SECTIONS
    has_coefficient = any(word in COEFFICIENTS for word in re.split(r"[\W_]", key[:100].lower()))
    says_fisheye = isinstance(value, str) and _FISHEYE.fullmatch(plain(value)) and "name" not in name
    return "unknown" if _ABOUT_THE_LENS.search(name) or in_lens_section or has_coefficient or says_fisheye else None


def _bends(field: Field) -> bool:
    """Whether a field outside any camera could still describe its lens."""
    if field.meaning == "model":
        return isinstance(field.value, str) and bool(_FISHEYE.search(plain(field.value)))
    about_the_lens = field.meaning in ("unknown", "distortion", "radial", "tangential", "fisheye", *COEFFICIENTS)
    return about_the_lens and not is_zero(field.value)


def _inheriting(fields: list[Field], outer: list[Field]) -> list[Field]:
    meanings = {field.meaning for field in fields}
    return fields + [field for field in outer if field.meaning not in meanings]


def _is_camera(fields: list[Field]) -> bool:
    meanings = {field.meaning for field in fields}
    return bool(meanings & {"matrix", "fx"} or ("focal" in meanings and meanings & {"cx", "centre"}))


def _is_camera_like(section: Pairs) -> bool:
    """As a camera that is called "fisheye_left" is."""
    return any(_MEANINGS.get(plain(key)) in ("matrix", "fx") for key, _ in section)


def _is_section(value: Any) -> bool:
    return isinstance(value, Pairs) and all(key != "data" for key, _ in value)


def _has_keys(value: Any) -> bool:
    return _is_section(value) or (isinstance(value, list) and any(isinstance(item, Pairs) for item in value))


def is_blank(value: Any) -> bool:
    return value is None or value in ("", "null", "~", "None", [], ())


def is_zero(value: Any, levels: int = 3) -> bool:
    """Also of false, and of a matrix of zeros."""
    if isinstance(value, list | Pairs):
        items = dict(value).get("data", [item for _, item in value]) if isinstance(value, Pairs) else value
        return levels > 0 and isinstance(items, list) and all(is_zero(item, levels - 1) for item in items)
    return (
        is_blank(value) or value == 0 or re.fullmatch(r"(?i)-?0\.?0*(e[-+]\d+)?|false|no|off", str(value)) is not None
    )
