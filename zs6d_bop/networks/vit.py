"""DINO and DINOv2 from their Hugging Face checkpoints, with any stride, an early exit, and each block's facets."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional

from .checkpoint import attention, checkpoint
from .linear import Linear, linear_layer
from .parallel import by_pieces
from .runtime import activation_dtype, choose_device, choose_dtype

type Affine = tuple[Tensor, Tensor]  # weight, bias

FACETS = ("query", "key", "value", "token")  # in the order that a block computes them

# A block's two norms and two MLP layers, as each kind of checkpoint names them.
_LAYER_NAMES = {
    "vit": ("layernorm_before", "layernorm_after", "intermediate.dense", "output.dense"),
    "dinov2": ("norm1", "norm2", "mlp.fc1", "mlp.fc2"),
    "dinov2_with_registers": ("norm1", "norm2", "mlp.fc1", "mlp.fc2"),
}


@dataclass(frozen=True)
class Block:
    attention_norm: Affine
    qkv: Linear
    attention_out: Linear
    mlp_norm: Affine
    mlp_in: Linear
    mlp_out: Linear


@dataclass(frozen=True)
class Facets:
    """One block's activations, each (N, tokens, C) with the heads joined. CLS and registers come first."""

    query: Tensor
    key: Tensor
    value: Tensor
    token: Tensor  # the block's output


class VisionTransformer:
    def __init__(self, config: dict, state: dict[str, Tensor], device: torch.device, dtype: torch.dtype) -> None:
        self.patch_size: int = config["patch_size"]
        self.heads: int = config["num_attention_heads"]
        self.width: int = config["hidden_size"]
        self._epsilon: float = config["layer_norm_eps"]
        self._dtype = activation_dtype(dtype)

        def affine(*names: str, scale: str = "") -> Affine:
            weight, bias = (torch.cat([state[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
            if scale in state:  # DINOv2's layer scale folds into the layer before it
                weight, bias = weight * state[scale][:, None], bias * state[scale]
            return weight.to(device, self._dtype), bias.to(device, self._dtype)

        def linear(*names: str, scale: str = "") -> Linear:
            return linear_layer(*affine(*names, scale=scale), device, dtype)

        norm1, norm2, mlp_in, mlp_out = _LAYER_NAMES[config["model_type"]]
        self._blocks = [
            Block(
                affine(layer + norm1),
                linear(*(f"{layer}attention.attention.{facet}" for facet in ("query", "key", "value"))),
                linear(layer + "attention.output.dense", scale=layer + "layer_scale1.lambda1"),
                affine(layer + norm2),
                linear(layer + mlp_in),
                linear(layer + mlp_out, scale=layer + "layer_scale2.lambda1"),
            )
            for layer in (f"encoder.layer.{i}." for i in range(config["num_hidden_layers"]))
        ]
        self._final_norm = affine("layernorm")
        weight, bias = affine("embeddings.patch_embeddings.projection")
        self._projection = linear_layer(weight.flatten(1), bias, device, self._dtype)
        positions = state["embeddings.position_embeddings"][0].float()
        registers = state.get("embeddings.register_tokens", positions[None, :0])[0]
        self._prefix = torch.cat([state["embeddings.cls_token"][0] + positions[:1], registers]).to(device, self._dtype)
        side = round((len(positions) - 1) ** 0.5)
        self._position_map = positions[1:].T.reshape(1, -1, side, side).to(device)
        self._antialias = len(registers) > 0  # as that model was trained
        self._positions: dict[tuple[int, int], Tensor] = {}

    @property
    def depth(self) -> int:
        return len(self._blocks)

    @property
    def prefix_length(self) -> int:
        """How many tokens come before the patches."""
        return len(self._prefix)

    def embed(self, pixels: Tensor, stride: int) -> Tensor:
        """(N, 3, H, W) normalised to (N, rows, columns, C) patch tokens with their positions."""
        patches = pixels.to(self._dtype).unfold(2, self.patch_size, stride).unfold(3, self.patch_size, stride)
        tokens = self._projection(patches.permute(0, 2, 3, 1, 4, 5).flatten(3))
        grid = (tokens.shape[1], tokens.shape[2])
        if grid not in self._positions:
            resized = functional.interpolate(self._position_map, grid, mode="bicubic", antialias=self._antialias)
            self._positions[grid] = resized.permute(0, 2, 3, 1).to(self._dtype)
        return tokens + self._positions[grid]

    def run(self, patches: Tensor) -> Iterator[Facets]:
        """Block by block over (N, tokens, C) from `embed`, so a caller stops at the last block that it needs."""
        facets = self._facets(patches, None)
        for _ in self._blocks:
            yield Facets(*islice(facets, len(FACETS)))

    def facet(self, patches: Tensor, layer: int, name: str, real: Tensor | None = None) -> Tensor:
        """One of `run`'s facets, with no work beyond it. `real` (N, tokens) is False for patches that only pad."""
        return next(islice(self._facets(patches, real), layer * len(FACETS) + FACETS.index(name), None))

    def _facets(self, patches: Tensor, real: Tensor | None) -> Iterator[Tensor]:
        tokens = torch.cat([self._prefix.expand(len(patches), -1, -1), patches], 1)
        real = None if real is None else functional.pad(real, (self.prefix_length, 0), value=True)
        for block in self._blocks:
            query, key, value = by_pieces(partial(self._qkv, block), tokens).chunk(3, -1)
            yield from (query, key, value)
            tokens = by_pieces(partial(self._update, block, key, value, real), query, tokens)
            yield tokens

    def _qkv(self, block: Block, tokens: Tensor) -> Tensor:
        return block.qkv(self._norm(tokens, block.attention_norm))

    def _update(
        self, block: Block, key: Tensor, value: Tensor, real: Tensor | None, query: Tensor, tokens: Tensor
    ) -> Tensor:
        tokens = block.attention_out(attention(query, key, value, self.heads, real)).add_(tokens)
        hidden = functional.gelu(block.mlp_in(self._norm(tokens, block.mlp_norm)))
        return block.mlp_out(hidden).add_(tokens)

    def final_norm(self, tokens: Tensor) -> Tensor:
        return self._norm(tokens, self._final_norm)

    def _norm(self, tokens: Tensor, affine: Affine) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *affine, self._epsilon)


@cache
def load_vit(weights: str, device: str, precision: str) -> VisionTransformer:
    with checkpoint(weights, "DINO or DINOv2") as (config, state):
        return VisionTransformer(config, state, choose_device(device), choose_dtype(precision, device))
