"""Which objects each set has, and the scenes and cameras that show them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from bop_eval.datasets.demo.shapes import centred
from bop_eval.simulate.job import Simulation
from bop_eval.simulate.plan import Camera, Finish, Part, ScenePlan, typical_size

from zs6d_bop.geometry.mesh import Mesh

from . import household, machined
from .solids import scanned

VERSION = "1"  # goes up when the scenes change
IMAGES = 96  # in the set that the weights are fitted on
FIT_PER_HELD_OUT = 3  # images
VIEWS = 2
BIN_EVERY = 4  # scenes
KINDS_ON_TABLE, INSTANCES_IN_BIN = 5, 7
SMALLEST_PIXELS, LARGEST_SHARE = 75, 0.5  # of a typical part: its length, and that over the image's shorter side
FURTHEST = 2100.0  # mm
# Width, height and focal length. Most are small, since an image costs as much as it has pixels.
CAMERAS = [(640, 480, 572), (640, 480, 1067), (1280, 720, 915), (720, 540, 1075), (640, 480, 460)]
CAMERAS += [(848, 480, 610), (480, 640, 700), (640, 480, 800), (1280, 960, 1400)]
CHROME, BRUSHED, GLAZED = Finish(0.18, metallic=True), Finish(0.4, metallic=True), Finish(0.1)


@dataclass(frozen=True)
class Kind:
    name: str  # a twin's is its original's, and then "_twin"
    make: Callable[[np.random.Generator], Mesh]
    finish: Finish | None = None
    scan: bool = False  # the model differs a little from the object. Only for those without symmetry
    colourless: bool = False  # the model lacks the object's colours


FIT = (
    Kind("screwdriver", household.screwdriver),
    Kind("screwdriver_colourless", household.screwdriver, colourless=True),
    Kind("hammer_colourless_scan", household.hammer, scan=True, colourless=True),
    Kind("spatula_colourless", household.spatula, colourless=True),
    Kind("wrench_shiny", machined.wrench, CHROME),
    Kind("bracket", machined.bracket),
    Kind("bracket_twin", partial(machined.bracket, twin=True)),
    Kind("flange_shiny", machined.flange, BRUSHED),
    Kind("gear", machined.gear),
    Kind("stepped_shaft", machined.stepped_shaft),
    Kind("cover_plate", machined.cover_plate),
    Kind("housing", machined.housing),
    Kind("carton", household.carton),
    Kind("carton_twin", partial(household.carton, twin=True)),
    Kind("can", household.can),
    Kind("mug_shiny", household.mug, GLAZED),
    Kind("bottle", household.bottle),
    Kind("figurine", household.figurine),
    Kind("figurine_scan", household.figurine, scan=True),
    Kind("drill_scan", household.drill, scan=True),
)
HELD_OUT = (
    Kind("pliers_colourless", household.pliers, colourless=True),
    Kind("ladle_colourless_scan", household.ladle, scan=True, colourless=True),
    Kind("brush", household.brush),
    Kind("lever_shiny", machined.lever, BRUSHED),
    Kind("pulley", machined.pulley),
    Kind("clamp", machined.clamp),
    Kind("clamp_twin", partial(machined.clamp, twin=True)),
    Kind("can", household.can),
    Kind("can_twin", partial(household.can, twin=True)),
    Kind("carton_scan", household.carton, scan=True),
    Kind("mug", household.mug),
    Kind("figurine_scan", household.figurine, scan=True),
)


def simulations(images: int) -> dict[str, Simulation]:
    return {
        "fit": _simulation(FIT, images, seed=1),
        "held_out": _simulation(HELD_OUT, math.ceil(images / FIT_PER_HELD_OUT), seed=2),
    }


def colourless_bins(bins: int) -> Simulation:
    """Two held-out parts, as their STL files would have them, with four views of each bin."""
    kinds = [replace(kind, colourless=True) for kind in HELD_OUT if kind.name in ("pulley", "clamp")]
    parts = {obj_id: _part(kind, seed=2) for obj_id, kind in enumerate(kinds, 1)}
    random, obj_ids, plans = np.random.default_rng(3), tuple(np.resize(list(parts), INSTANCES_IN_BIN).tolist()), []
    for _ in range(bins):
        camera = _camera(*CAMERAS[0], random)
        distances = _distances([part.model for part in parts.values()], camera, random)
        plans.append(ScenePlan("bin", obj_ids, camera, distances, 4))
    return Simulation(parts, plans, 3, VERSION, FURTHEST)


def _simulation(kinds: tuple[Kind, ...], images: int, seed: int) -> Simulation:
    parts = {obj_id: _part(kind, seed) for obj_id, kind in enumerate(kinds, 1)}
    random = np.random.default_rng(seed)
    shown = dict.fromkeys(parts, 0)  # in how many scenes
    plans = []
    for scene_id, first in enumerate(range(0, images, VIEWS)):
        in_bin = scene_id % BIN_EVERY == BIN_EVERY - 1
        obj_ids = _instances(parts, shown, in_bin, random)
        for obj_id in set(obj_ids):
            shown[obj_id] += 1
        camera = _camera(*CAMERAS[scene_id % len(CAMERAS)], random)
        distances = _distances([parts[obj_id].model for obj_id in obj_ids], camera, random)
        roll = 180 if random.random() < 0.6 else 12
        views = min(VIEWS, images - first)
        plans.append(ScenePlan("bin" if in_bin else "table", obj_ids, camera, distances, views, roll))
    return Simulation(parts, plans, seed, VERSION, FURTHEST)


def _part(kind: Kind, seed: int) -> Part:
    random = np.random.default_rng([seed, *kind.name.removesuffix("_twin").encode()])
    real = centred(kind.make(random))
    model = scanned(real, random) if kind.scan else real
    return Part(kind.name, Mesh(model.vertices, model.faces) if kind.colourless else model, real, kind.finish)


def _instances(
    parts: dict[int, Part], shown: dict[int, int], in_bin: bool, random: np.random.Generator
) -> tuple[int, ...]:
    """Those that were shown least. A twin is beside its original about half of the time."""
    neediest = sorted(parts, key=lambda obj_id: shown[obj_id] + 1.5 * random.random())
    chosen = neediest[: random.integers(1, 3) if in_bin else KINDS_ON_TABLE]
    originals = {obj_id: part.name.removesuffix("_twin") for obj_id, part in parts.items()}
    twins = [other for other in parts if other not in chosen and originals[other] in map(originals.get, chosen)]
    if twins and random.random() < 0.5:
        chosen.append(twins[0])
    elif not in_bin and random.random() < 0.5:
        chosen.append(chosen[0])
    return tuple(np.resize(chosen, INSTANCES_IN_BIN).tolist() if in_bin else chosen)


def _camera(width: int, height: int, focal: float, random: np.random.Generator) -> Camera:
    cx, cy = np.array([width - 1, height - 1]) * random.uniform(0.485, 0.515, 2)
    return Camera(np.array([[focal, 0, cx], [0, focal * random.normal(1, 0.002), cy], [0, 0, 1]]), width, height)


def _distances(meshes: list[Mesh], camera: Camera, random: np.random.Generator) -> tuple[float, float]:
    largest_pixels = LARGEST_SHARE * min(camera.width, camera.height)
    pixels = np.exp(random.uniform(np.log(SMALLEST_PIXELS), np.log(largest_pixels)))
    distance = np.clip(typical_size(meshes) * camera.K[0, 0] / pixels, 300, FURTHEST / 1.15).item()
    return 0.85 * distance, 1.15 * distance
