"""Runs the CUDA path on the CPU, and fails where a GPU would: on tensors of two devices, or numpy on a device's."""

from collections import Counter
from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from zs6d_bop.networks import runtime, segmenter, vit

CUDA = torch.device("cuda")
CACHES = runtime.choose_device, runtime.choose_dtype, runtime.runtime_identity, vit.load_vit, segmenter._load


def on_gpu(value):
    return isinstance(value, Tensor) and "on_gpu" in vars(value)


def is_cuda(value):
    return isinstance(value, torch.device) and value.type == "cuda"


class PretendGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.calls = Counter()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__
        given = tree_leaves((args, kwargs))
        remote = any(map(on_gpu, given))
        if remote and name in ("device", "is_cpu", "is_cuda"):
            return {"device": CUDA, "is_cpu": False, "is_cuda": True}[name]
        if remote and name in ("numpy", "__array__"):
            raise TypeError("numpy cannot read a tensor on the GPU")
        self.calls[name] += remote
        if name == "cpu":
            return args[0].clone()
        if name == "to":
            places = [value for value in given[1:] if isinstance(value, Tensor | torch.device)]
            remote = on_gpu(places[0]) or is_cuda(places[0]) if places else remote
        else:
            # Indices and scalars may stay on the CPU, but a CPU tensor takes no indices from the GPU.
            operands = args[::2] if name in ("__getitem__", "__setitem__") else given
            if remote and any(isinstance(x, Tensor) and x.dim() and not on_gpu(x) for x in operands):
                raise RuntimeError(f"{name} got tensors on two devices")
            remote |= any(map(is_cuda, given))
        args, kwargs = tree_map(lambda value: torch.device("cpu") if is_cuda(value) else value, (args, kwargs or {}))
        result = function(*args, **kwargs)
        if name == "to" and result is args[0] and remote != on_gpu(result):
            result = result.clone()
        for value in tree_leaves(result) if remote else ():
            if isinstance(value, Tensor):
                value.on_gpu = True
        return result


@contextmanager
def pretend_gpu(free_bytes=2**36):
    with pytest.MonkeyPatch.context() as patch, PretendGpu() as gpu:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "mem_get_info", lambda device: (free_bytes, 2**36))
        try:
            yield gpu
        finally:
            for cached in CACHES:
                cached.cache_clear()
