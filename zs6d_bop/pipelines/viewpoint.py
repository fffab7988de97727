"""One of several views of a scene."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..records import Counts, Detection, Photo


@dataclass(frozen=True, eq=False)
class Viewpoint:
    name: str  # for messages
    photo: Photo  # with its camera's R and t
    detector: Callable[[Photo, Counts], list[Detection]]

    @cached_property
    def own(self) -> Photo:
        """In a world that is the camera's frame, as the stages of one view take it."""
        return replace(self.photo, R=np.eye(3), t=np.zeros(3))

    def detect(self, counts: Counts) -> list[Detection]:
        """The caller's masks of these objects, or else the detector's."""
        return self.detector(self.own, counts)
