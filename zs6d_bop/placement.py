"""Where a camera is in a world, and poses from one of the two frames to the other."""

from dataclasses import dataclass, replace

import numpy as np

from .records import Pose


@dataclass(frozen=True, eq=False)
class Placement:
    """A camera's. A point x of the world lies at `R @ x + t` in its frame."""

    R: np.ndarray  # (3, 3)
    t: np.ndarray  # (3,) mm

    @property
    def inverse(self) -> Placement:
        return Placement(self.R.T, -self.t @ self.R)

    def to_camera(self, pose: Pose) -> Pose:
        return replace(pose, R=self.R @ pose.R, t=self.R @ pose.t + self.t)

    def to_world(self, pose: Pose) -> Pose:
        return self.inverse.to_camera(pose)

    def relative_to(self, other: Placement) -> Placement:
        """In a world that is the other camera's frame."""
        R = self.R @ other.R.T
        return Placement(R, self.t - R @ other.t)
