"""What onboarding costs, read off the cache entries that are fetched while the stopwatch stands still."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from zs6d_bop.records import Arrays
from zs6d_bop.stopwatch import Stopwatch
from zs6d_bop.store import Store

Costs = dict[str, tuple[float, int]]  # by cache entry: the seconds that it took when it was made, and its bytes


class _Stopwatch(Stopwatch):
    pauses = 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pauses += 1
        try:
            with super().paused():
                yield
        finally:
            self.pauses -= 1


class MeteredStore(Store):
    def __init__(self) -> None:
        super().__init__()
        self.stopwatch: _Stopwatch = _Stopwatch()
        self.onboarding: Costs = {}

    def fetch(self, kind: str, key: str, compute: Callable[[], Arrays], compress: bool = False) -> Arrays:
        start = self.stopwatch.now()
        entry = super().fetch(kind, key, compute, compress)
        if self.stopwatch.pauses:
            path = self.path(kind, key)
            size = path.stat().st_size if path.is_file() else 0
            self.onboarding[f"{kind}/{key}"] = (self.stopwatch.now() - start, size)
        return entry


def total(costs: Costs) -> dict[str, float]:
    return {"seconds": sum(cost[0] for cost in costs.values()), "bytes": sum(cost[1] for cost in costs.values())}
