"""Time as it would have passed without a cache and without onboarding."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self._offset = 0.0
        self._stages: dict[str, float] = defaultdict(float)

    def now(self) -> float:
        return time.perf_counter() + self._offset

    def set(self, now: float) -> None:
        self._offset = now - time.perf_counter()

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = self.now()
        try:
            yield
        finally:
            self.set(start)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Books the time spent inside under `name`. Stages do not nest."""
        start = self.now()
        yield
        self._stages[name] += self.now() - start

    def take_stages(self) -> dict[str, float]:
        """Seconds per stage since the last call."""
        stages, self._stages = dict(self._stages), defaultdict(float)
        return stages
