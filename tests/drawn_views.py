"""Drawn parts in a world, seen by any cameras, and an estimator whose networks are scripts. The rest of it is real."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from bop_eval.datasets.demo import shapes
from stage_tools import bracket, model_of, photograph, turned

from zs6d_bop import Estimator, View
from zs6d_bop.geometry.camera import project
from zs6d_bop.method import Method
from zs6d_bop.pipelines.settings import SearchSettings
from zs6d_bop.placement import Placement
from zs6d_bop.records import Detection, Matches, Pose
from zs6d_bop.render.surface import draw_depth
from zs6d_bop.runner import Runner


def step():
    parts = shapes.box(80, 50, 20), shapes.moved(shapes.box(30, 25, 45), (-25, 12, 22))
    return shapes.painted(shapes.joined(*parts), (40, 90, 230))


MAKERS = {"bracket": bracket, "step": step}
CHANNELS = {"bracket": 0, "step": 2}  # in which each is brightest
PARTS = [
    Pose("bracket", turned(np.eye(3), (0, 0, 25)), np.array([-65.0, 10, 0]), 1.0),
    Pose("step", turned(np.eye(3), (0, 0, -50)), np.array([70.0, -20, 0]), 1.0),
]


def camera(azimuth, elevation=50, distance=600):
    """It looks at the world's origin, whose z is up."""
    R = turned(np.eye(3), (90 + elevation, 0, 0)) @ turned(np.eye(3), (0, 0, azimuth))
    return Placement(R, np.array([0.0, 0, distance]))


def _pixels_of(name, rgb):
    own = rgb[..., CHANNELS[name]].astype(int)
    return (own > 70) & (own > 1.7 * rgb[..., 1]) & (own > 3 * rgb[..., 2 - CHANNELS[name]])


def _masks_of(name, rgb):
    count, labels, stats, _ = cv2.connectedComponentsWithStats(_pixels_of(name, rgb).view(np.uint8))
    return [labels == label for label in range(1, count) if stats[label, cv2.CC_STAT_AREA] > 200]


@dataclass(frozen=True, eq=False)
class ByColour:
    """The detector and the segmenter."""

    searched: list = field(default_factory=list)  # the focal length and the objects of each call of the detector

    def __call__(self, photo, counts, catalogue):
        self.searched.append((photo.K[0, 0], list(counts)))
        return [Detection(name, mask, 1.0) for name in counts for mask in _masks_of(name, photo.rgb)]

    def prepare(self):
        pass

    def around_points(self, photo, pixels):
        masks = [mask for name in MAKERS for mask in _masks_of(name, photo.rgb)]
        return [[mask for mask in masks if mask[round(y), round(x)]] for x, y in pixels]

    def in_boxes(self, photo, prompts):
        masks, found = [mask for name in MAKERS for mask in _masks_of(name, photo.rgb)], []
        for prompt in prompts:
            box = np.zeros(photo.rgb.shape[:2], bool)
            left, top, right, bottom = prompt[:2].ravel().clip(0).astype(int)
            box[top:bottom, left:right] = True
            found.append(max([box, *masks], key=lambda mask: 0.1 if mask is box else (mask & box).sum() / mask.sum()))
        return found


@dataclass(frozen=True, eq=False)
class Rough:
    """The matcher. It is a few degrees and percent off, and matches nothing on a mask of something else."""

    shown: dict = field(default_factory=dict)  # by focal length: the poses in that camera's frame
    turns: dict = field(default_factory=dict)  # by focal length: a worse error, in degrees about the mesh's axes

    def onboard(self, name, catalogue):
        pass

    def queries(self, photo, masks, catalogue, quarter_turns=0):
        return [(photo, mask) for mask in masks]

    def retrieve(self, sought, catalogue):
        return [
            [(0, 0.6), (1, 0.6)] if _pixels_of(name, photo.rgb)[mask].mean() > 0.5 else []
            for (photo, mask), name in sought
        ]

    def match(self, sought, catalogue):
        for (photo, mask), name, views in sought:
            centre, middle = catalogue.mesh(name).centre, np.argwhere(mask).mean(0)[::-1]
            poses = [pose for pose in self.shown[photo.K[0, 0]] if pose.object == name]
            pose = min(poses, key=lambda one: np.linalg.norm(project(one.R @ centre + one.t, photo.K) - middle))
            R = pose.R @ turned(np.eye(3), self.turns.get(photo.K[0, 0], (3, -3, 4)))
            points = centre + np.random.default_rng(0).uniform(-20, 20, (12, 3))
            pixels = project((points - centre) @ R.T + 1.04 * (pose.R @ centre + pose.t), photo.K)
            yield [Matches(view, pixels, points, similarity) for view, similarity in views]


class Studio:
    """Each view gets a focal length of its own, by which the matcher knows it."""

    def __init__(self, **settings):
        self.matcher, self.detector = Rough(), ByColour()
        verifier = SearchSettings(self.detector, **settings)
        self.method = Method(backbone=object(), detector=self.detector, matcher=self.matcher, verifier=verifier)
        models = {name: model_of(make) for name, make in MAKERS.items()}
        self.estimator = Estimator({name: model.mesh for name, model in models.items()}, self.method)
        self.estimator.runner = Runner(
            models, self.method, self.estimator.runner.cache
        )  # so that they are sampled once

    def view(self, placement, parts=PARTS, hidden=(), with_depth=False):
        """A grey card covers the `hidden` objects."""
        K = np.array([[600.0 + len(self.matcher.shown), 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
        self.matcher.shown[K[0, 0]] = poses = [placement.to_camera(part) for part in parts]
        rgb = cv2.resize(
            np.random.default_rng(len(self.matcher.shown)).integers(20, 60, (30, 40, 3), np.uint8), (640, 480)
        )
        nearest, cards = np.full((480, 640), np.inf, np.float32), []
        for pose in poses:
            mesh = model_of(MAKERS[pose.object]).mesh
            depth = draw_depth(mesh, pose.R, pose.t, K, 480, 640)
            in_front = cv2.dilate((depth < nearest).view(np.uint8), None).view(bool)
            rgb = np.where(in_front[..., None], photograph(mesh, pose.R, pose.t, K)[0].rgb, rgb)
            nearest = np.minimum(nearest, depth)
            cards += [cv2.boundingRect(in_front.view(np.uint8))] * (pose.object in hidden)
        for left, top, width, height in cards:
            rgb[top - 4 : top + height + 4, left - 4 : left + width + 4] = 130
        depth = np.where(np.isfinite(nearest), nearest, 900) if with_depth else None
        return View(rgb, K, placement.R, placement.t, depth)


def millimetres_off(pose, truths):
    """How far any point is from the nearest true pose of its object."""
    points = model_of(MAKERS[pose.object]).mesh.vertices
    moved = [points @ (pose.R - true.R).T + pose.t - true.t for true in truths if true.object == pose.object]
    return min(np.linalg.norm(some, axis=1).max() for some in moved)
