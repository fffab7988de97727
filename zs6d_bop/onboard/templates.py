"""An object's stored patches, ready on the device."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..records import ObjectId
from .catalogue import Catalogue
from .patches import PatchDescriber, whiten


@dataclass(frozen=True, eq=False)
class Templates:
    rows: Tensor  # (views, most patches) into the next three; a view with fewer patches repeats its last
    descriptors: Tensor  # (patches, D) int8
    points: Tensor  # (patches, 3)
    cells: Tensor  # (patches, 2) row and column in their view
    mean: Tensor  # (C,)
    basis: Tensor  # (C, D)
    words: Tensor  # (words, D)
    answers: Tensor  # (words, views) each word's best similarity in each view

    @staticmethod
    def of(name: ObjectId, describer: PatchDescriber, catalogue: Catalogue) -> "Templates":
        def load() -> Templates:
            arrays = catalogue.templates(name, describer)
            starts = arrays.pop("starts")
            arrays["rows"] = np.minimum(starts[:-1, None] + np.arange(np.diff(starts).max()), starts[1:, None] - 1)
            tensors = {key: torch.from_numpy(array).to(catalogue.backbone.target) for key, array in arrays.items()}
            return Templates(**{key: t.float() if t.is_floating_point() else t for key, t in tensors.items()})

        return catalogue.kept(("templates", name, describer), load)

    def whiten(self, features: Tensor) -> Tensor:
        """A query's (n, C) features. Their own mean is removed, and with it what tells any photo from a render."""
        return whiten(features, features.mean(0), self.basis)

    def similarities(self, whitened: Tensor, views: Tensor) -> Tensor:
        """(views, n, most patches) cosines between a query's n patches and the views'."""
        return whitened @ functional.normalize(self.descriptors[self.rows[views]].float(), dim=-1).mT
