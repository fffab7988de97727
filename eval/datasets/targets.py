"""Targets files: which objects are to be found in which images."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded, write_atomically

from .files import read_json, reading, whole

VISIBLE_ENOUGH = 0.1  # BOP makes a target of every instance that shows this share of itself


class ImageId(NamedTuple):
    scene_id: int
    im_id: int

    def __str__(self) -> str:
        return f"image {self.im_id} of scene {self.scene_id}"


type Task = Literal["localisation", "detection"]
type Targets = dict[ImageId, dict[int, int | None]]  # how many of each object to find; None when the targets do not say


def named_targets_file(root: Path, file: str | Path) -> Path:
    places = [root / file, expanded(file)]
    for path in places if Path(file).name == str(file) else reversed(places):  # a bare name is first the set's own
        if path.is_file():
            return path
    raise InputError(f"there is no targets file {file}, here or in {root}")


def usual_targets_file(root: Path, split: str, years: Sequence[int], required: bool) -> Path | None:
    """That of the first of these challenges. Where one is `required`, others would give another benchmark's score."""
    names = [f"{split.split('_')[0]}_targets_bop{year}.json" for year in years]
    for name in names:
        if (root / name).is_file():
            return root / name
        if nested := next(root.glob(f"*/{name}"), None):  # the base archive, unpacked inside the set's folder
            raise InputError(f"{name} lies in {nested.parent}, one folder too deep; move the files there up to {root}")
    if required:
        raise InputError(
            f"{root} lacks {names[0]}, which says what is scored; restore it from the set's base archive, "
            "name other targets with dataset.targets= or --targets"
            + (", or choose the task of detection" if 24 not in years else "")
        )
    return None


def read_targets(path: Path, object_ids: Collection[int]) -> Targets:
    targets: Targets = {}
    with reading(path):
        for entry in read_json(path):
            image = ImageId(whole(entry["scene_id"]), whole(entry["im_id"]))
            counts = targets.setdefault(image, {})
            if "obj_id" not in entry:  # BOP24 names images only
                counts.update(dict.fromkeys(object_ids))
                continue
            obj_id = whole(entry["obj_id"])
            if obj_id not in object_ids:
                raise InputError(f"{path} names object {obj_id}, which the set's models_info.json does not have")
            if obj_id in counts:
                raise InputError(f"{path} names object {obj_id} twice in {image}; give it once, with its inst_count")
            if count := whole(entry["inst_count"]):
                counts[obj_id] = count
    return targets


def write_targets(path: Path, targets: Targets) -> None:
    entries = []
    for image, counts in targets.items():
        if None in counts.values():
            entries.append(image._asdict())
        else:
            entries += [{**image._asdict(), "obj_id": obj_id, "inst_count": count} for obj_id, count in counts.items()]
    write_atomically(path, json.dumps(entries).encode())
