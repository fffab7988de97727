"""The tracker's accuracy, steadiness, recovery and speed, through `Estimator.tracker` and with no start pose."""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from bop_eval.studies.formats import markdown
from bop_eval.studies.tables import Printed
from scipy.spatial.transform import Rotation

from zs6d_bop import Estimator
from zs6d_bop.cache import Cache
from zs6d_bop.geometry.camera import project
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.records import ObjectId, Pose

from ..timing.workbench import Timing, Workbench, seconds_of
from . import tracking_videos as videos
from .tracking_drawn import WIDE_K, side_by_side
from .tracking_videos import Truth, Video

MOST_MM, MOST_DEGREES = 50, 5
GAP, GAP_AT = 8, 40  # frames without the object, and where they are cut in

type Row = dict[str, str]


@dataclass(frozen=True, eq=False)
class Track:
    video: Video
    estimator: Estimator
    poses: list[dict[ObjectId, Pose]]  # in each frame
    seconds: np.ndarray  # of each call
    searches: int

    @classmethod
    def of(cls, video: Video) -> Track:
        estimator = Estimator(video.meshes)
        tracker, poses, seconds = estimator.tracker(video.K, count=1), [], []
        for frame, depth in zip_longest(video.frames, video.depths or ()):
            start = time.perf_counter()
            found = tracker(frame, depth)
            seconds.append(time.perf_counter() - start)
            poses.append({pose.object: pose for pose in found})
        return cls(video, estimator, poses, np.array(seconds), tracker.searches)

    def errors(self, name: ObjectId) -> np.ndarray:
        """(frames, 2) mm at the mesh's centre and degrees, up to its symmetries. Infinite where there is no pose."""
        centre, symmetries = self.video.meshes[name].centre, self.estimator.symmetries(name).transforms(360)
        errors = np.full((len(self.video.truth[name]), 2), np.inf)
        for error, poses, (R, t) in zip(errors, self.poses, self.video.truth[name]):
            if pose := poses.get(name):
                error[0] = np.linalg.norm((pose.R - R) @ centre + pose.t - t)
                error[1] = _degrees(pose.R.T @ R @ symmetries[:, :3, :3]).min()
        return errors

    def wrong(self, name: ObjectId) -> np.ndarray:
        return (self.errors(name) > (MOST_MM, MOST_DEGREES)).any(1)

    def row(self, called: str) -> Row:
        row = {"video": called, "frames": str(len(self.poses)), "with a pose": str(sum(map(bool, self.poses)))}
        for name in self.video.truth:
            row["outside 5 cm and 5°"] = str(self.wrong(name).sum())
            row["median error"] = "{:.1f} mm, {:.1f}°".format(*np.median(self.errors(name), 0))
        return row | {"searches": str(self.searches), "median ms": f"{1000 * np.median(self.seconds[1:]):.2f}"}


def desk(folder: Path) -> Iterator[Row]:
    video = videos.desk(folder)
    for step in (1, 3, 6):
        for depth in (False, True):
            yield Track.of(video.every(step, depth)).row(f"cube, every {step}, {'RGB-D' if depth else 'RGB'}")


def held(folder: Path) -> Iterator[Row]:
    for name in ("cube_hand", "teabox_stereo"):
        yield Track.of(videos.filmed(folder / name)).row(name)
    track = Track.of(videos.dragon(folder).every(1, depth=False))
    world, first = track.video.truth["dragon"], track.poses[0]["dragon"]
    R, t = world[0][0].T @ first.R, (first.t - world[0][1]) @ world[0][0]
    truth: list[Truth] = [(turn @ R, turn @ t + shift) for turn, shift in world]
    yield replace(track, video=replace(track.video, truth={"dragon": truth})).row("dragon, against its first pose")


def drawn(folder: Path) -> Iterator[Row]:
    for video in videos.drawn():
        yield Track.of(video).row(str(*video.meshes))


def jitter(folder: Path) -> Iterator[Row]:
    video = videos.still(folder)
    for depth in (False, True):
        track = Track.of(video.every(1, depth))
        for name, truth in video.truth.items():
            seen = [(poses[name], R, t) for poses, (R, t) in zip(track.poses, truth) if name in poses]
            errors = [(pose.R @ R.T, pose.t - t) for pose, R, t in seen]
            changes = [(np.linalg.norm(b[1] - a[1]), _degrees(b[0] @ a[0].T)) for a, b in pairwise(errors)]
            change = "{:.2f} mm, {:.2f}°".format(*np.mean(changes, 0)) if changes else ""
            row = {"object": str(name), "input": "RGB-D" if depth else "RGB", "with a pose": str(len(seen))}
            yield row | {"outside 5 cm and 5°": str(track.wrong(name).sum()), "jitter": change}


def cuts(folder: Path) -> Iterator[Row]:
    """The desk goes on meanwhile, so the object comes back elsewhere."""
    other = videos.filmed(folder / "teabox_stereo").frames[:GAP]
    for video in (videos.desk(folder), videos.dragon(folder)):
        (name,), video = video.meshes, video.every(1, depth=False)
        whole = Track.of(video)
        video = replace(video, truth={name: [(poses[name].R, poses[name].t) for poses in whole.poses]})
        gap = range(GAP_AT, GAP_AT + GAP)
        for called, frames in (("another scene", other), ("painted out", [_painted_out(video, i) for i in gap])):
            track = Track.of(replace(video, frames=[*video.frames[: gap.start], *frames, *video.frames[gap.stop :]]))
            yield {
                "object": str(name),
                "frames cut in": called,
                "poses on them": str(sum(bool(track.poses[i]) for i in gap)),
                "frames until right again": str(np.argmin([*track.wrong(name)[gap.stop :], False])),
                "ids": str(len({poses[name].id for poses in track.poses if poses})),
                "searches": str(track.searches),
            }


def instances(folder: Path) -> Iterator[Row]:
    """Drawn cubes that turn slowly side by side. They start from their true poses, since only time counts."""
    meshes = videos.desk(folder).meshes
    for count in (1, 2, 5, 10):
        frames, starts = side_by_side(meshes["cube"], count)
        start = [Pose("cube", R, t, 1.0) for R, t in starts]
        tracker = Estimator(meshes).tracker(WIDE_K, count=count, start=start)
        seconds = np.median([seconds_of(tracker, frame) for frame in frames[:-1]])
        held = str(len(tracker(frames[-1])))
        yield {"instances": str(count), "held": held, "median ms": f"{1000 * seconds:.2f}"}


def onboarding(folder: Path) -> Iterator[Row]:
    for name, mesh in (videos.desk(folder).meshes | videos.dragon(folder).meshes).items():
        with TemporaryDirectory() as empty:
            estimator = Estimator({name: mesh})
            estimator.runner.cache = Cache(Path(empty))
            estimator.runner.method.prepare()
            with estimator.runner.active():
                samples = seconds_of(ObjectModel.sampled, estimator.runner.catalogue[name])
            rest = seconds_of(estimator.onboard)
        yield {"object": str(name), "seconds for following": f"{samples:.1f}", "in all": f"{samples + rest:.1f}"}


def _painted_out(video: Video, frame: int) -> np.ndarray:
    ((name, mesh),) = video.meshes.items()
    R, t = video.truth[name][frame]
    mask = np.zeros(video.frames[frame].shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(project(mesh.extremes @ R.T + t, video.K).astype(np.int32)), (1,))
    return cv2.inpaint(video.frames[frame], cv2.dilate(mask, np.ones((15, 15), np.uint8)), 3, cv2.INPAINT_TELEA)


def _degrees(rotations: np.ndarray) -> np.ndarray:
    return np.degrees(Rotation.from_matrix(rotations).magnitude())


PARTS: dict[str, Callable[[Path], Iterator[Row]]] = {
    part.__name__: part for part in (desk, held, drawn, jitter, cuts, instances, onboarding)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trials.tracking", description=__doc__)
    parser.add_argument("folder", type=Path, help="with desk, cube_hand, teabox_stereo and ycbv_still")
    parser.add_argument("parts", nargs="*", choices=PARTS, help="default: all")
    arguments = parser.parse_args()
    bench = Workbench(Path(), [])
    for name in arguments.parts or PARTS:
        rows = list(PARTS[name](arguments.folder))
        unit = bench.table([Timing(name, 0)])[0]["ms an F"]
        print(f"{name}; F is {unit} ms\n\n{markdown(Printed(name, rows))}", flush=True)


if __name__ == "__main__":
    main()
