"""The demo set's files."""

import json
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.io.masks import bounding_box
from zs6d_bop.render.surface import draw_surface
from zs6d_bop.threads import thread_map

from ..bop import VISIBLE_ENOUGH, ImageId, write_targets
from .objects import Thing, clutter, demo_objects
from .scenes import HEIGHT, WIDTH, K, Scene

SCENE_ID = 1
SEEDS = (0, 1, 2, 3, 4, 5)  # an image each
REPEATED = 3  # the object that every second image has two of
DEPTH_SCALE = 0.1  # mm


def write_demo(root: Path) -> None:
    objects = demo_objects()
    _write_models(root / "models", objects)
    shutil.copytree(root / "models", root / "models_eval")
    folder = root / "test" / f"{SCENE_ID:06d}"
    for kind in ("rgb", "depth", "mask", "mask_visib"):
        (folder / kind).mkdir(parents=True)
    images = dict(enumerate(thread_map(lambda im_id: _write_image(folder, im_id, objects), range(len(SEEDS)))))
    camera = {"cam_K": K.ravel().tolist(), "depth_scale": DEPTH_SCALE}
    _write_json(folder / "scene_camera.json", dict.fromkeys(images, camera))
    for name in ("scene_gt", "scene_gt_info"):
        _write_json(folder / f"{name}.json", {im_id: entries[name] for im_id, entries in images.items()})
    intrinsics = dict(zip(("fx", "fy", "cx", "cy"), K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()))
    _write_json(root / "camera.json", {**intrinsics, "width": WIDTH, "height": HEIGHT, "depth_scale": DEPTH_SCALE})
    write_targets(
        root / "test_targets_bop19.json",
        {ImageId(SCENE_ID, im_id): dict(Counter(entries["targets"])) for im_id, entries in images.items()},
    )


def _write_image(folder: Path, im_id: int, objects: dict[int, Thing]) -> dict[str, list[Any]]:
    random = np.random.default_rng(SEEDS[im_id])
    ids = {id(thing): obj_id for obj_id, thing in objects.items()}
    scene = Scene.of([*objects.values(), *[objects[REPEATED]] * (im_id % 2), *clutter(random)], random)
    layers = scene.layers()
    Image.fromarray(scene.photo(random)).save(folder / "rgb" / f"{im_id:06d}.png", compress_level=1)
    Image.fromarray((layers["depth"] / DEPTH_SCALE).round().astype(np.uint16)).save(
        folder / "depth" / f"{im_id:06d}.png"
    )
    entries: dict[str, list[Any]] = defaultdict(list)
    for gt_id, one in enumerate(scene.placed):  # the clutter comes last
        if obj_id := ids.get(id(one.thing)):
            whole, visible = draw_surface(one.thing.mesh, one.R, one.t, K, HEIGHT, WIDTH).mask, layers["owner"] == gt_id
            for kind, mask in (("mask", whole), ("mask_visib", visible)):
                Image.fromarray(mask.astype(np.uint8) * 255).save(folder / kind / f"{im_id:06d}_{gt_id:06d}.png")
            pose = {"obj_id": obj_id, "cam_R_m2c": one.R.ravel().tolist(), "cam_t_m2c": one.t.tolist()}
            entries["scene_gt"].append(pose)
            entries["scene_gt_info"].append(info := _visibility(whole, visible))
            entries["targets"] += [obj_id] * (info["visib_fract"] >= VISIBLE_ENOUGH)
    return entries


def _visibility(whole: np.ndarray, visible: np.ndarray) -> dict[str, Any]:
    area, shown = int(whole.sum()), int(visible.sum())
    boxes = {"bbox_obj": bounding_box(whole), "bbox_visib": bounding_box(visible)}
    return {**boxes, "px_count_all": area, "px_count_valid": area, "px_count_visib": shown, "visib_fract": shown / area}


def _write_models(folder: Path, objects: dict[int, Thing]) -> None:
    folder.mkdir(parents=True)
    infos = {}
    for obj_id, thing in objects.items():
        _write_ply(folder / f"obj_{obj_id:06d}.ply", thing.mesh)
        low, size = thing.mesh.vertices.min(0), np.ptp(thing.mesh.vertices, axis=0)
        bounds = {
            f"{name}_{axis}": value for name, v in (("min", low), ("size", size)) for axis, value in zip("xyz", v)
        }
        infos[obj_id] = {"diameter": thing.mesh.diameter, **bounds, **thing.symmetries}
    _write_json(folder / "models_info.json", infos)


def _write_ply(path: Path, mesh: Mesh) -> None:
    header = ["ply", "format ascii 1.0"]
    columns, properties = [mesh.vertices], ["float x", "float y", "float z"]
    if mesh.texture is not None and mesh.face_uvs is not None:
        Image.fromarray(mesh.texture).save(path.with_suffix(".png"))
        header.append(f"comment TextureFile {path.stem}.png")
        uvs = np.zeros((len(mesh.vertices), 2))
        uvs[mesh.faces] = mesh.face_uvs
        columns.append(uvs)
        properties += ["float texture_u", "float texture_v"]
    elif mesh.vertex_colours is not None:
        columns.append(mesh.vertex_colours)
        properties += ["uchar red", "uchar green", "uchar blue"]
    header += [f"element vertex {len(mesh.vertices)}", *(f"property {one}" for one in properties)]
    header += [f"element face {len(mesh.faces)}", "property list uchar int vertex_indices", "end_header"]
    with path.open("wb") as file:
        np.savetxt(file, np.hstack(columns), "%.6g", header="\n".join(header), comments="")
        np.savetxt(file, mesh.faces, "3 %d %d %d")


def _write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content), encoding="utf-8")
