"""Running a request, frame by frame."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from zs6d_bop.depth_checks import DepthCheck
from zs6d_bop.errors import InputError
from zs6d_bop.geometry.lens import PinholeView
from zs6d_bop.records import ObjectId, Pose
from zs6d_bop.threads import read_ahead

from ..predict.objects import onboard
from ..progress import progress
from .frames import Frame, SteadyClock
from .output import OVERLAY, TRACK, Output
from .recorder import Recorder
from .request import Request


@dataclass
class Tally:
    frames: int = 0
    dropped: int = 0  # numbers that have no line
    with_depth: int = 0
    held: Counter[ObjectId] = field(default_factory=Counter)  # frames with a pose of each object
    first_pose: tuple[int, float] | None = None  # the frames that were done by then, and the clock

    def add(self, frame: Frame, poses: Sequence[Pose]) -> None:
        self.frames += 1
        self.dropped = frame.number + 1 - self.frames
        self.with_depth += frame.shot.depth is not None
        self.held.update({pose.object for pose in poses})
        if poses and self.first_pose is None:
            self.first_pose = self.frames, time.perf_counter()

    def lines(self, names: Sequence[ObjectId]) -> Iterator[str]:
        for name in names:
            advice = "" if self.held[name] else "; if it is there, say so with --count, or give --start"
            yield f"{name}: a pose in {self.held[name]} of {self.frames} frames{advice}"
        if 0 < self.with_depth < self.frames:
            yield f"{self.frames - self.with_depth} frames had no depth"
        if self.dropped:
            yield f"{self.dropped} more frames came too late, or could not be read"
        if self.first_pose and self.frames > self.first_pose[0]:
            rate = (self.frames - self.first_pose[0]) / (time.perf_counter() - self.first_pose[1])
            yield f"{rate:.1f} frames a second after the first pose"


def track(request: Request, folder: Path, overwrite: bool) -> None:
    """A fault that spared other frames is raised once those are done."""
    source = request.source
    with closing(source.frames()) as frames:
        first = next(frames, None)  # before the networks load, so that a refusal is quick
        if first is None:
            raise InputError(source.fault or f"{source.name}: it holds no frame")
        request.objects.check_scale(first.shot)
        DepthCheck(request.objects.meshes, first.shot).before(request.objects.true_size)
        output = Output(folder, request.settings)
        with output.locked(request.inputs):
            output.take_over(overwrite)
            for note in source.notes:
                print(note)
            if source.live:  # its first frame will be old by the time that the objects are onboarded
                _follow(request, _from_zero(frames), output)
            else:
                with closing(read_ahead(frames)) as later:  # type: ignore[type-var]
                    _follow(request, chain([first], later), output)
    if source.fault:
        raise InputError(source.fault)


def _from_zero(frames: Iterator[Frame]) -> Iterator[Frame]:
    start = None
    for frame in frames:
        start = frame.number if start is None else start
        yield replace(frame, number=frame.number - start)


def _follow(request: Request, frames: Iterator[Frame], output: Output) -> None:
    from zs6d_bop.estimator import OVERLAY_SIDE

    source, objects = request.source, request.objects
    estimator = objects.estimator()
    symmetries = {name: onboard(estimator, name) for name in objects.meshes}
    with estimator.runner.active():
        meshes = {name: model.low_poly for name, model in estimator.runner.catalogue.items()}
    assert source.calibration is not None
    tracker = estimator.tracker(
        source.calibration, count=objects.counts, start=request.start or None, off_centre=True, live=source.live
    )
    recorder, tally, clock = None, Tally(), SteadyClock(source.rate)
    print("Refining the start poses" if request.start else "Looking for the objects", flush=True)
    try:
        with tracker, ExitStack() as stack:
            for frame in frames:
                poses = tracker(frame.shot, time=clock(frame.time))
                if recorder is None:  # only now, so that a refusal leaves the earlier results
                    height, width = frame.shot.rgb.shape[:2]
                    view = PinholeView.of(source.calibration, width, height, OVERLAY_SIDE)
                    stack.enter_context(output.growing(symmetries))
                    recorder = stack.enter_context(Recorder(output.path, view, source.rate, meshes.__getitem__))
                    update = stack.enter_context(progress("tracking", source.length, rate_of="frames"))
                tally.add(frame, poses)
                recorder.add(frame, poses)
                update(tally.frames)
    finally:
        if tally.frames:
            print(*tally.lines(list(meshes)), f"Wrote {output.path / TRACK} and {OVERLAY}", sep="\n", flush=True)
