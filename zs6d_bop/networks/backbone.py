"""Patch features from a vision transformer."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from ..errors import InputError
from .batches import batch_map, fitting
from .runtime import activation_dtype, choose_device, choose_dtype, normalise, runtime_identity
from .vit import FACETS, VisionTransformer, load_vit

TOKENS_PER_BATCH = {"cpu": 768, "cuda": 65536}  # what fits the CPU's cache; what keeps a large GPU busy
LIVE_ACTIVATIONS = 20  # at a block's widest point, in multiples of its input
LENGTH_STEP = 16  # token counts are rounded up to a multiple of this, so that pictures can share a batch


@dataclass(frozen=True)
class VitBackbone:
    weights: str = "facebook/dinov2-with-registers-small"  # a Hugging Face model, or a local folder with one
    layer: int = 8  # the block that gives patch features, counted from 0
    facet: str = "token"  # query, key, value or token
    stride: int | None = None  # pixels; null is the patch size, or half of it for method=paper
    device: str = "auto"
    precision: str = "auto"

    @property
    def identity(self) -> object:
        return runtime_identity(self.weights, self.device, self.precision), self.layer, self.facet, self.stride

    @property
    def network(self) -> VisionTransformer:
        return load_vit(self.weights, self.device, self.precision)

    @property
    def patch_size(self) -> int:
        return self.network.patch_size

    @property
    def step(self) -> int:
        return self.stride or self.patch_size

    @property
    def target(self) -> torch.device:
        return choose_device(self.device)

    @property
    def dtype(self) -> torch.dtype:
        return activation_dtype(choose_dtype(self.precision, self.device))

    def tokens_per_batch(self, kept_blocks: int = 0) -> int:
        """`kept_blocks` is how many blocks' facets the caller holds on to."""
        values = (LIVE_ACTIVATIONS + len(FACETS) * kept_blocks) * self.network.width
        return fitting(TOKENS_PER_BATCH[self.target.type], values * self.dtype.itemsize, self.target)

    def at(self, layer: int, facet: str) -> VitBackbone:
        other = replace(self, layer=layer + self.network.depth if layer < 0 else layer, facet=facet)
        other.prepare()
        return other

    def prepare(self) -> None:
        if self.facet not in FACETS:
            raise InputError(f"backbone.facet must be one of {', '.join(FACETS)}, not {self.facet!r}")
        if not 0 <= self.layer < self.network.depth:
            raise InputError(f"backbone.layer must be from 0 to {self.network.depth - 1}, not {self.layer}")
        if self.stride is not None and not 2 <= self.stride <= self.patch_size:
            raise InputError(f"backbone.stride must be from 2 to the patch size {self.patch_size}, not {self.stride}")

    def embed(self, images: np.ndarray) -> torch.Tensor:
        """(N, H, W, 3) uint8 to the (N, rows, columns, C) tokens that `network.run` takes once flattened."""
        return self.network.embed(normalise(images, self.target), self.step)

    @torch.inference_mode()
    def patches(self, images: np.ndarray, wanted: np.ndarray | None = None) -> torch.Tensor:
        """(N, rows, columns, C) float32. Patches far from `wanted` skip the network, which halves a crop's cost."""
        rows, columns = ((side - self.patch_size) // self.step + 1 for side in images.shape[1:3])
        order, lengths = _nearest_first(np.ones((len(images), rows, columns), bool) if wanted is None else wanted)
        features = torch.zeros(len(images), rows * columns, self.network.width, device=self.target)

        def run(batch: np.ndarray) -> None:
            length = lengths[batch].max()
            pictures, places = (torch.from_numpy(i).to(self.target) for i in (batch[:, None], order[batch, :length]))
            tokens = self.embed(images[batch]).flatten(1, 2).take_along_dim(places[..., None], 1)
            real = np.arange(length) < lengths[batch, None]
            mask = None if real.all() else torch.from_numpy(real).to(self.target)
            chosen = self.network.facet(tokens, self.layer, self.facet, mask)[:, -length:]
            features[pictures, places] = (self.network.final_norm(chosen) if self.facet == "token" else chosen).float()

        batch_map(run, _batches(lengths, self.tokens_per_batch(), self.target), self.target)
        return features.unflatten(1, (rows, columns))


def _batches(lengths: np.ndarray, tokens: int, device: torch.device) -> list[np.ndarray]:
    """The pictures of each batch, the costliest first so that the threads end together."""
    # A GPU is faster on one padded batch, and a CPU on several exact ones.
    padded = lengths if device.type == "cpu" else np.full_like(lengths, lengths.max())
    batches = []
    for length in np.unique(padded):
        same = np.flatnonzero(padded == length)
        batches += np.array_split(same, min(-(-len(same) * length // tokens), len(same)))
    return sorted(batches, key=lambda batch: -padded[batch].sum())


def _nearest_first(wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per picture, all patch indices by distance from the wanted ones, and how many of them to run."""
    from scipy.ndimage import distance_transform_edt

    distance = np.stack([distance_transform_edt(~grid).ravel() for grid in wanted])
    lengths = -(-(distance <= 1).sum(1) // LENGTH_STEP) * LENGTH_STEP
    return distance.argsort(1, kind="stable"), lengths.clip(LENGTH_STEP, distance.shape[1])
