from dataclasses import dataclass

import numpy as np
from stage_tools import bracket, models_of, rod, washer

from zs6d_bop.geometry.rotations import AllRotations
from zs6d_bop.networks.backbone import VitBackbone
from zs6d_bop.objects import catalogue
from zs6d_bop.render.raster import RasterRenderer


@dataclass(frozen=True)
class Silhouettes:
    def describe(self, batches, backbone):
        return {"mask": next(batches).mask}


def test_the_templates_used_longest_ago_are_dropped_and_come_back_the_same(monkeypatch):
    monkeypatch.setattr(catalogue, "MOST_BYTES", 1000)
    monkeypatch.setattr(catalogue, "LEAST_KEPT", 2)
    models = models_of({"bracket": bracket(), "rod": rod(), "washer": washer()})
    objects = catalogue.ObjectCatalogue(models, VitBackbone(device="cpu"), RasterRenderer(), AllRotations(1))
    first = {name: objects.tensors(name, Silhouettes()) for name in ("bracket", "rod")}
    for name in ("bracket", "washer"):
        objects.tensors(name, Silhouettes())

    assert objects.tensors("bracket", Silhouettes()) is first["bracket"]
    again = objects.tensors("rod", Silhouettes())
    assert again is not first["rod"]
    assert np.array_equal(again["mask"], first["rod"]["mask"])
