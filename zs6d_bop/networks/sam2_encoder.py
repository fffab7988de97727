"""SAM 2's image encoder (Hiera and its neck), for pictures of any shape whose sides are multiples of 32."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .checkpoint import Layers, attention

EPSILON = 1e-6
VALUES_PER_BAND = 2**19  # on a CPU, windowed blocks run on bands of the picture that fit its cache


@dataclass(frozen=True)
class ImageEmbedding:
    tokens: Tensor  # (H/16, W/16, 256)
    half: Tensor  # (H/8, W/8, 64)
    quarter: Tensor  # (H/4, W/4, 32)


class Sam2Encoder:
    def __init__(self, config: dict[str, Any], state: dict[str, Tensor], device: torch.device, dtype: torch.dtype):
        self._config = config["vision_config"]["backbone_config"]
        self._layers = Layers(state, "vision_encoder.backbone.", device, dtype)

        def matrix(name: str) -> tuple[Tensor, Tensor]:
            return state[f"{name}.weight"].flatten(1), state[f"{name}.bias"]

        # The two fine levels go through two 1x1 convolutions in a row, which fold into one far smaller one.
        neck = {f"{level}": matrix(f"vision_encoder.neck.convs.{3 - level}") for level in range(4)}
        for level in "01":
            (weight, bias), (after, after_bias) = neck[level], matrix(f"mask_decoder.conv_s{level}")
            neck[level] = after @ weight, after @ bias + after_bias
        constant = state["no_memory_embedding"].flatten() + state["prompt_encoder.no_mask_embed.weight"].flatten()
        neck["2"] = neck["2"][0], neck["2"][1] + constant
        named = {f"{level}.{part}": tensor for level in neck for part, tensor in zip(("weight", "bias"), neck[level])}
        self._neck = Layers(named, "", device, dtype)

    def __call__(self, pixels: Tensor) -> ImageEmbedding:
        """From (1, 3, H, W), normalised."""
        layers, config = self._layers, self._config
        kernel, bias = layers["patch_embed.projection.weight"], layers["patch_embed.projection.bias"]
        x = functional.conv2d(pixels.to(layers.dtype), kernel, bias, stride=4, padding=3).permute(0, 2, 3, 1)
        x = x + self._positions(*x.shape[1:3])
        levels, index = [], 0
        for stage, blocks in enumerate(config["blocks_per_stage"]):
            for block in range(blocks):
                pools = stage > 0 and block == 0
                window = config["window_size_per_stage"][stage - pools]
                window = 0 if index in config["global_attention_blocks"] else window
                rows = window * max(VALUES_PER_BAND // x[0, :window].numel(), 1) if window and x.is_cpu else x.shape[1]
                heads = config["num_attention_heads_per_stage"][stage]
                x = torch.cat([self._block(f"blocks.{index}.", b, heads, window, pools) for b in x.split(rows, 1)], 1)
                index += 1
            levels.append(self._neck.linear(str(stage), x[0]))
        tokens = levels[2] + levels[3].repeat_interleave(2, 0).repeat_interleave(2, 1)
        return ImageEmbedding(tokens, levels[1], levels[0])

    def _positions(self, rows: int, columns: int) -> Tensor:
        """(rows, columns, C). Bicubic resizing is separable, and much faster as two products."""
        coarse, tile = self._layers["pos_embed"][0].float(), self._layers["pos_embed_window"][0].permute(1, 2, 0)
        identity = torch.eye(coarse.shape[1], device=coarse.device)[None, None]
        down, across = (
            functional.interpolate(identity, (size, coarse.shape[1]), mode="bicubic")[0, 0] for size in (rows, columns)
        )
        smooth = across @ (down @ coarse).permute(1, 2, 0)
        return smooth.to(tile.dtype) + tile.tile(rows // tile.shape[0], columns // tile.shape[1], 1)

    def _block(self, name: str, x: Tensor, heads: int, window: int, pools: bool) -> Tensor:
        layers = self._layers
        normed = layers.norm(name + "layer_norm1", x, EPSILON)
        if pools:
            x = _pool(layers.linear(name + "proj", normed))
        if window:  # (1, H, W, C) to (windows, window, window, C)
            normed = functional.pad(normed, (0, 0, 0, -normed.shape[2] % window, 0, -normed.shape[1] % window))
            rows, columns = normed.shape[1] // window, normed.shape[2] // window
            normed = normed.view(rows, window, columns, window, -1).transpose(1, 2).flatten(0, 1)
        query, key, value = layers.linear(name + "attn.qkv", normed).chunk(3, -1)
        query = _pool(query) if pools else query
        attended = attention(query.flatten(1, 2), key.flatten(1, 2), value.flatten(1, 2), heads).view(query.shape)
        if window:
            side = query.shape[1]
            attended = (
                attended.unflatten(0, (rows, columns)).transpose(1, 2).reshape(1, rows * side, columns * side, -1)
            )
        x = layers.linear(name + "attn.proj", attended[:, : x.shape[1], : x.shape[2]]).add_(x)
        hidden = layers.linear(name + "mlp.proj_in", layers.norm(name + "layer_norm2", x, EPSILON))
        return layers.linear(name + "mlp.proj_out", functional.gelu(hidden)).add_(x)


def _pool(x: Tensor) -> Tensor:
    rows = torch.maximum(x[:, 0::2], x[:, 1::2])
    return torch.maximum(rows[:, :, 0::2], rows[:, :, 1::2])
