"""What came of one photo, and its form as named arrays for the cache and for a run's folder."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .cache import Costs
from .io.masks import decode_rle, encode_rle
from .records import Arrays, Detection, Findings, Matches, ObjectId, Pose

FORMAT = 1
UNKNOWN_TIME = -1.0


@dataclass(frozen=True)
class ImageResult:
    detections: list[Detection]
    findings: Findings = field(default_factory=lambda: Findings([], [], []))
    detection_seconds: float = 0.0  # UNKNOWN_TIME when the masks came without one
    pose_seconds: float = 0.0
    stages: dict[str, float] = field(default_factory=dict)  # seconds
    onboarding: Costs = field(default_factory=dict)  # of all objects that were needed up to this image
    shared: list[str] = field(default_factory=list)  # keys of the work that stages share, whose time is counted above

    @property
    def seconds(self) -> float:
        """For the whole image, as BOP counts it."""
        return UNKNOWN_TIME if self.detection_seconds < 0 else self.detection_seconds + self.pose_seconds

    def arrays(self) -> Arrays:
        """Many poses share a mask or their matches, so each of those is stored once and named by its number."""
        masks, matches = _Numbering(), _Numbering()
        detections = [
            [_plain(found.object), masks(found.mask), float(found.score), bool(found.exact)]
            for found in self.detections
        ]
        poses: dict[str, list] = {group: [] for group in vars(self.findings)}
        for group, rows in poses.items():
            for pose in getattr(self.findings, group):
                placed = [_plain(pose.object), pose.R.tolist(), pose.t.tolist(), float(pose.confidence)]
                cues = {name: float(value) for name, value in pose.cues.items()}
                evidence = [masks(pose.mask), matches(pose.matches), bool(pose.exact_mask), cues]
                rows.append([*placed, *evidence, None if pose.presence is None else float(pose.presence)])
        index = {
            "version": FORMAT,
            "detections": detections,
            "poses": poses,
            "masks": [encode_rle(mask) for mask in masks.items],
            "matches": [[int(some.view), float(some.similarity), len(some.pixels)] for some in matches.items],
            "costs": [self.detection_seconds, self.pose_seconds, self.stages, self.onboarding, self.shared],
        }
        pairs = [np.zeros((0, 5)), *(np.hstack([some.pixels, some.points]) for some in matches.items)]
        return {"index": np.frombuffer(json.dumps(index).encode(), np.uint8), "pairs": np.vstack(pairs)}

    @classmethod
    def of(cls, arrays: Arrays) -> ImageResult:
        """A row may lack its last fields, which then take their defaults."""
        index = json.loads(arrays["index"].tobytes())
        masks = dict(enumerate(map(decode_rle, index["masks"])))
        pairs = np.split(arrays["pairs"], np.cumsum([count for *_, count in index["matches"]], dtype=int))
        matches = {
            number: Matches(view, some[:, :2], some[:, 2:], similarity)
            for number, ((view, similarity, _), some) in enumerate(zip(index["matches"], pairs))
        }
        poses = {
            group: [
                Pose(name, np.array(R), np.array(t), confidence, masks.get(mask), matches.get(matched), *rest)
                for name, R, t, confidence, mask, matched, *rest in rows
            ]
            for group, rows in index["poses"].items()
        }
        detections = [Detection(name, masks[mask], *rest) for name, mask, *rest in index["detections"]]
        return cls(detections, Findings(**poses), *index["costs"])


def _plain(name: ObjectId) -> ObjectId:
    """A plug-in may give one of numpy's integers."""
    return name if isinstance(name, str) else int(name)


class _Numbering:
    def __init__(self) -> None:
        self.items: list[Any] = []
        self._numbers: dict[int, int] = {}

    def __call__(self, item: Any) -> int | None:
        if item is not None and self._numbers.setdefault(id(item), len(self.items)) == len(self.items):
            self.items.append(item)
        return self._numbers.get(id(item))
