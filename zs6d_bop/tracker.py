"""Poses in a video: frames in, and for each instance a pose with an id that stays."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from . import arguments
from .errors import InputError
from .geometry.lens import Calibration, PinholeView
from .io.cameras import read_depth_scale
from .io.depths import in_millimetres
from .io.framing import framed
from .io.shots import Camera, Picture, Shot, load_calibration, load_shot
from .pipelines.track import FAINT_PRESENCE, Tracking
from .records import Counts, Photo, Pose
from .refine.refiner import Refiner
from .track.frame import Frame
from .track.instance import LEAST_PRESENCE
from .track.schedule import Request
from .track.silhouettes import filling_its_mask

if TYPE_CHECKING:
    from .estimator import Estimator

USUAL_RATE = 30  # frames a second


class Tracker:
    """It finds its objects by itself, follows them with no network, and searches again for those that it loses."""

    def __init__(
        self,
        estimator: Estimator,
        K: Camera,
        *,
        distortion: ArrayLike | None = None,
        count: int | Counts | None = None,
        start: Sequence[Pose] | None = None,
        off_centre: bool = False,
        live: bool = False,
    ) -> None:
        """`K`, `distortion`, `count` and `off_centre` are as for a call of the estimator.

        start: rough poses in the first frame.
        live: search in the background, so that no call waits. The poses then depend on the machine's speed.
        """
        arguments.check_switches(off_centre=off_centre, live=live)
        self._estimator, self._off_centre, self._live = estimator, off_centre, live
        self._calibration = load_calibration(K, distortion)
        self._camera_file = K if isinstance(K, Path | str) else None
        counts = arguments.checked_counts(count, estimator.meshes)
        starts = arguments.checked_starts([] if start is None else start, estimator.meshes)
        runner = estimator.runner
        refiner = runner.method.refiner or Refiner()
        self._tracking = Tracking(self._search, runner.catalogue, refiner, counts, starts, live)
        self._view: PinholeView | None = None
        self._time: float | None = None
        self._depth_source: tuple[str, float] | None = None  # its name and scale, for messages
        self._depth_vouched = False

    def __call__(self, frame: Picture | Shot, depth: Picture | None = None, time: float | None = None) -> list[Pose]:
        """The poses of the instances that are held in this frame, by id.

        frame, depth: as for a call of the estimator. Arrays are fastest, and may be reused afterwards.
        time: of the frame, in seconds. Without it there are 30 frames a second, or with `live` the clock counts.
        """
        now = self._checked_time(time)
        rgb, millimetres = self._arrays(frame, depth)
        if self._view is None:
            self._view = self._prepared(rgb)
        self._time = now
        return self._tracking(Frame(rgb, millimetres, self._view, now))

    @property
    def searches(self) -> int:
        """How often the networks have run."""
        return self._tracking.searches

    def close(self) -> None:
        """Waits for a search in the background to end."""
        self._tracking.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _checked_time(self, time: object) -> float:
        if time is None:
            return monotonic() if self._live else 0.0 if self._time is None else self._time + 1 / USUAL_RATE
        if isinstance(time, bool) or not isinstance(time, Real) or not math.isfinite(time):
            raise InputError(f"time must be a number of seconds, not {time!r}")
        if self._time is not None and float(time) < self._time:
            raise InputError(f"time must not run backwards, but {float(time):g} s follows {self._time:g} s")
        return float(time)

    def _arrays(self, frame: Picture | Shot, depth: Picture | None) -> tuple[np.ndarray, np.ndarray | None]:
        """Checking every pixel would take longer than tracking, so arrays like the earlier ones pass as they are."""
        size = self._view.image_size[::-1] if self._view else ()
        known_depth = depth is None or (self._depth_source is not None and _is_array(depth, size, "fdH"))
        if size and known_depth and _is_array(frame, (*size, 3), "B"):
            return frame, depth  # type: ignore[return-value]
        shot = frame if isinstance(frame, Shot) else self._loaded(frame, depth)
        height, width = shot.rgb.shape[:2]
        if size and (height, width) != size:
            raise InputError(f"the frame is {width}x{height}, but the earlier ones were {size[1]}x{size[0]}")
        if shot.depth is not None:
            self._depth_source = shot.depth_name, shot.depth_scale
        return shot.rgb, shot.depth

    def _loaded(self, frame: Picture, depth: Picture | None) -> Shot:
        scale = read_depth_scale(self._camera_file) if self._camera_file and isinstance(depth, Path | str) else None
        return load_shot(frame, self._calibration, off_centre=self._off_centre, depth=depth, depth_scale=scale)

    def _prepared(self, rgb: np.ndarray) -> PinholeView:
        """What the networks need of an object is left to the first search, which a live tracker does not wait for."""
        runner = self._estimator.runner
        with runner.active():
            for name in self._tracking.roster.counts:
                _ = runner.catalogue[name].sampled().symmetries
        height, width = rgb.shape[:2]
        return PinholeView.of(self._calibration, width, height, 2 * max(width, height))

    def _search(self, request: Request, frame: Frame) -> list[Pose]:
        view, estimator = frame.view, self._estimator
        depth = None if frame.depth is None else view.depth(in_millimetres(frame.depth, 1))
        shot = Shot(np.ascontiguousarray(view.picture(frame.rgb)), Calibration(view.K), [], depth, request.box)
        if depth is not None and self._depth_source:
            # Blur or a sensor that lags would fail the checks of scale and registration, and end a long run.
            name, scale = self._depth_source
            shot = replace(shot, depth_name=name, depth_scale=scale, depth_vouched=self._depth_vouched)
        if request.starts:
            poses = estimator.refine_in(shot, request.starts)
        else:
            poses = estimator.search(shot, {**dict.fromkeys(estimator.meshes, 0), **request.counts})
            if request.box is None and any(FAINT_PRESENCE <= (pose.presence or 0) < LEAST_PRESENCE for pose in poses):
                poses = self._by_shape(framed(shot, estimator.longest_side)[0], poses)
        self._depth_vouched |= depth is not None
        return poses

    def _by_shape(self, photo: Photo, found: Sequence[Pose]) -> list[Pose]:
        """With each unsure pose fitted to the shape of its mask."""
        runner, poses = self._estimator.runner, list(found)
        with runner.active():
            for i, pose in enumerate(found):
                if (pose.presence or 0) < LEAST_PRESENCE:
                    poses[i] = filling_its_mask(photo, pose, runner.catalogue, self._tracking.refiner)
        return poses


def _is_array(value: object, shape: tuple[int, ...], types: str) -> bool:
    return type(value) is np.ndarray and value.shape == shape and value.dtype.char in types and value.dtype.isnative
