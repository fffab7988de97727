"""The two networks alone on the CPU, in each precision that it has instructions for."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from zs6d_bop.errors import InputError
from zs6d_bop.networks.backbone import VitBackbone
from zs6d_bop.networks.parallel import own_threads
from zs6d_bop.networks.runtime import PRECISIONS, choose_dtype
from zs6d_bop.networks.segmenter import Sam2Segmenter, _encoded
from zs6d_bop.objects.views import TEMPLATE_SIZE

from .workbench import Timing, Workbench, seconds_of

CROPS = 16
REPEATS = 3
# On x86 and on Arm. Without any of them torch emulates the type, which is slower than float32.
INSTRUCTIONS = {"bfloat16": ("avx512_bf16", "amx_bf16", "bf16"), "float16": ("avx512_fp16", "amx_fp16", "fp16_arith")}


def runtimes(bench: Workbench) -> Iterator[Timing]:
    rgb = bench.lmo.photo(*bench.untuned(1)).rgb
    corners = np.random.default_rng(0).integers(0, np.array(rgb.shape[:2]) - TEMPLATE_SIZE, (CROPS, 2))
    crops = np.stack([rgb[y : y + TEMPLATE_SIZE, x : x + TEMPLATE_SIZE] for y, x in corners])

    def patches(precision: str) -> Tensor:
        return VitBackbone(device="cpu", precision=precision).patches(crops)

    def embedding(precision: str) -> Tensor:
        segmenter = Sam2Segmenter(device="cpu", precision=precision)
        return _encoded(rgb, segmenter.size, segmenter).tokens

    yield from _in_each_precision(f"the backbone, {CROPS} crops", patches)
    yield from _in_each_precision("SAM's encoder, a photo", embedding)


def _in_each_precision(what: str, network: Callable[[str], Tensor]) -> Iterator[Timing]:
    exact, seconds = _measured(partial(network, "float32"))
    yield (base := Timing(f"{what}, float32", seconds))
    for precision in PRECISIONS:
        if precision != "float32" and _supported(precision):
            tokens, seconds = _measured(partial(network, precision))
            cosines = torch.cosine_similarity(tokens.float(), exact, dim=-1)
            note = f"a token's cosine to float32: mean {cosines.mean():.5f}, least {cosines.min():.4f}"
            yield Timing(f"{what}, {precision}", seconds, note=note).against(base)


def _measured(network: Callable[[], Tensor]) -> tuple[Tensor, float]:
    """The tokens, and the seconds of a pass once the weights are loaded. The threads are as in a run."""
    with own_threads():
        tokens = network()
        return tokens, statistics.median(seconds_of(network) for _ in range(REPEATS))


def _supported(precision: str) -> bool:
    try:
        choose_dtype(precision, "cpu")
    except InputError:
        return False
    return precision not in INSTRUCTIONS or any(map(torch.cpu.get_capabilities().get, INSTRUCTIONS[precision]))
