"""The read-only collection of object models, with their templates."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping

import numpy as np
import torch

from ..clock import onboarding
from ..errors import InputError
from ..geometry.mesh import Mesh
from ..geometry.symmetry import Symmetries
from ..protocols import Backbone, Describer, Renderer, ViewSampler
from ..records import Arrays, Cameras, ObjectId, Views
from ..threads import thread_map
from .model import ObjectModel
from .views import TemplateViews

# Beyond both, the tensors that were used longest ago are dropped, and read from the cache again when they are needed.
MOST_BYTES, LEAST_KEPT = 384 * 2**20, 64


class ObjectCatalogue(Mapping[ObjectId, ObjectModel]):
    """It meets `protocols.Catalogue`, which says what each method gives."""

    def __init__(
        self, models: Mapping[ObjectId, ObjectModel], backbone: Backbone, renderer: Renderer, sampler: ViewSampler
    ) -> None:
        self._models, self._backbone, self._renderer, self._sampler = dict(models), backbone, renderer, sampler
        self._views: dict[ObjectId, TemplateViews] = {}
        self._templates: dict[tuple[ObjectId, Describer], Arrays] = {}
        self._tensors: OrderedDict[tuple[ObjectId, Describer], dict[str, torch.Tensor]] = OrderedDict()
        self._variants: dict[tuple[ViewSampler, Backbone], ObjectCatalogue] = {}

    def __getitem__(self, name: ObjectId) -> ObjectModel:
        return self._models[name]

    def __iter__(self) -> Iterator[ObjectId]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    @property
    def identity(self) -> object:
        """Every object counts, as a detector may weigh a target against all the others."""
        unread = [model for model in self.values() if "identity" not in vars(model)]
        thread_map(lambda model: model.identity, unread)
        return list(self.items()), self._renderer, self._sampler

    @property
    def backbone(self) -> Backbone:
        return self._backbone

    def mesh(self, name: ObjectId) -> Mesh:
        return self._model(name).mesh

    def symmetries(self, name: ObjectId) -> Symmetries:
        return self._model(name).symmetries

    def cameras(self, name: ObjectId) -> Cameras:
        return self._template_views(name).cameras

    def views(self, name: ObjectId, indices: slice | np.ndarray) -> Views:
        return self._template_views(name)[indices]

    def templates(self, name: ObjectId, describer: Describer) -> Arrays:
        if (name, describer) not in self._templates:
            with onboarding():
                self._templates[name, describer] = self._template_views(name).described(describer, self._backbone)
        return self._templates[name, describer]

    def tensors(self, name: ObjectId, describer: Describer) -> dict[str, torch.Tensor]:
        if (name, describer) not in self._tensors:
            while len(self._tensors) >= LEAST_KEPT and sum(map(_bytes, self._tensors.values())) > MOST_BYTES:
                self._tensors.popitem(last=False)
            self._tensors[name, describer] = self._loaded(name, describer)
        self._tensors.move_to_end((name, describer))
        return self._tensors[name, describer]

    def variant(self, sampler: ViewSampler | None = None, backbone: Backbone | None = None) -> ObjectCatalogue:
        sampler, backbone = sampler or self._sampler, backbone or self._backbone
        if (sampler, backbone) not in self._variants:
            variant = ObjectCatalogue(self._models, backbone, self._renderer, sampler)
            if sampler is self._sampler:
                variant._views = self._views
            self._variants[sampler, backbone] = variant
        return self._variants[sampler, backbone]

    @onboarding()
    def _loaded(self, name: ObjectId, describer: Describer) -> dict[str, torch.Tensor]:
        tensors = {}
        for key, array in self._template_views(name).described(describer, self._backbone).items():
            tensor = torch.from_numpy(array).to(self._backbone.target)
            tensors[key] = tensor.float() if tensor.dtype == torch.float16 else tensor
        return tensors

    def _model(self, name: ObjectId) -> ObjectModel:
        if name not in self._models:
            raise InputError(f"there is no mesh for object {name!r}; there are {', '.join(map(repr, self))}")
        return self._models[name]

    def _template_views(self, name: ObjectId) -> TemplateViews:
        if name not in self._views:
            self._views[name] = TemplateViews(self.mesh(name), self._renderer, self._sampler)
        return self._views[name]


def _bytes(tensors: dict[str, torch.Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors.values())
