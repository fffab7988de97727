"""Templates cut from a BOP set's `train_pbr` images, which look more like photos than a plain rendering does."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.images import read_image
from zs6d_bop.io.masks import read_mask
from zs6d_bop.records import ObjectId

from .descriptors import TEMPLATE_BACKGROUND, tight_crop

LEAST_VISIBLE = 0.8


@dataclass(frozen=True, slots=True)
class Sighting:
    scene: Path
    image: int
    instance: int
    viewpoint: np.ndarray  # (3,) unit vector towards the camera, in the mesh's frame


def pbr_crops(folder: Path, name: ObjectId, rotations: np.ndarray) -> list[np.ndarray]:
    """For each rotation, the well visible instance that is seen from the nearest direction, whatever its roll."""
    sightings = _sightings(folder).get(str(name))
    if not sightings:
        raise InputError(
            f"no image in {folder} shows over {LEAST_VISIBLE:.0%} of object {name}; use detector.templates=own"
        )
    nearest = (np.array([seen.viewpoint for seen in sightings]) @ -rotations[:, 2].T).argmax(0)
    return [_crop(sightings[i]) for i in nearest]


def _crop(seen: Sighting) -> np.ndarray:
    rgb = read_image(seen.scene / "rgb" / f"{seen.image:06d}.jpg")
    mask = read_mask(seen.scene / "mask_visib" / f"{seen.image:06d}_{seen.instance:06d}.png")
    return tight_crop(rgb, mask, TEMPLATE_BACKGROUND)


@cache
def _sightings(folder: Path) -> dict[str, list[Sighting]]:
    sightings = defaultdict(list)
    for scene in sorted(file.parent for file in folder.glob("*/scene_gt.json")):
        with blamed_on(scene):
            try:
                poses, infos = (json.loads((scene / f"scene_{part}.json").read_bytes()) for part in ("gt", "gt_info"))
                for image, instances in poses.items():
                    for index, (pose, info) in enumerate(zip(instances, infos[image], strict=True)):
                        if info["visib_fract"] > LEAST_VISIBLE:
                            camera = -np.array(pose["cam_t_m2c"]) @ np.reshape(pose["cam_R_m2c"], (3, 3))
                            seen = Sighting(scene, int(image), index, camera / np.linalg.norm(camera))
                            sightings[str(pose["obj_id"])].append(seen)
            except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(f"scene_gt.json and scene_gt_info.json must be whole and agree ({error})") from None
    return sightings
