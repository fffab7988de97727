"""Poses in a video: frames in, and for each instance a pose with an id that stays."""

import math
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from . import arguments
from .errors import InputError
from .geometry.lens import PinholeView
from .io.cameras import read_depth_scale
from .io.shots import Camera, Picture, load_calibration, load_shot
from .pipelines.track import Request, Tracking
from .records import Counts, Pose
from .refine.refiner import Refiner
from .track.frame import Frame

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
        starts = arguments.checked_poses([] if start is None else start, estimator.meshes)
        runner = estimator.runner
        refiner = runner.method.refiner or Refiner()
        self._tracking = Tracking(self._search, runner.catalogue, refiner, counts, starts, live)
        self._view: PinholeView | None = None
        self._time: float | None = None
        self._had_depth = False

    def __call__(self, frame: Picture, depth: Picture | None = None, time: float | None = None) -> list[Pose]:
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

    def _arrays(self, frame: Picture, depth: Picture | None) -> tuple[np.ndarray, np.ndarray | None]:
        """Checking every pixel would take longer than tracking, so arrays like the earlier ones are taken as they are."""
        shape = self._view.image_size[::-1] if self._view else None
        if shape and _is_array(frame, (*shape, 3), "B"):
            if depth is None or (self._had_depth and _is_array(depth, shape, "fdH")):
                return frame, depth  # type: ignore[return-value]
        scale = read_depth_scale(self._camera_file) if self._camera_file and isinstance(depth, Path | str) else None
        off_centre = self._off_centre or bool(shape)  # then a frame of another size is named as such
        shot = load_shot(frame, self._calibration, off_centre=off_centre, depth=depth, depth_scale=scale)
        if shape and shot.rgb.shape[:2] != shape:
            height, width = shot.rgb.shape[:2]
            raise InputError(f"the frame is {width}x{height}, but the earlier ones were {shape[1]}x{shape[0]}")
        self._had_depth |= depth is not None
        return shot.rgb, shot.depth

    def _prepared(self, rgb: np.ndarray) -> PinholeView:
        names = list(self._tracking.counts)
        if names:
            self._estimator.onboard(*names)
        with self._estimator.runner.active():
            for name in names:
                _ = self._estimator.runner.catalogue[name].sampled().symmetries
        height, width = rgb.shape[:2]
        return PinholeView.of(self._calibration, width, height, 2 * max(width, height))

    def _search(self, request: Request, frame: Frame) -> list[Pose]:
        view, estimator = frame.view, self._estimator
        rgb, depth = view.picture(frame.rgb), None if frame.depth is None else view.depth(frame.depth)
        if request.starts:
            return estimator.refine(rgb, view.K, request.starts, depth=depth, off_centre=True)
        counts = dict.fromkeys(estimator.meshes, 0) | dict(request.counts)
        return estimator(rgb, view.K, count=counts, depth=depth, box=request.box, off_centre=True)


def _is_array(value: object, shape: tuple[int, ...], types: str) -> bool:
    return type(value) is np.ndarray and value.shape == shape and value.dtype.char in types and value.dtype.isnative
