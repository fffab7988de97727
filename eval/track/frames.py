"""What all sources of frames have in common."""

import math
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.lens import Calibration
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.shots import Shot, load_depth, load_shot

USUAL_RATE = 30.0  # frames a second, where nothing says
_SHORTEST_STEP = 5e-5  # seconds


@dataclass(frozen=True, eq=False)
class Frame:
    number: int  # from 0. One that was dropped or could not be read leaves a gap
    time: float  # seconds
    shot: Shot


@dataclass
class SteadyClock:
    """Seconds since the first frame. Where the source's clock stands, runs back or leaps, a usual frame passes."""

    rate: float  # frames a second
    longest_pause: float = math.inf  # seconds
    _last: float | None = None  # the source's time
    _lead: float = 0.0  # of the source's time over this one

    def __call__(self, time: float) -> float:
        if self._last is None:
            self._lead = time
        elif not _SHORTEST_STEP < time - self._last < self.longest_pause:
            self._lead += time - self._last - 1 / self.rate
        self._last = time
        return time - self._lead


@dataclass(frozen=True)
class SourceOptions:
    calibration: Calibration | None = None  # a bag may have its own
    off_centre: bool = False
    depth: Path | None = None  # a folder
    depth_scale: float | None = None  # as the user gave it
    depth_file_scale: float | None = None  # that or else the camera file's, which does not speak for a bag
    topics: tuple[str, ...] = ()
    no_depth: bool = False
    rate: float | None = None  # frames a second, in place of the source's own times


class Source:
    """Frames are read one at a time. A fault in one of them is noted, and the others go on."""

    live = False

    def __init__(self, name: Path | str, options: SourceOptions) -> None:
        self.name, self.options = name, options
        self.calibration = options.calibration
        self.files: list[Path] = []  # that it reads
        self.length: int | None = None  # in frames, if it says
        self.rate = options.rate or USUAL_RATE  # frames a second, roughly
        self.first_name: str | None = None  # of its first frame, if that is a file
        self.notes: list[str] = []  # what it chose, for the user to check
        self._faults, self._first_fault = 0, ""
        self._size: tuple[int, int] | None = None  # of the first frame

    def frames(self) -> Generator[Frame]:
        raise NotImplementedError

    def note_fault(self, fault: InputError | str, fatal: bool = False) -> None:
        """A fault of the first frame is `fatal`, since it is likely that all have it."""
        if fatal:
            raise InputError(str(fault))
        self._faults += 1
        self._first_fault = self._first_fault or str(fault)

    @property
    def fault(self) -> str | None:
        """All faults so far, in one line."""
        more = f" (the first of {self._faults} faults)" if self._faults > 1 else ""
        return self._first_fault + more or None

    def misfit(self, pixels: np.ndarray) -> str | None:
        assert self.calibration is not None
        return self.calibration.misfit(pixels.shape[1], pixels.shape[0], self.options.off_centre)

    def shot(self, pixels: np.ndarray) -> Shot:
        assert self.calibration is not None
        with blamed_on(self.name):
            if misfit := self.misfit(pixels):
                raise InputError(misfit)
            return self.same_size(load_shot(pixels, self.calibration, off_centre=True))

    def same_size(self, shot: Shot) -> Shot:
        """Refuses another size than the first frame's, which a calibration that states none lets pass."""
        height, width = shot.rgb.shape[:2]
        self._size = self._size or (width, height)
        if self._size != (width, height):
            raise InputError(f"a frame is {width}x{height}, but the first was {self._size[0]}x{self._size[1]}")
        return shot


def with_depth(shot: Shot, depth: np.ndarray | Path, scale: float | None, called: Path | str) -> Shot:
    millimetres = load_depth(depth, shot.rgb.shape[1], shot.rgb.shape[0], scale)
    return replace(shot, depth=millimetres, depth_name=str(called), depth_scale=scale or 1.0)
