"""Finding photos in folders, and the masks and depth that are named as they are."""

import os
from collections.abc import Sequence
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.io.depths import DEPTH_SUFFIXES
from zs6d_bop.io.images import IMAGE_SUFFIXES

from .output import OVERLAY_SUFFIX

_UNREAD_PHOTOS = (".heic", ".heif", ".avif", ".dng")  # listed, so that they are reported and not passed over


def images_in(place: Path) -> list[Path]:
    """`place` is a folder, or one image."""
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


def photos_in(place: Path, depth: Path | None) -> list[Path]:
    """Where the folder holds the depth too, 0.png beside 0.jpg is no photo."""
    images = images_in(place)
    if not (depth and depth.is_dir() and place.is_dir() and depth.samefile(place)):
        return images
    photos = {image.stem for image in images if image.suffix.lower() not in DEPTH_SUFFIXES}
    return [image for image in images if image.suffix.lower() not in DEPTH_SUFFIXES or image.stem not in photos]


def by_name(images: Sequence[Path]) -> dict[str, Path]:
    """By file name or, if two folders have a name in common, by path from the folder that holds them all."""
    by_place: dict[Path, Path] = {}
    for image in images:
        by_place.setdefault(image.parent.resolve() / image.name, image)  # one that is given twice is taken once
    if len({place.name for place in by_place}) == len(by_place):
        return {image.name: image for image in by_place.values()}
    common = os.path.commonpath([place.parent for place in by_place])
    return {place.relative_to(common).as_posix(): image for place, image in by_place.items()}


def mask_file(image: Path, folder: Path) -> Path:
    if masks := _namesakes(image, folder, IMAGE_SUFFIXES):
        return masks[0]
    raise InputError(f"{image}: its mask {folder / image.stem}.png is missing")


def depth_file(image: Path, folder: Path) -> Path:
    """The folder may be the photos' own, with 0.png beside 0.jpg."""
    for depth in _namesakes(image, folder, DEPTH_SUFFIXES):
        if not (image.exists() and depth.samefile(image)):
            return depth
    raise InputError(f"{image}: its depth is missing; {folder} has no {image.stem}.png, .tif or .npy")


def _namesakes(image: Path, folder: Path, suffixes: Sequence[str]) -> list[Path]:
    files = (folder / (image.stem + suffix) for suffix in (*suffixes, *map(str.upper, suffixes)))
    return [file for file in files if file.is_file()]
