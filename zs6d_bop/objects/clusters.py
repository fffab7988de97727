"""Cosine k-means."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from ..networks.parallel import tensor_map

ROWS_PER_TASK = 2000


def cluster(unit_vectors: Tensor, count: int, dtype: torch.dtype, rounds: int = 4) -> tuple[Tensor, Tensor]:
    """At most `count` unit centres, started from the first rows, and each row's centre. Products run in `dtype`."""
    centres, pieces = unit_vectors[:count], unit_vectors.to(dtype).split(ROWS_PER_TASK)
    for _ in range(rounds):
        nearest = tensor_map(partial(_nearest, centres.to(dtype)), pieces, centres.device)
        members = torch.cat(nearest).unique(return_inverse=True)[1]
        centres = functional.normalize(group_means(unit_vectors, members), dim=1)
    return centres, members


def _nearest(centres: Tensor, rows: Tensor) -> Tensor:
    return (rows @ centres.T).max(1).indices


def group_means(rows: Tensor, members: Tensor) -> Tensor:
    sizes = members.bincount()
    return group_sums(rows, members, len(sizes)) / sizes[:, None]


def group_sums(rows: Tensor, members: Tensor, groups: int) -> Tensor:
    """(groups, ...) with the same rounding every time. On a GPU, `index_add_` adds in whichever order threads come."""
    if rows.is_cpu:
        return rows.new_zeros(groups, *rows.shape[1:]).index_add_(0, members, rows)
    return (torch.arange(groups, device=rows.device)[:, None] == members).to(rows.dtype) @ rows
