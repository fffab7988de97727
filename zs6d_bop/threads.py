"""Running work that releases the GIL on every core."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config

In = TypeVar("In")
Out = TypeVar("Out")


def thread_map(function: Callable[[In], Out], items: Iterable[In]) -> list[Out]:
    # numba's count honours CPU affinity and NUMBA_NUM_THREADS.
    with ThreadPoolExecutor(vars(config)["NUMBA_NUM_THREADS"]) as pool:
        return list(pool.map(function, items))
