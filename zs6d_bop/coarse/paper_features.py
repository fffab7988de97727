"""What ZS6D reads from a vision transformer: a global descriptor, patch descriptors and saliency."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..errors import InputError
from ..networks.backbone import VitBackbone
from ..networks.batches import batch_map
from ..networks.vit import Facets
from ..protocols import Backbone
from ..records import Arrays, Views

POOLINGS = ("sketch", "mean", "cls", "flat")
SALIENCY_HEADS = (0, 2, 4, 5)


def overlapping(backbone: Backbone) -> VitBackbone:
    """The backbone with the paper's stride of half a patch, unless it names its own."""
    if not isinstance(backbone, VitBackbone):
        raise InputError("the paper's matcher reads a ViT's inner layers, so its backbone must be a VitBackbone")
    # The matcher picks its own layers and facet, so the backbone's are pinned and never change a cache key.
    return replace(backbone, stride=backbone.stride or backbone.patch_size // 2, layer=9, facet="token")


@torch.inference_mode()
def activations(images: np.ndarray, backbone: VitBackbone, last_layer: int) -> list[Facets]:
    """The blocks up to `last_layer`, on (N, S, S, 3) uint8."""
    return list(islice(backbone.network.run(backbone.embed(images).flatten(1, 2)), last_layer + 1))


@dataclass(frozen=True)
class GlobalDescriber:
    """One unit vector for a whole picture."""

    layer: int
    facet: str
    pooling: str

    @torch.inference_mode()
    def describe(self, batches: Iterable[Views], backbone: Backbone) -> Arrays:
        vit, descriptors = overlapping(backbone), []
        for views in batches:
            step = max(vit.tokens_per_batch(self.layer + 1) // (views.cameras.size // vit.step) ** 2, 1)
            pictures = np.split(views.rgb, range(step, len(views.rgb), step))
            descriptors += batch_map(lambda some: self.pool(activations(some, vit, self.layer)), pictures, vit.target)
        return {"descriptors": np.concatenate(descriptors)}

    def pool(self, blocks: list[Facets]) -> np.ndarray:
        """(N, C) float16, or (N, tokens x C) when flat.

        The paper's descriptor has C numbers, and its code joins all tokens. A sketch is both: summed with fixed random
        signs, the tokens keep the joined vectors' dot products on average, and with them where each feature lies.
        """
        tokens = getattr(blocks[self.layer], self.facet).float()
        match self.pooling:
            case "sketch":
                pooled = (tokens * _signs(tokens.shape[1:], tokens.device)).sum(1)
            case "mean":
                pooled = tokens.mean(1)
            case "cls":
                pooled = tokens[:, 0]
            case _:
                pooled = tokens.flatten(1)
        return functional.normalize(pooled, dim=1).half().cpu().numpy()


@lru_cache(1)
def _signs(shape: torch.Size, device: torch.device) -> Tensor:
    # Stored templates depend on these, and numpy promises never to change this generator's stream.
    return torch.from_numpy(np.random.RandomState(0).choice([-1, 1], tuple(shape))).to(device, torch.float32)


@torch.inference_mode()
def local_features(blocks: list[Facets], layer: int, facet: str, backbone: VitBackbone) -> Arrays:
    """Of the first picture, for the store. `blocks` must reach the last, whose CLS attention is the saliency."""
    network = backbone.network
    features = getattr(blocks[layer], facet)[0, network.prefix_length :].float()
    query, key = (part[0].float().unflatten(1, (network.heads, -1)) for part in (blocks[-1].query, blocks[-1].key))
    attention = (torch.einsum("hc,thc->ht", query[0], key) * key.shape[-1] ** -0.5).softmax(1)
    saliency = attention[[head for head in SALIENCY_HEADS if head < network.heads], network.prefix_length :].mean(0)
    saliency -= saliency.min()
    # A byte a channel halves what each retrieved template takes on disk.
    low, high = features.aminmax(dim=0)
    step = (high - low).clamp(min=1e-6) / 255
    tensors = {
        "levels": ((features - low) / step).round().to(torch.uint8),
        "low": low,
        "step": step,
        "saliency": saliency / saliency.max().clamp(min=1e-12),
    }
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def patch_descriptors(stored: Arrays, bin_levels: int, device: torch.device) -> Tensor:
    """(patches, bins x C) unit vectors from what `local_features` made of a square picture."""
    levels, low, step = (torch.from_numpy(stored[name]).to(device) for name in ("levels", "low", "step"))
    side = round(len(levels) ** 0.5)
    return functional.normalize(log_bin((levels * step + low).view(side, side, -1), bin_levels).flatten(0, 1), dim=1)


def log_bin(features: Tensor, levels: int) -> Tensor:
    """(rows, columns, C) to (rows, columns, (1 + 8 levels) C): each patch joined with rings of ever coarser context.

    Ring k holds the eight means over 3^k x 3^k patches that lie 3^k away. Beyond the border, the nearest one stands in.
    """
    rows, columns = (torch.arange(length, device=features.device) for length in features.shape[:2])
    bins = [features]
    for reach in (3**level for level in range(levels)):
        means = functional.avg_pool2d(features.permute(2, 0, 1)[None], reach, 1, reach // 2, count_include_pad=False)
        means = means[0].permute(1, 2, 0)
        bins += [
            means[(rows + down).clamp(0, len(rows) - 1)[:, None], (columns + right).clamp(0, len(columns) - 1)]
            for down in (-reach, 0, reach)
            for right in (-reach, 0, reach)
            if down or right
        ]
    return torch.cat(bins, 2)
