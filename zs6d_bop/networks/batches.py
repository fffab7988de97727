"""Batches that fit a GPU's memory.

Their size can change how sums round, so it stays at its limit unless memory is short.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import torch

from ..errors import InputError
from .parallel import tensor_map

USABLE_SHARE = 0.5  # of the free memory: the allocator's blocks leave gaps, and other processes grow too


def fitting(most: int, bytes_each: int, device: torch.device) -> int:
    """`most`, halved until so many fit in what is free on a GPU."""
    if device.type == "cpu":
        return most
    held = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    usable = USABLE_SHARE * (torch.cuda.mem_get_info(device)[0] + held)
    while most > 1 and most * bytes_each > usable:
        most //= 2
    return most


def batch_map[Batch: Sequence | np.ndarray, Out](
    function: Callable[[Batch], Out], batches: Iterable[Batch], device: torch.device
) -> list[Out]:
    """`tensor_map`, but a batch that runs out of memory is halved, and gives a result for each part."""
    parts = tensor_map(lambda batch: list(_in_parts(function, batch)), batches, device)
    return [result for results in parts for result in results]


def _in_parts[Out](function: Callable[..., Out], batch: Sequence | np.ndarray) -> Iterator[Out]:
    # The halves run outside the handler, since the error's traceback holds the failed attempt's tensors.
    with suppress(torch.OutOfMemoryError):
        yield function(batch)
        return
    if len(batch) == 1:
        raise InputError("the GPU is out of memory; stop other programs on it, lower cluster.workers or use device=cpu")
    yield from _in_parts(function, batch[: len(batch) // 2])
    yield from _in_parts(function, batch[len(batch) // 2 :])
