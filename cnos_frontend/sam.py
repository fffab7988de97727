"""SAM as the `segment-anything` package builds it, from the hub's weights or from an official `.pth`."""

import pickle
import re
from functools import cache
from typing import Any

import torch
from torch import Tensor

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import fingerprint
from zs6d_bop.io.files import expanded
from zs6d_bop.networks.checkpoint import checkpoint
from zs6d_bop.networks.runtime import activation_dtype, choose_device, choose_dtype, runtime_identity

# From the names of `transformers` to the package's, applied in this order.
RENAMES = (
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (
        r"^(shared_image|prompt_encoder\.shared)_embedding\..*",
        "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix",
    ),
    (r"point_embed\.(\d)", r"point_embeddings.\1"),
    (r"\.mask_embed\.conv1", ".mask_downscaling.0"),
    (r"\.mask_embed\.layer_norm1", ".mask_downscaling.1"),
    (r"\.mask_embed\.conv2", ".mask_downscaling.3"),
    (r"\.mask_embed\.layer_norm2", ".mask_downscaling.4"),
    (r"\.mask_embed\.conv3", ".mask_downscaling.6"),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"(head|mlps\.\d)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
    (r"layer_norm", "norm"),
)
GLOBAL_OFFSETS = 127  # relative positions that a block knows when it attends over the whole 64 x 64 map


def package_name(hub_name: str) -> str:
    for pattern, replacement in RENAMES:
        hub_name = re.sub(pattern, replacement, hub_name)
    return hub_name


@cache
def sam_identity(weights: str, device: str, precision: str) -> str:
    if not weights.endswith(".pth"):
        return runtime_identity(weights, device, precision)
    contents = fingerprint([fingerprint(tensor.float().numpy()) for tensor in _official_state(weights).values()])
    return fingerprint(contents, choose_device(device).type, str(choose_dtype(precision, device)))


@cache
def load_sam(weights: str, device: str, precision: str) -> Any:
    try:
        from segment_anything.build_sam import _build_sam
    except ImportError:
        raise InputError("detector=cnos needs the paper extra: pip install '.[paper]' in a clone") from None
    if weights.endswith(".pth"):
        state = _official_state(weights)
    else:
        with checkpoint(weights, "SAM") as (_, hub_state):
            state = {package_name(name): tensor for name, tensor in hub_state.items()}
    try:
        with torch.device("meta"):  # spares initialising weights that are replaced at once
            sam = _build_sam(*_encoder_shape(state))
        sam.load_state_dict(state, assign=True)
    except KeyError, IndexError, RuntimeError:
        raise InputError(
            f"{weights} does not hold SAM ViT-B, -L or -H; try detector.sam.weights=facebook/sam-vit-huge"
        ) from None
    sam.to(choose_device(device), torch.float32)
    for network in (sam.image_encoder, sam.mask_decoder):
        _compute_in(network, choose_device(device), activation_dtype(choose_dtype(precision, device)))
    return sam


def _official_state(weights: str) -> dict[str, Tensor]:
    path = expanded(weights)
    if not path.is_file():
        raise InputError(f"there is no file {path}; correct detector.sam.weights")
    try:
        return dict(torch.load(path, "cpu", weights_only=True))
    except OSError, RuntimeError, EOFError, LookupError, TypeError, ValueError, pickle.UnpicklingError:
        raise InputError(f"{path} is cut off or is no checkpoint of SAM; download it again") from None


def _encoder_shape(state: dict[str, Tensor]) -> tuple[int, int, int, list[int]]:
    """Width, depth, heads and the globally attending blocks. A `.pth` has no config that would state them."""
    width = state["image_encoder.pos_embed"].shape[-1]
    depth = sum(name.endswith("rel_pos_h") for name in state)
    tables = [state[f"image_encoder.blocks.{block}.attn.rel_pos_h"] for block in range(depth)]
    return (
        width,
        depth,
        width // tables[0].shape[1],
        [i for i, table in enumerate(tables) if len(table) == GLOBAL_OFFSETS],
    )


def _compute_in(network: torch.nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """Mixed precision inside the network alone: prompts and the mask generator's thresholds stay in float32."""
    if dtype != torch.float32:
        network.forward = torch.autocast(device.type, dtype)(network.forward)
        network.register_forward_hook(
            lambda _, __, output: output.float() if isinstance(output, Tensor) else tuple(o.float() for o in output)
        )
