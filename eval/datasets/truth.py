"""A data set's annotations: for the scorer, `detector=gt` and oracles, and never for an estimator."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.mesh import Mesh

from .files import find_image, finite, read_by_id, reading, whole
from .targets import VISIBLE_ENOUGH, ImageId, Targets

if TYPE_CHECKING:
    from .bop import BopDataset


class Instance(NamedTuple):
    gt_id: int  # its place in the image's list
    obj_id: int
    R: np.ndarray  # (3, 3)
    t: np.ndarray  # (3,)
    visibility: float  # the share of it that shows; NaN where the set does not say


class GroundTruth:
    def __init__(self, dataset: BopDataset) -> None:
        self.dataset = dataset
        self._files: dict[tuple[int, str], dict[int, Any]] = {}
        self._instances: dict[ImageId, list[Instance]] = {}
        self._meshes: dict[int, Mesh] = {}

    def poses_path(self, image: ImageId) -> Path:
        return self.dataset.in_scene(image.scene_id, "scene_gt.json")

    def covers(self, targets: Targets) -> bool:
        return all(self.poses_path(image).is_file() for image in targets)

    def mesh(self, obj_id: int) -> Mesh:
        """The one that errors are measured on."""
        if obj_id not in self._meshes:
            self._meshes[obj_id] = self.dataset.mesh(obj_id, for_errors=True)
        return self._meshes[obj_id]

    def entries(self, image: ImageId, name: str) -> list[dict[str, Any]]:
        """The image's list in scene_gt.json or scene_gt_info.json."""
        path = self.dataset.in_scene(image.scene_id, name)
        if (image.scene_id, name) not in self._files:
            self._files[image.scene_id, name] = read_by_id(path)
        if image.im_id not in self._files[image.scene_id, name]:
            raise InputError(f"{path} has no entry for image {image.im_id}")
        return self._files[image.scene_id, name][image.im_id]

    def instances(self, image: ImageId) -> list[Instance]:
        if image not in self._instances:
            with reading(self.poses_path(image)):
                poses = self.entries(image, "scene_gt.json")
                self._instances[image] = [
                    Instance(i, whole(gt["obj_id"]), finite(gt["cam_R_m2c"], 3, 3), finite(gt["cam_t_m2c"], 3), seen)
                    for i, (gt, seen) in enumerate(zip(poses, self._visibilities(image, len(poses))))
                ]
        return self._instances[image]

    def _visibilities(self, image: ImageId, count: int) -> list[float]:
        path = self.dataset.in_scene(image.scene_id, "scene_gt_info.json")
        if not path.is_file():
            return [np.nan] * count
        with reading(path):
            infos = self.entries(image, "scene_gt_info.json")
            shares = finite([info["visib_fract"] for info in infos], count).tolist()
            if max(shares, default=0) > 1.5:  # per cent
                raise ValueError(f"visib_fract runs from 0 to 1, but is {max(shares):g} in {image}")
            return shares

    def valid(self, image: ImageId, obj_id: int, count: int | None) -> list[Instance]:
        """The instances that are to be found: the `count` most visible ones, or else all that show enough."""
        instances = [instance for instance in self.instances(image) if instance.obj_id == obj_id]
        if count is None:
            return [instance for instance in instances if not instance.visibility < VISIBLE_ENOUGH]
        if count < len(instances) and np.isnan(instances[0].visibility):
            path = self.dataset.in_scene(image.scene_id, "scene_gt_info.json")
            raise InputError(f"{path.parent} lacks {path.name}, which says which instances of an object are targets")
        most_visible = sorted(instances, key=lambda instance: -instance.visibility)[:count]
        return sorted(most_visible, key=lambda instance: instance.gt_id)

    def visible_mask(self, image: ImageId, gt_id: int) -> np.ndarray:
        return self.mask(image, gt_id, "mask_visib")

    def mask(self, image: ImageId, gt_id: int, kind: str = "mask") -> np.ndarray:
        """(H, W) bool, of the whole object unless `kind` names another folder."""
        from zs6d_bop.io.masks import read_mask  # which loads OpenCV, and scoring poses needs neither

        folder = self.dataset.in_scene(image.scene_id, kind)
        path = find_image(folder, f"{image.im_id:06d}_{gt_id:06d}")
        if path is None:
            raise InputError(f"the mask of instance {gt_id} in image {image.im_id} is missing from {folder}")
        mask, (width, height) = read_mask(path), self.dataset.image_size(image)
        if mask.shape != (height, width):
            raise InputError(f"{path} is {mask.shape[1]}x{mask.shape[0]}, but its image is {width}x{height}")
        return mask
