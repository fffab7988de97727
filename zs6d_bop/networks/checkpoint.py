"""A Hugging Face checkpoint as plain tensors, and the layers that need nothing more than their names."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..errors import InputError
from .linear import Linear, linear_layer
from .runtime import activation_dtype, weight_file, weights_folder

SCORES_PER_PIECE = 2**21
# Not cuDNN's, which torch prefers on recent GPUs: it compiles for each shape, and crops come in ever new ones.
GPU_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@contextmanager
def checkpoint(weights: str, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """Its config and tensors. A name that is missing from either, inside the block, is reported as the wrong `kind`."""
    folder = weights_folder(weights)
    file = weight_file(folder)
    assert file is not None
    try:
        state = load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
        yield json.loads((folder / "config.json").read_bytes()), state
    except (KeyError, json.JSONDecodeError, SafetensorError) as error:
        raise InputError(f"{folder} is not a whole {kind} checkpoint ({error!r}); fetch it again") from error


class Layers:
    """The tensors under one prefix. Feature maps are channels-last throughout."""

    def __init__(self, state: dict[str, Tensor], prefix: str, device: torch.device, dtype: torch.dtype) -> None:
        self.dtype = activation_dtype(dtype)
        own = {name.removeprefix(prefix): tensor for name, tensor in state.items() if name.startswith(prefix)}
        self._linear: dict[str, Linear] = {}
        for name in [name.removesuffix(".bias") for name in own if name.endswith(".bias")]:
            weight = own[f"{name}.weight"]
            if weight.ndim > 1 and weight.shape[2:].numel() == 1:
                self._linear[name] = linear_layer(
                    own.pop(f"{name}.weight").flatten(1), own[f"{name}.bias"], device, dtype
                )
        self._state = {name: tensor.to(device, self.dtype) for name, tensor in own.items()}

    def __getitem__(self, name: str) -> Tensor:
        return self._state[name]

    def linear(self, name: str, x: Tensor) -> Tensor:
        """Also a 1x1 convolution."""
        return self._linear[name](x)

    def norm(self, name: str, x: Tensor, epsilon: float) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], self[f"{name}.weight"], self[f"{name}.bias"], epsilon)


def attention(query: Tensor, key: Tensor, value: Tensor, heads: int, real: Tensor | None = None) -> Tensor:
    """On (N, tokens, C) with the heads joined. `real` (N, tokens) is False for keys that only pad."""
    query, key, value = (facet.unflatten(-1, (heads, -1)).transpose(1, 2) for facet in (query, key, value))
    if query.is_cpu and query.dtype == torch.bfloat16 and real is None:
        # The CPU's fused kernel makes little use of bfloat16. Plain products, in pieces that fit the cache, take half.
        key, value = key.contiguous().mT, value.contiguous()
        pieces = (query * query.shape[-1] ** -0.5).split(max(SCORES_PER_PIECE // key[..., 0, :].numel(), 64), 2)
        return torch.cat([((piece @ key).softmax(-1) @ value).transpose(1, 2) for piece in pieces], 1).flatten(2)
    mask = None if real is None else real[:, None, None]
    with nullcontext() if query.is_cpu else sdpa_kernel(GPU_ATTENTION):
        return functional.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)
