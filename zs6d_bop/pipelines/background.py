"""A search that runs while a live camera's frames go on, and the frames that what it finds must catch up through."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from ..records import Pose
from ..track.frame import Frame

MOST_FRAMES = 32  # that are kept; beyond that, every other one is dropped


class BackgroundSearch:
    def __init__(self, search: Callable[[Frame], list[Pose]], frame: Frame) -> None:
        self.frames = [frame.kept()]  # the searched one first
        self._passed, self._every = 0, 1
        thread = ThreadPoolExecutor(1, "zs6d-search")
        self.poses: Future[list[Pose]] = thread.submit(search, self.frames[0])
        thread.shutdown(wait=False)

    def passes(self, frame: Frame) -> None:
        self._passed += 1
        if self._passed % self._every == 0:
            self.frames.append(frame.kept())
        if len(self.frames) > MOST_FRAMES:
            self.frames, self._every = self.frames[::2], 2 * self._every
