"""Small bins in the layout of BOP's industrial sets, seen by several sensors, and flawed results on them."""

import json

import numpy as np
from bop_eval.datasets.targets import ImageId
from bop_eval.datasets.truth import GroundTruth
from bop_eval.datasets.writer import AnnotatedImage, Annotation, BopWriter
from bop_eval.scoring.results import Estimate
from PIL import Image
from scipy.spatial.transform import Rotation
from toy_bop import HALF_TURNS, meshes

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.render.surface import draw_depth

# As bop_toolkit knows them: the objects, and each sensor's folders with the scored sensor first.
SETS = {
    "ipd": ([0, 1, 4, 8, 10, 11, 14, 18, 19, 20], {"photoneo": "rgb depth", "cam1": "rgb depth", "cam2": "rgb depth"}),
    "xyzibd": (
        [1, 2, 4, 5, 6, *range(8, 18)],
        {"xyz": "gray depth", "photoneo": "gray depth", "realsense": "rgb depth"},
    ),
    "itoddmv": (list(range(1, 29)), {"3dlong": "gray depth", "cam0": "gray", "cam1": "gray"}),
}
CAMERAS = [((160, 120), 0), ((200, 150), 35), ((144, 144), -30)]  # each sensor's size, and its degrees round the bin
SCENES, IMAGES = (1, 2), 2


def turned(random):
    return Rotation.from_quat(random.normal(size=4)).as_matrix()


def write_rig(root, name="ipd", split="val"):
    """The first three objects occur, most of them several times. In each bin the last part hides behind the first."""
    (obj_ids, sensors), random = SETS[name], np.random.default_rng(3)
    lump, box, _ = (Mesh(np.array(shape.vertices), shape.faces.astype(np.int32)) for shape in meshes().values())
    shapes = {obj_id: (lump, box)[number % 2] for number, obj_id in enumerate(obj_ids)}
    symmetries = {
        obj_id: Symmetries(np.array(HALF_TURNS)) if mesh is box else Symmetries() for obj_id, mesh in shapes.items()
    }
    BopWriter(root, 0.1).write_models(shapes, symmetries)
    images = [ImageId(scene_id, im_id) for scene_id in SCENES for im_id in range(IMAGES)]
    bins = {image: _bin(obj_ids[: 2 + image.im_id], random) for image in images}
    for (sensor, folders), (size, degrees) in zip(sensors.items(), CAMERAS):
        writer = BopWriter(root / "one", 0.1)
        for image, parts in bins.items():
            writer.write_image(image, _photograph(parts, shapes, size, degrees))
        for scene_id in SCENES:
            _rename(writer.scene_folder(scene_id), root / split / f"{scene_id:06d}", sensor, folders.split(), name)
    for folder in ("one/test", "one"):
        (root / folder).rmdir()
    # BOP does not promise that its images are in order, and their order breaks ties between scores.
    (root / f"{split}_targets_bop24.json").write_text(json.dumps([image._asdict() for image in images[::-1]]))
    groups = [{"scene_id": scene_id, "im_id": [[sensor, im_id] for sensor in sensors]} for scene_id, im_id in images]
    (root / f"{split}_targets_multiview_bop25.json").write_text(json.dumps(groups))
    return root


def _bin(obj_ids, random):
    """Objects with their poses in the world."""
    places = [np.array([x, y, 0.0]) + random.uniform(-12, 12, 3) for x in (0, -110, 110) for y in (-55, 55)]
    parts = [(obj_ids[number % len(obj_ids)], turned(random), place) for number, place in enumerate(places)]
    obj_id, R, place = parts[0]
    return [*parts, (obj_id, R, place + 0.2 * (place - [0, 0, -600]))]


def _photograph(parts, shapes, size, degrees):
    (width, height), camera = size, np.eye(4)
    camera[:3, :3], camera[2, 3] = Rotation.from_euler("y", degrees, degrees=True).as_matrix(), 600
    K = np.array([[1.4 * width, 0, (width - 1) / 2], [0, 1.4 * width, (height - 1) / 2], [0, 0, 1]])
    posed = [(obj_id, camera[:3, :3] @ R, camera[:3, :3] @ t + camera[:3, 3]) for obj_id, R, t in parts]
    layers = np.array([draw_depth(shapes[obj_id], R, t, K, height, width) for obj_id, R, t in posed])
    depth = layers.min(0).clip(max=900)
    annotations = [Annotation(obj_id, shapes[obj_id], R, t, own == depth) for (obj_id, R, t), own in zip(posed, layers)]
    grey = (0.5 * (940 - depth)).astype(np.uint8)
    return AnnotatedImage(np.dstack([grey] * 3), depth, K, annotations, camera)


def _rename(scene, into, sensor, folders, name):
    """From a scene of one camera to one sensor's share of a scene."""
    into.mkdir(parents=True, exist_ok=True)
    for kind, folder in {"rgb": folders[0], "depth": "depth"}.items():
        for path in list((scene / kind).iterdir()):
            if folder in folders:
                (into / f"{folder}_{sensor}").mkdir(exist_ok=True)
                moved = (into / f"{folder}_{sensor}" / path.name).with_suffix(".tif" if name == "itoddmv" else ".png")
                with Image.open(path) as picture:
                    (picture.convert("L") if folder == "gray" else picture).save(moved)
            path.unlink()
        (scene / kind).rmdir()
    for path in list(scene.iterdir()):
        path.rename(into / path.with_stem(f"{path.stem}_{sensor}").name)
    scene.rmdir()


def flawed_results(dataset, seed=0):
    """Near and far misses, duplicates, tied scores, gaps, absent objects, a bare image, and one with 230 rows."""
    random, truth, rows = np.random.default_rng(seed), GroundTruth(dataset), []
    _, crowded, *others = dataset.images()
    for image in (crowded, *others):
        for instance in truth.instances(image):
            for size in random.random(random.integers(4)) ** 2:
                R = instance.R @ Rotation.from_rotvec(random.normal(0, 0.25 * size, 3)).as_matrix()
                t = instance.t + random.normal(0, 20 * size, 3)
                rows.append(Estimate(*image, instance.obj_id, round(random.random(), 1), R, t, 2.0 + image.im_id))
        for _ in range(230 if image == crowded else 6):
            obj_id, t = int(random.choice(dataset.object_ids[:5])), random.normal([0, 0, 600], 80)
            rows.append(Estimate(*image, obj_id, round(0.7 * random.random(), 2), turned(random), t, 2.0 + image.im_id))
    return [rows[row] for row in random.permutation(len(rows))]
