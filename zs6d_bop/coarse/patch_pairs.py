"""Comparing queries' patches with templates' patches, many queries and objects at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

SOFTNESS = 0.05  # of the blend that places a match between template patches, in cosine
RIVALS = 5  # query patches whose liking for a template patch is held against it
NO_PATCH = -9.0  # the similarity of a query's padding


def view_similarities(whitened: Sequence[Tensor], descriptors: Tensor) -> Tensor:
    """(Q, views): the mean best cosine of each query's (n, D) patches in its (Q, views, patches, D) views."""
    units = functional.normalize(descriptors.float(), dim=-1)
    cosines = pad_sequence(list(whitened), batch_first=True) @ units.flatten(1, 2).mT
    best = cosines.unflatten(2, units.shape[1:3]).amax(3)
    return best.sum(1) / best.new_tensor([len(patches) for patches in whitened])[:, None]


def best_pairs(
    whitened: Sequence[Tensor], query_cells: Sequence[Tensor], descriptors: Tensor, cells: Tensor, points: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Between B queries and one view each. The last three are (B, patches, ...), padded by repeating the last patch.

    Returns each query patch's point (B, n, 3), the patches from best to worst (B, n), and how many can be trusted (B,).
    """
    patches, places = (pad_sequence(list(part), batch_first=True) for part in (whitened, query_cells))
    lengths = patches.new_tensor([len(some) for some in whitened])[:, None]
    padding = torch.arange(patches.shape[1], device=patches.device) >= lengths
    similarity = patches @ functional.normalize(descriptors.float(), dim=-1).mT  # (B, n, patches)
    similarity.masked_fill_(padding[..., None], NO_PATCH)
    # A template patch that many query patches like says little about any of them.
    rivals = similarity.topk(min(RIVALS, patches.shape[1]), dim=1).values.masked_fill(padding[:, :RIVALS, None], 0)
    similarity -= (rivals.sum(1) / lengths.clamp(max=RIVALS) / 2)[:, None]
    cells = cells.float()
    similarity[:, :, 1:] -= 2.0 * (cells[:, None, 1:] == cells[:, None, :-1]).all(3)  # the view's padding
    best, there = similarity.max(2)
    back = similarity.max(1).indices.gather(1, there)
    # In patches, between a round trip's start and its end.
    drift = (_picked(places, back) - places).norm(dim=-1).masked_fill(padding, torch.inf)

    # A patch is 14 pixels wide. Blending the best one's neighbours places the match within it.
    near = torch.cdist(_picked(cells, there), cells) < 1.5
    matched = (similarity / SOFTNESS).masked_fill(~near, -torch.inf).softmax(2) @ points
    return matched, (drift / 10 - best).argsort(dim=1, stable=True), (drift < 2.5).sum(1)


def _picked(cells: Tensor, indices: Tensor) -> Tensor:
    return cells.gather(1, indices[..., None].expand(-1, -1, 2))
