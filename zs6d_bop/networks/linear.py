"""Linear layers, which are most of a network's work, in the fastest form that the device has for each precision."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from .int8 import Int8Linear
from .runtime import activation_dtype, has_onednn

type Linear = Callable[[Tensor], Tensor]  # (..., inputs) to (..., outputs)


def linear_layer(weight: Tensor, bias: Tensor, device: torch.device, dtype: torch.dtype) -> Linear:
    """From (outputs, inputs) and (outputs,). It takes and gives the `activation_dtype`."""
    weight, bias = (part.to(device, activation_dtype(dtype)) for part in (weight, bias))
    if dtype == torch.int8:
        return Int8Linear(weight, bias)
    if dtype == torch.float32 and device.type == "cpu" and has_onednn():
        # torch's own choice is MKL, which leaves AVX-512 unused on AMD's CPUs.
        return partial(_packed, torch.ops.mkldnn._reorder_linear_weight(weight.contiguous()), bias)
    return partial(_plain, weight, bias)


def _packed(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")


def _plain(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    return functional.linear(x.contiguous(), weight, bias)  # on a strided input, torch copies the weights for every row
