"""An object's stored patches, ready on the device."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..objects.clusters import group_sums
from ..objects.patches import whiten

WORDS_PER_PATCH = 3


@dataclass(frozen=True, eq=False)
class Templates:
    lengths: Tensor  # (views,) their numbers of patches
    starts: Tensor  # (views + 1,) rows of `descriptors`, `points` and `cells`
    descriptors: Tensor  # (patches, D) int8
    origin: Tensor  # (3,) float64 in the mesh's frame
    points: Tensor  # (patches, 3) from there
    cells: Tensor  # (patches, 2) row and column in their view
    mean: Tensor  # (C,)
    basis: Tensor  # (C, D)
    words: Tensor  # (words, D)
    similarities: Tensor  # (words, views) each word's best similarity in each view

    def whiten(self, features: Tensor) -> Tensor:
        """A query's (n, C) features. Their own mean is removed, and with it what tells any photo from a render."""
        return whiten(features, features.mean(0), self.basis)

    def shortlist(self, whitened: Tensor, count: int, among: int | None) -> Tensor:
        """The `count` views, `among` the first so many, that best match the words of a query's patches."""
        words = (whitened @ self.words.T).topk(min(WORDS_PER_PATCH, len(self.words)), dim=1)
        votes = group_sums(words.values.flatten(), words.indices.flatten(), len(self.words))
        rough = (votes @ self.similarities)[:among]
        return rough.topk(min(count, len(rough))).indices

    def patches(self, views: Tensor, width: int) -> Tensor:
        """(views, width) rows of the views' patches. A view with fewer repeats its last."""
        return torch.minimum(
            self.starts[views, None] + torch.arange(width, device=views.device), self.starts[views + 1, None] - 1
        )
