"""Refusals for scenes whose cameras, targets, true poses and depth contradict each other or the meshes.

The margins are wide. They catch a wrong unit or convention, and let any imprecise annotation pass.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.camera import project
from zs6d_bop.threads import thread_map

from .files import finite, picture_size, reading
from .targets import ImageId, Targets
from .truth import GroundTruth, Instance

if TYPE_CHECKING:
    from .bop import BopDataset

IMAGES_PER_SCENE = 3  # whose boxes and depth are looked at
POINTS_PER_MESH = 256
ROTATION_TOLERANCE = 0.05  # of R R^T against the identity; LM-O's annotations are off by up to 0.01
NEAREST_DIAMETERS = 0.1  # from the camera to an object's middle
SIZE_FACTOR = 2.0  # between an object's box and the size at which its pose shows it
DEPTH_FACTOR = 1.5  # between a point's measured depth and its pose's
AGREEING_DEPTH = 0.05  # the least share of points within that factor


def is_rotation(R: np.ndarray) -> np.ndarray:
    """(...,) bool for (..., 3, 3)."""
    with np.errstate(all="ignore"):
        orthonormal = np.abs(R @ R.swapaxes(-1, -2) - np.eye(3)).max(axis=(-1, -2)) < ROTATION_TOLERANCE
        return orthonormal & (np.linalg.det(R) > 0)


def check_cameras(dataset: BopDataset, images: Iterable[ImageId]) -> None:
    """Resizing an image without its K moves the principal point off the centre by one factor in x and y."""
    for image in images:
        paths = dataset.image_path(image, *dataset.photo_folders), dataset.image_path(image, "depth")
        sizes = {path: picture_size(path) for path in paths if path}
        if len(set(sizes.values())) > 1:
            listed = " and ".join(f"{path} is {width}x{height}" for path, (width, height) in sizes.items())
            raise InputError(f"{listed}, but both must have the size that their cam_K is for")
        for path, size in sizes.items():
            cx, cy = dataset.K(image)[:2, 2]
            across, down = (2 * cx + 1) / size[0], (2 * cy + 1) / size[1]
            resized = abs(across - down) < 0.04 * across and not 0.92 < across < 1.08
            if resized and size not in dataset.stated_sizes() and dataset.has_one_camera(image.scene_id):
                raise InputError(
                    f"{path} is {size[0]}x{size[1]}, but its cam_K has the principal point ({cx:.0f}, {cy:.0f}); "
                    "was it resized? If both are right, state that width and height in the set's camera.json"
                )


def check_truth(truth: GroundTruth, targets: Targets) -> None:
    """Every target's count, mesh and pose; and in a few images of each scene the boxes, the camera and the depth."""
    scenes: dict[int, dict[ImageId, list[Instance]]] = defaultdict(dict)
    for image, counts in targets.items():
        if instances := _target_instances(truth, image, counts):
            scenes[image.scene_id][image] = instances
    obj_ids = sorted({one.obj_id for scene in scenes.values() for instances in scene.values() for one in instances})
    points = {}
    for obj_id, mesh in zip(obj_ids, thread_map(truth.mesh, obj_ids)):
        points[obj_id] = mesh.vertices[:: len(mesh.vertices) // POINTS_PER_MESH + 1]
    for scene in scenes.values():
        _check_poses(truth, scene, points)
        sample = {image: scene[image] for image in list(scene)[:: -(-len(scene) // IMAGES_PER_SCENE)]}
        check_cameras(truth.dataset, sample)
        _check_sizes(truth, sample, points)
        _check_depth(truth, sample, points)


def _target_instances(truth: GroundTruth, image: ImageId, counts: dict[int, int | None]) -> list[Instance]:
    instances = []
    for obj_id, count in counts.items():
        valid = truth.valid(image, obj_id, count)
        if count is not None and len(valid) < count:
            raise InputError(
                f"the targets ask for {count} of object {obj_id} in {image}, but "
                f"{truth.poses_path(image)} has {len(valid)}; are they this split's targets?"
            )
        instances += valid
    return instances


def _check_poses(truth: GroundTruth, scene: dict[ImageId, list[Instance]], points: dict[int, np.ndarray]) -> None:
    listed = [(image, one) for image, instances in scene.items() for one in instances]
    middles = {obj_id: some.mean(0) for obj_id, some in points.items()}
    diameters = {obj_id: truth.dataset.diameter(obj_id) for obj_id in points}
    for (image, one), rotates in zip(listed, is_rotation(np.array([one.R for _, one in listed]))):
        if not rotates:
            fault = "has a cam_R_m2c that is not a rotation"
        elif one.R[2] @ middles[one.obj_id] + one.t[2] < NEAREST_DIAMETERS * diameters[one.obj_id]:
            fault = (
                f"is {diameters[one.obj_id]:.0f} mm across and has z = {one.t[2]:.3g}, at or behind the camera; "
                "cam_t_m2c must be in millimetres, with z pointing forward"
            )
        else:
            continue
        raise InputError(f"{truth.poses_path(image)}: object {one.obj_id} in {image} {fault}")


def _projected(K: np.ndarray, instance: Instance, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) pixels and (n,) depths of the points that lie before the camera."""
    seen = points @ instance.R.T + instance.t
    seen = seen[seen[:, 2] > 0]
    return project(seen, K), seen[:, 2]


def _check_sizes(truth: GroundTruth, sample: dict[ImageId, list[Instance]], points: dict[int, np.ndarray]) -> None:
    """How large the poses make the objects look, against their boxes or else against what any image can show."""
    shown, in_widths, in_boxes = [], [], []
    for image, instances in sample.items():
        K, size = truth.dataset.K(image), truth.dataset.image_size(image)
        boxes = _boxes(truth, image)
        for one in instances:
            shown.append(np.ptp(_projected(K, one, points[one.obj_id])[0], axis=0).max())
            in_widths.append(shown[-1] / max(size))
            box = boxes.get(one.gt_id)
            if box is not None and (box > 0).all() and (box[:2] + box[2:] < size).all():  # not cut by the border
                in_boxes.append(shown[-1] / box[2:].max())
    if in_boxes and not 1 / SIZE_FACTOR < np.median(in_boxes) < SIZE_FACTOR:
        fault = f"{np.median(in_boxes):.2g} times as large as their bbox_obj in scene_gt_info.json"
    elif np.median(shown) < 1 or np.median(in_widths) > 3:
        fault = f"{np.median(shown):.3g} pixels wide"
    else:
        return
    raise InputError(
        f"{truth.poses_path(image)}: the poses show the objects {fault}; "
        "cam_t_m2c and the meshes must be in millimetres, and cam_K in these images' pixels"
    )


def _boxes(truth: GroundTruth, image: ImageId) -> dict[int, np.ndarray]:
    """By gt_id: x, y, width and height, where the set gives them."""
    path = truth.dataset.in_scene(image.scene_id, "scene_gt_info.json")
    with reading(path):
        infos: Sequence[dict] = truth.entries(image, "scene_gt_info.json") if path.is_file() else []
        return {gt_id: finite(info["bbox_obj"], 4) for gt_id, info in enumerate(infos) if info.get("bbox_obj")}


def _check_depth(truth: GroundTruth, sample: dict[ImageId, list[Instance]], points: dict[int, np.ndarray]) -> None:
    """Stops at the first image that agrees, as decoding depth is much of the scorer's work."""
    ratios = np.zeros(0)
    for image, instances in sample.items():
        if truth.dataset.image_path(image, "depth") is None:
            continue
        K, depth = truth.dataset.K(image), truth.dataset.depth(image)
        for one in instances:
            pixels, z = _projected(K, one, points[one.obj_id])
            inside = ((pixels >= 0) & (pixels < depth.shape[::-1])).all(1)
            x, y = pixels[inside].astype(int).T
            ratios = np.append(ratios, depth[y, x] / z[inside])
        ratios = ratios[ratios > 0]  # where something was measured
        if np.sum((ratios > 1 / DEPTH_FACTOR) & (ratios < DEPTH_FACTOR)) > AGREEING_DEPTH * len(ratios):
            return
    if len(ratios):
        raise InputError(
            f"{truth.poses_path(image).parent}: the depth images put the objects {np.median(ratios):.2g} times as far "
            "away as scene_gt.json does; depth times depth_scale, and cam_t_m2c, must be in millimetres"
        )
