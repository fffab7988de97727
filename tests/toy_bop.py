"""A tiny BOP data set whose right answers are known: three objects in two scenes of three images."""

import json

import numpy as np
import trimesh
from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.spec import DatasetSpec
from bop_eval.datasets.truth import GroundTruth
from bop_eval.scoring.results import Estimate
from PIL import Image
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from zs6d_bop.io.masks import bounding_box
from zs6d_bop.render.zbuffer import rasterise, to_pixels

WIDTH, HEIGHT = 320, 240
K = np.array([[400.0, 0, 160], [0, 400, 120], [0, 0, 1]])
LUMP, BOX, CONE = 1, 2, 3
CONE_AXIS_AT = np.array([5.0, -3.0, 0.0])
HALF_TURNS = [np.diag(signs) for signs in ([1.0, -1, -1, 1], [-1.0, 1, -1, 1], [-1.0, -1, 1, 1])]
PLACES = [(LUMP, -120, -70), (BOX, 120, -70), (BOX, -120, 70), (CONE, 120, 70)]  # object, x, y
WALL = 800


def meshes():
    lump = trimesh.creation.icosphere(2, 30)
    lump.vertices = lump.vertices * [1.4, 1, 0.7] + np.random.default_rng(0).normal(0, 1.5, lump.vertices.shape)
    cone = trimesh.creation.cone(25, 50, sections=63).apply_translation(CONE_AXIS_AT)
    return {LUMP: lump, BOX: trimesh.creation.box((70, 40, 20)), CONE: cone}


def write_set(root):
    shapes, random = meshes(), np.random.default_rng(1)
    info = {obj_id: {"diameter": pdist(mesh.vertices).max()} for obj_id, mesh in shapes.items()}
    info[BOX]["symmetries_discrete"] = [turn.ravel().tolist() for turn in HALF_TURNS]
    info[CONE]["symmetries_continuous"] = [{"axis": [0, 0, 1], "offset": CONE_AXIS_AT.tolist()}]
    for folder in ("models", "models_eval"):
        (root / folder).mkdir(parents=True)
        (root / folder / "models_info.json").write_text(json.dumps(info))
        for obj_id, mesh in shapes.items():
            mesh.export(root / folder / f"obj_{obj_id:06d}.ply")
    targets = []
    for scene_id in (1, 2):
        scene = root / "test" / f"{scene_id:06d}"
        for folder in ("rgb", "depth", "mask", "mask_visib"):
            (scene / folder).mkdir(parents=True)
        entries = {im_id: write_image(scene, im_id, shapes, random) for im_id in range(3)}
        for name in ("scene_camera", "scene_gt", "scene_gt_info"):
            (scene / f"{name}.json").write_text(json.dumps({im_id: entry[name] for im_id, entry in entries.items()}))
        targets += [
            {"scene_id": scene_id, "im_id": im_id, "obj_id": obj_id, "inst_count": count}
            for im_id in entries
            for obj_id, count in ((LUMP, 1), (BOX, 2), (CONE, 1))
        ]
    (root / "test_targets_bop19.json").write_text(json.dumps(targets))
    (root / "camera.json").write_text(json.dumps({"width": WIDTH, "height": HEIGHT}))
    return open_set(root)


def write_image(scene, im_id, shapes, random):
    depth, poses, infos = np.full((HEIGHT, WIDTH), float(WALL)), [], []
    for gt_id, (obj_id, x, y) in enumerate(PLACES):
        R, t = Rotation.random(random_state=random).as_matrix(), np.array([x, y, 550]) + random.uniform(-20, 20, 3)
        mesh = shapes[obj_id]
        own, _ = rasterise(to_pixels(np.array(mesh.vertices), R, t, K), mesh.faces.astype(np.int32), HEIGHT, WIDTH)
        depth = np.minimum(depth, own)
        for folder in ("mask", "mask_visib"):
            Image.fromarray(np.isfinite(own)).save(scene / folder / f"{im_id:06d}_{gt_id:06d}.png")
        poses.append({"obj_id": obj_id, "cam_R_m2c": R.ravel().tolist(), "cam_t_m2c": t.tolist()})
        infos.append({"visib_fract": 1 - 0.25 * gt_id, "bbox_obj": bounding_box(np.isfinite(own))})
    Image.fromarray((depth * 10).round().astype(np.uint16)).save(scene / "depth" / f"{im_id:06d}.png")
    Image.fromarray((WALL - depth).clip(40, 255).astype(np.uint8)).convert("RGB").save(
        scene / "rgb" / f"{im_id:06d}.png"
    )
    return {
        "scene_camera": {"cam_K": K.ravel().tolist(), "depth_scale": 0.1},
        "scene_gt": poses,
        "scene_gt_info": infos,
    }


def open_set(root):
    return BopDataset(DatasetSpec(path=str(root)))


def edit_json(path, change):
    contents = json.loads(path.read_text())
    change(contents)
    path.write_text(json.dumps(contents))


def true_estimates(dataset):
    """In the order of PLACES within each image."""
    truth = GroundTruth(dataset)
    return [
        Estimate(*image, gt.obj_id, 0.9 - 0.1 * gt.gt_id, gt.R, gt.t, 1.25 + image.im_id)
        for image in dataset.targets()
        for gt in truth.instances(image)
    ]


def noisy_estimates(dataset, seed, copies=1):
    """From nearly right to plainly wrong, each with a score of its own."""
    random = np.random.default_rng(seed)
    return [
        estimate._replace(
            score=random.random(),
            R=estimate.R @ Rotation.from_rotvec(random.normal(0, 0.3 * size, 3)).as_matrix(),
            t=estimate.t + random.normal(0, 15 * size, 3),
        )
        for estimate in true_estimates(dataset)
        for size in random.random(copies)
    ]
