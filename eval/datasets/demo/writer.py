"""The demo set's files."""

from pathlib import Path

import numpy as np

from zs6d_bop.io.images import write_image
from zs6d_bop.threads import thread_map

from ..targets import ImageId
from ..writer import AnnotatedImage, Annotation, BopWriter
from .objects import Thing, clutter, demo_objects
from .scenes import HEIGHT, WIDTH, K, Scene
from .video import drawn, turning

SCENE_ID = 1
SEEDS = (0, 1, 2, 3, 4, 5)  # an image each
REPEATED = 3  # the object that every second image has two of
FILMED = 1  # the object in the video
DEPTH_SCALE = 0.1  # mm


def write_demo(root: Path) -> None:
    objects = demo_objects()
    writer = BopWriter(root, DEPTH_SCALE)
    writer.write_models(
        {obj_id: thing.mesh for obj_id, thing in objects.items()},
        {obj_id: thing.symmetries for obj_id, thing in objects.items()},
    )
    for im_id, image in enumerate(thread_map(lambda im_id: _image(im_id, objects), range(len(SEEDS)))):
        writer.write_image(ImageId(SCENE_ID, im_id), image)
    writer.write_camera(K, WIDTH, HEIGHT)
    writer.write_targets([SCENE_ID])
    _write_video(root / "video", objects)


def _write_video(folder: Path, objects: dict[int, Thing]) -> None:
    random = np.random.default_rng(len(SEEDS))
    others = [thing for obj_id, thing in objects.items() if obj_id != FILMED]
    table = Scene.of(others, random).photo(random)
    folder.mkdir()
    for number, pose in enumerate(turning(FILMED)):
        write_image(folder / f"{number:06d}.jpg", drawn(table, K, objects[FILMED].mesh, [pose])[0])


def _image(im_id: int, objects: dict[int, Thing]) -> AnnotatedImage:
    random = np.random.default_rng(SEEDS[im_id])
    ids = {id(thing): obj_id for obj_id, thing in objects.items()}
    scene = Scene.of([*objects.values(), *[objects[REPEATED]] * (im_id % 2), *clutter(random)], random)
    layers = scene.layers()
    annotations = []
    for number, one in enumerate(scene.placed):
        if obj_id := ids.get(id(one.thing)):
            annotations.append(Annotation(obj_id, one.thing.mesh, one.R, one.t, layers["owner"] == number))
    return AnnotatedImage(scene.photo(random), layers["depth"], K, annotations)
