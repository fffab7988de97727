"""BOP25's groups of views: images of one scene between which nothing moved."""

from pathlib import Path
from typing import NamedTuple

from .files import read_json, reading, whole
from .targets import ImageId

ONLY_SENSOR = "default"  # BOP's name for the camera of a set that has one


class ViewId(NamedTuple):
    sensor: str
    image: ImageId

    def __str__(self) -> str:
        return str(self.image) if self.sensor == ONLY_SENSOR else f"{self.sensor}'s {self.image}"


type Group = tuple[ViewId, ...]


def usual_groups_file(root: Path, split: str) -> Path:
    return root / f"{split.split('_')[0]}_targets_multiview_bop25.json"


def holds_groups(path: Path) -> bool:
    """Other targets files have a single id under `im_id`."""
    with reading(path):
        return any(isinstance(entry["im_id"], list) for entry in read_json(path)[:1])


def read_groups(path: Path) -> list[Group]:
    """In the file's order. BOP's own files repeat some groups, and some views in a group; each counts once."""
    groups: dict[frozenset[ViewId], Group] = {}
    with reading(path):
        for entry in read_json(path):
            scene_id, views = whole(entry["scene_id"]), []
            for view in entry["im_id"] if isinstance(entry["im_id"], list) else [None]:
                match view:
                    case [str(sensor), im_id]:
                        views.append(ViewId(sensor, ImageId(scene_id, whole(im_id))))
                    case _:
                        raise ValueError(f'im_id must be a list such as [["{ONLY_SENSOR}", 3], ["{ONLY_SENSOR}", 8]]')
            if not views:
                raise ValueError(f"a group of scene {scene_id} has no view")
            groups.setdefault(frozenset(views), tuple(dict.fromkeys(views)))
    return list(groups.values())
