"""Writing each frame's line and overlay, on a thread of its own, while the tracker goes on to the next."""

import json
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from zs6d_bop.geometry.lens import PinholeView
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.poses import pose_entry
from zs6d_bop.records import ObjectId, Pose
from zs6d_bop.render.overlay import draw_poses, label

from .frames import Frame
from .movie import Movie
from .output import OVERLAY, TRACK

MOST_WAITING = 4  # frames


class Recorder:
    """Ctrl-C reaches only the main thread, so a frame that was handed over is in both files, and whole."""

    def __init__(self, folder: Path, view: PinholeView, rate: float, mesh_of: Callable[[ObjectId], Mesh]) -> None:
        self._folder, self._view, self._mesh_of = folder, view, mesh_of
        self._waiting: deque[Future[None]] = deque()
        self._failed = False
        with ExitStack() as stack:
            self._lines = stack.enter_context((folder / TRACK).open("xb", buffering=0))
            self._movie = Movie(folder / OVERLAY, view.size, rate)
            stack.callback(self._close_movie)
            self._thread = stack.enter_context(ThreadPoolExecutor(1))
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()
        self._wait(0)

    def add(self, frame: Frame, poses: Sequence[Pose]) -> None:
        self._waiting.append(self._thread.submit(self._write, frame, poses))
        self._wait(MOST_WAITING)

    def _wait(self, left: int) -> None:
        while len(self._waiting) > left:
            self._waiting.popleft().result()

    def _write(self, frame: Frame, poses: Sequence[Pose]) -> None:
        if self._failed:
            return
        self._failed = True  # until it is done, so that no frame follows a gap
        with blamed_on(f"cannot write {self._folder / TRACK}"):
            self._write_line({"frame": frame.number, "time": frame.time, "poses": [*map(pose_entry, poses)]})
        view, shot = self._view, frame.shot
        depth = view.depth(shot.depth) if poses and shot.depth is not None else None
        labels = [label(pose) for pose in poses]
        picture = draw_poses(view.picture(shot.rgb), view.K, poses, self._mesh_of, None, labels, axes=True, depth=depth)
        with blamed_on(f"cannot write {self._folder / OVERLAY}"):
            self._movie.add(picture, frame.time)
        self._failed = False

    def _write_line(self, entry: dict[str, object]) -> None:
        line, start = json.dumps(entry).encode() + b"\n", self._lines.tell()
        try:
            while line:
                line = line[self._lines.write(line) :]
        except OSError:  # a full disk must not leave half a line
            self._lines.truncate(start)
            raise

    def _close_movie(self) -> None:
        with blamed_on(f"cannot write {self._folder / OVERLAY}"):
            self._movie.close()
