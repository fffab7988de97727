"""What the stages hand to each other. Millimetres, OpenCV axes, RGB, pixels as (x, y) with centres on integers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .errors import InputError
from .fingerprint import fingerprint

type ObjectId = int | str
type Counts = Mapping[ObjectId, int | None]  # the objects to look for, and how many of each; None when unknown
type Arrays = dict[str, np.ndarray]
type Ranking = list[tuple[int, float]]  # template views with their similarities, best first

RIGHT_WITHIN = 0.2  # diameters of MSSD: a pose this near is right, and two this near are the same
MILLIMETRES_PER = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}


@dataclass(frozen=True, eq=False)
class Photo:
    rgb: np.ndarray  # (H, W, 3) uint8, without lens distortion
    K: np.ndarray  # (3, 3)
    R: np.ndarray = field(default_factory=lambda: np.eye(3))  # (3, 3) from the world to the camera
    t: np.ndarray = field(default_factory=lambda: np.zeros(3))  # (3,); with one view, the world is the camera's frame
    depth: np.ndarray | None = None  # (H, W) float32 along z, registered to `rgb`; 0 where unknown
    box: tuple[float, float, float, float] | None = None  # x0, y0, x1, y1: only objects centred in it are sought
    within: tuple[float, float] | None = None  # and only those whose centres are so near to and far from the camera
    extent: float = 1.0  # if it was cut from a picture, its longer side over that one's; the networks keep their scale

    def __post_init__(self) -> None:
        for name in ("K", "R", "t"):  # as the compiled code takes them
            object.__setattr__(self, name, np.array(getattr(self, name), np.float64, order="C"))
        if self.depth is not None:
            object.__setattr__(self, "depth", np.require(self.depth, np.float32, ["C", "W"]))

    @cached_property
    def identity(self) -> str:
        return fingerprint(self.rgb, self.K, self.R, self.t, self.depth, self.box, self.within, self.extent)


@dataclass(frozen=True, eq=False)
class Cameras:
    """N views of one object: its point x lies at `R[i] @ x + t[i]`."""

    R: np.ndarray  # (N, 3, 3)
    t: np.ndarray  # (N, 3)
    K: np.ndarray  # (N, 3, 3)
    size: int  # the pictures are square

    def __len__(self) -> int:
        return len(self.R)

    def __getitem__(self, views: slice | np.ndarray) -> Cameras:
        return Cameras(self.R[views], self.t[views], self.K[views], self.size)


@dataclass(frozen=True, eq=False)
class Views:
    cameras: Cameras
    rgb: np.ndarray  # (N, S, S, 3) uint8, on black
    mask: np.ndarray  # (N, S, S) bool
    coordinates: np.ndarray  # (N, S, S, 3), the mesh's point under each pixel; 0 outside the mask


@dataclass(frozen=True, eq=False)
class Detection:
    object: ObjectId
    mask: np.ndarray  # (H, W) bool
    score: float
    exact: bool = False  # the mask is right to the pixel, so it outranks the photo's edges and is never redrawn


@dataclass(frozen=True, eq=False)
class Matches:
    """2D-3D pairs between a photo and one template, best first, so that a prefix is the best few."""

    view: int
    pixels: np.ndarray  # (n, 2) in the photo
    points: np.ndarray  # (n, 3) in the mesh's frame
    similarity: float  # of the whole template, as retrieval ranked it


@dataclass(frozen=True, eq=False)
class Pose:
    """The mesh's point x, in mm, lies at `R @ x + t` in the camera's frame."""

    object: ObjectId
    R: np.ndarray  # (3, 3)
    t: np.ndarray  # (3,)
    confidence: float
    mask: np.ndarray | None = field(default=None, repr=False)  # (H, W) bool, what the pose was fitted to
    matches: Matches | None = field(default=None, repr=False)  # what it started from
    exact_mask: bool = field(default=False, repr=False)  # as `Detection.exact`
    cues: Mapping[str, float] = field(default_factory=dict, repr=False)  # what its confidence rests on
    presence: float | None = None  # the probability that the object is there, however turned; only the search says
    id: int | None = None  # in a track, it stays with the instance

    @property
    def position(self) -> np.ndarray:
        """(3,) t in metres, as ROS has it."""
        return self.t / MILLIMETRES_PER["m"]

    @property
    def quaternion(self) -> np.ndarray:
        """(4,) R as x, y, z, w, with w not negative."""
        from scipy.spatial.transform import Rotation  # late, since `--help` and the scorer need none of it

        return Rotation.from_matrix(self.R).as_quat(canonical=True)

    def matrix(self, units: str) -> np.ndarray:
        """(4, 4) R and t, for points in "mm", "cm", "m" or "in"."""
        if not isinstance(units, str) or units not in MILLIMETRES_PER:
            raise InputError(f"units must be one of {', '.join(MILLIMETRES_PER)}, not {units!r}")
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.R, self.t / MILLIMETRES_PER[units]
        return matrix

    @property
    def region(self) -> np.ndarray:
        """The mask, for the stages, whose poses always have one."""
        assert self.mask is not None
        return self.mask


@dataclass(frozen=True, eq=False)
class Findings:
    """All that the estimator made of one photo."""

    poses: list[Pose]  # the answer
    coarse: list[Pose]  # the answer that PnP alone gives
    hypotheses: list[Pose]  # every pose that the answer was chosen from


def best_first(poses: Iterable[Pose]) -> list[Pose]:
    return sorted(poses, key=lambda pose: -pose.confidence)
