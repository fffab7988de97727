"""Which of a bag's topics hold the colour, its calibration, and depth that is registered to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from zs6d_bop.errors import InputError

from .messages import calibration_in

type Kind = Literal["colour", "depth", "camera_info"]

SAME_CAMERA = 0.01  # of the picture's size, by which the intrinsics of registered depth may differ from the colour's


@dataclass(frozen=True, eq=False)
class Topic:
    name: str
    kind: Kind
    count: int
    first: Any  # message

    @property
    def frame_id(self) -> str:
        return self.first.header.frame_id.lstrip("/")

    @property
    def namespace(self) -> str:
        """ROS puts a camera's images and its camera_info side by side."""
        return re.sub(r"/compressed(Depth)?$", "", self.name).rpartition("/")[0]

    @property
    def rectified(self) -> bool:
        return "rect" in re.split(r"[/_]", self.name)


@dataclass(frozen=True)
class Choice:
    colour: Topic
    info: Topic | None
    depth: Topic | None
    unregistered: list[Topic]  # depth that is left aside


def choose(topics: Sequence[Topic], names: Sequence[str], needs_info: bool, wants_depth: bool) -> Choice:
    """`names` settle what is ambiguous, and need not name the rest."""
    by_name = {topic.name.strip("/"): topic for topic in topics}
    for name in names:
        if name.strip("/") not in by_name:
            raise InputError(f"it has no images or camera_info on {name}, only on {_listed(topics) or 'no topic'}")
    named = list(dict.fromkeys(by_name[name.strip("/")] for name in names))

    colour = _only(_of_kind(named, "colour") or _of_kind(topics, "colour"), "colour")
    if colour is None:
        raise InputError(f"it has no colour images{f', only {_listed(topics)}' if topics else ''}")
    infos = _of_kind(named, "camera_info") or _infos_of(colour, topics)
    if needs_info and not infos:
        others = _listed(_of_kind(topics, "camera_info"))
        remedy = f"give --camera, or choose among {others} with --topic" if others else "give --camera"
        raise InputError(f"it has no camera_info for {colour.name}; {remedy}")
    info = _only(infos, "camera_info") if needs_info else None
    if not wants_depth:
        return Choice(colour, info, None, [])

    depths = _of_kind(named, "depth")
    for depth in depths:
        if _same_intrinsics(depth, colour, topics) is False:
            raise InputError(
                f"by its camera_info, {depth.name} is not registered to {colour.name}; record the aligned depth"
            )
    depths = depths or [depth for depth in _of_kind(topics, "depth") if _registered(depth, colour, topics)]
    return Choice(colour, info, _only(depths, "depth"), [] if depths else _of_kind(topics, "depth"))


def _of_kind(topics: Sequence[Topic], kind: Kind) -> list[Topic]:
    return [topic for topic in topics if topic.kind == kind]


def _listed(topics: Sequence[Topic]) -> str:
    return ", ".join(sorted(topic.name for topic in topics))


def _only(topics: Sequence[Topic], kind: Kind) -> Topic | None:
    if len(topics) > 1:
        raise InputError(f"several topics could be the {kind}: {_listed(topics)}; choose one with --topic")
    return topics[0] if topics else None


def _beside(image: Topic, topics: Sequence[Topic]) -> list[Topic]:
    return [info for info in _of_kind(topics, "camera_info") if info.namespace == image.namespace]


def _infos_of(colour: Topic, topics: Sequence[Topic]) -> list[Topic]:
    """Those beside it, or else in its frame, or else those that no other images lie beside."""
    infos = _of_kind(topics, "camera_info")
    in_frame = [info for info in infos if colour.frame_id and info.frame_id == colour.frame_id]
    if beside := _beside(colour, topics):
        return [info for info in beside if info in in_frame] or beside
    taken = {topic.namespace for topic in topics if topic.kind != "camera_info"}
    return in_frame or [info for info in infos if info.namespace not in taken]


def _registered(depth: Topic, colour: Topic, topics: Sequence[Topic]) -> bool:
    same_intrinsics = _same_intrinsics(depth, colour, topics)
    if same_intrinsics is False:
        return False
    if depth.frame_id == colour.frame_id:
        return True
    # Two cameras of one make have the same intrinsics too.
    if any(other.frame_id == depth.frame_id for other in _of_kind(topics, "colour")):
        return False
    return bool(same_intrinsics or re.search(r"aligned|registered|depth_to_", depth.name))


def _same_intrinsics(depth: Topic, colour: Topic, topics: Sequence[Topic]) -> bool | None:
    """At any resolution. None unless each has a camera_info of its own."""
    if depth.namespace == colour.namespace:
        return None
    shares = []
    for image in (depth, colour):
        infos = _beside(image, topics)
        try:
            calibration = calibration_in(infos[0].first, rectified=False) if len(infos) == 1 else None
        except InputError:
            return None
        if calibration is None or calibration.size is None:
            return None
        shares.append(calibration.K[:2] / np.array(calibration.size)[:, None])
    return bool(abs(shares[0] - shares[1]).max() < SAME_CAMERA)
