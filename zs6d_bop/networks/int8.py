"""A linear layer whose products are in 8 bits, which an x86 CPU makes twice as fast as those in float32.

Each token is scaled by its own range. A transformer has a few tokens with huge values, and one range for all would
leave the others only a few levels. It also needs no calibration, and a token's result does not depend on its batch.
"""

import numpy as np
import torch
from torch import Tensor

from ..compiled import compiled

TOP = 255  # a token's values become 0 to this
WEIGHT_TOP = 127


class Int8Linear:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        """From float32 (outputs, inputs) and (outputs,), with an even number of inputs."""
        # Without VNNI, a CPU adds each two neighbouring products in 16 bits, so their weights' sum has to fit as well.
        pairs = weight[:, 0::2] + weight[:, 1::2]
        largest = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1))
        self._scales = largest.clamp(min=1e-30) / WEIGHT_TOP
        levels = (weight / self._scales[:, None]).round_()
        self._sums, self._bias = (levels.sum(1) * self._scales).numpy(), bias.numpy()
        self._packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, x: Tensor) -> Tensor:
        levels, lows, steps = _quantised(x.contiguous().view(-1, x.shape[-1]).numpy())
        weights = self._packed, self._scales, self._zeros
        products = torch.ops.onednn.qlinear_pointwise(
            torch.from_numpy(levels), 1.0, 0, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        _restore(products.numpy(), lows, steps, self._sums, self._bias)
        return products.view(*x.shape[:-1], -1)


@compiled(fastmath=True)
def _quantised(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(n, C) as uint8 levels, with each token's (n,) lowest value and step."""
    levels = np.empty(tokens.shape, np.uint8)
    lows, steps = np.empty(len(tokens), np.float32), np.empty(len(tokens), np.float32)
    for row in range(len(tokens)):
        low = high = tokens[row, 0]
        for column in range(tokens.shape[1]):
            low, high = min(low, tokens[row, column]), max(high, tokens[row, column])
        lows[row], steps[row] = low, max(high - low, 1e-20) / TOP
        per_step = np.float32(1) / steps[row]
        for column in range(tokens.shape[1]):
            levels[row, column] = np.int32((tokens[row, column] - low) * per_step + np.float32(0.5))
    return levels, lows, steps


@compiled(fastmath=True)
def _restore(products: np.ndarray, lows: np.ndarray, steps: np.ndarray, sums: np.ndarray, bias: np.ndarray) -> None:
    """In place, from the (n, outputs) products of the levels to those of the tokens. `sums` are the weights' rows'."""
    for row in range(len(products)):
        low, step = lows[row], steps[row]
        for column in range(products.shape[1]):
            products[row, column] = products[row, column] * step + low * sums[column] + bias[column]
