"""Catching depth with the wrong scale, or that is not of the photo. The search itself would only distrust it."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from .errors import InputError
from .geometry.mesh import Mesh
from .geometry.registration import misregistration
from .geometry.sensing import FAR_OFF
from .io.framing import framed
from .io.shots import Shot
from .records import ObjectId, Pose
from .render.surface import draw_depth
from .scale import FURTHEST, NEAREST, length_text

SIDE = 320  # pixels along the picture in which poses and depth are compared
FEWEST_PIXELS = 6  # of those, on an object
SAME_FACTOR = 1.3
SURE = 0.5  # presence

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DepthCheck:
    """It passes a shot without depth, or with depth that is vouched for."""

    meshes: Mapping[ObjectId, Mesh]  # in mm
    shot: Shot

    def before(self, true_size: bool = False) -> None:
        """Refuses a scene at no plausible distance, unless `true_size` confirms it, and edges that miss the photo's."""
        shot = self.shot
        if shot.depth is None or shot.depth_vouched or not shot.depth.any():
            return
        distance = float(np.median(shot.depth[shot.depth > 0]))
        if not (true_size or NEAREST <= distance <= FURTHEST):
            likely = shot.depth_scale * (1000 if distance < NEAREST else 0.001)
            raise self._refusal(f"it puts the scene {length_text(distance)} away", likely, "--true-size confirms that")
        if fault := misregistration(shot.rgb, shot.depth):
            raise InputError(
                f"{shot.depth_name}: the depth is not registered to the photo: {fault}; "
                "give the depth of the same moment, aligned to the colour image"
            )

    def after(self, poses: Iterable[Pose]) -> None:
        """Refuses depth that puts the objects found several times nearer or further than their sizes do."""
        if self.shot.depth is None or self.shot.depth_vouched:
            return
        factors, weights = self._factors(poses)
        off = abs(np.log(factors)) > math.log(FAR_OFF)
        if weights[off].sum() <= weights[~off].sum():
            return
        factor = float(factors[off][weights[off].argmax()])
        alike = abs(np.log(factors / factor)) < math.log(SAME_FACTOR)
        factor = float(np.median(factors[alike]))
        power = 10.0 ** round(math.log10(factor))
        times = f"{max(factor, 1 / factor):,.0f} times as {'far' if factor > 1 else 'near'}"
        fault = f"it puts the objects found {times} as their sizes do"
        if abs(math.log(factor / power)) < math.log(SAME_FACTOR):
            if weights[alike].sum() > SURE / 4:
                raise self._refusal(fault, self.shot.depth_scale / power, "or else correct the mesh's units")
        elif np.count_nonzero(weights[alike] > SURE) > 1:
            raise self._refusal(fault, self.shot.depth_scale / factor, "or else correct the meshes' units")
        elif weights[alike].max() > SURE:
            log.warning("%s: %s, so it was not used. Check its scale.", self.shot.depth_name, fault)

    def _factors(self, poses: Iterable[Pose]) -> tuple[np.ndarray, np.ndarray]:
        """For each pose with depth on it: the measured depth over its own, and how likely the object is there."""
        photo, _ = framed(replace(self.shot, masks=[]), SIDE)
        factors, weights = [], []
        for pose in poses if photo.depth is not None else ():
            assert photo.depth is not None
            own = draw_depth(self.meshes[pose.object], pose.R, pose.t, photo.K, *photo.depth.shape)
            both = np.isfinite(own) & (photo.depth > 0)
            if np.count_nonzero(both) >= FEWEST_PIXELS:
                factors.append(np.median(photo.depth[both] / own[both]))
                weights.append(pose.confidence if pose.presence is None else pose.presence)
        return np.array(factors, float), np.array(weights, float)

    def _refusal(self, fault: str, likely_scale: float, otherwise: str) -> InputError:
        likely = np.format_float_positional(likely_scale, 2, fractional=False, trim="-")
        return InputError(
            f"{self.shot.depth_name}: at {self.shot.depth_scale:g} mm for each unit of the depth, {fault}; "
            f"give its scale, which may be --depth-scale {likely} (in Python, depth_scale={likely}); {otherwise}"
        )
