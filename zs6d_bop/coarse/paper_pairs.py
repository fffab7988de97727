"""ZS6D's choice of correspondences: mutual nearest neighbours, thinned by k-means to a few that are spread out."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..networks.parallel import by_pieces

MOST_ROUNDS = 200
ROUNDS_PER_CHECK = {"cpu": 1, "cuda": 8}  # a check waits for the GPU, and rounds after convergence change nothing


def mutual_neighbours(first: Tensor, second: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Rows of two sets of unit vectors that are each other's nearest."""
    similarity = by_pieces(lambda some: some @ second.T, first[None])[0]
    nearest = torch.cat([similarity.argmax(1), similarity.argmax(0)]).cpu().numpy()
    there, back = np.split(nearest, [len(first)])
    here = np.flatnonzero(back[there] == np.arange(len(there)))
    return here, there[here]


def cluster_leaders(descriptors: Tensor, saliency: np.ndarray, count: int) -> np.ndarray:
    """The most salient row of each of at most `count` clusters by cosine k-means, the most salient first."""
    ranked = np.argsort(-saliency, kind="stable")
    if len(ranked) <= count:
        return ranked
    unit = functional.normalize(descriptors, dim=1)
    centres = unit[np.random.default_rng(0).permutation(len(unit))[:count]]
    members = torch.full((len(unit),), -1, device=unit.device)
    for done in range(1, MOST_ROUNDS + 1):
        before, members = members, (unit @ centres.T).argmax(1)
        if done % ROUNDS_PER_CHECK[unit.device.type] == 0 and members.equal(before):
            break
        centres = functional.normalize(functional.one_hot(members, count).T.to(unit) @ unit, dim=1)
    return ranked[np.sort(np.unique(members.cpu().numpy()[ranked], return_index=True)[1])]
