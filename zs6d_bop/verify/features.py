"""How alike the photo and the posed mesh are to the backbone, patch by patch. It tells an object from a look-alike."""

import cv2
import numpy as np
import torch
from torch.nn import functional

from ..geometry.camera import Window
from ..onboard.catalogue import Catalogue
from ..onboard.patches import covered, patch_means
from ..records import Cameras, Photo, Pose
from ..render.raster import RasterRenderer

SIZE = 168  # pixels
FILL = 0.95


@torch.inference_mode()
def feature_cues(photo: Photo, pose: Pose, catalogue: Catalogue) -> dict[str, float]:
    backbone, mesh = catalogue.backbone, catalogue.sketch(pose.object)
    window = Window.around(mesh.extremes @ pose.R.T + pose.t, SIZE, FILL)
    camera = Cameras((window.turn @ pose.R)[None], (window.turn @ pose.t)[None], window.K[None], SIZE)
    view = RasterRenderer().render(mesh, camera)
    mask = window.cover(pose.region, photo.K) > 127
    pictures = np.stack([window.crop(photo.rgb, photo.K, cv2.INTER_CUBIC) * mask[..., None], view.rgb[0]])
    drawn, seen = patch_means(np.stack([view.mask[0], view.mask[0] & mask])[..., None], backbone)[..., 0]
    wanted = covered(drawn[None])
    features = backbone.patches(pictures, wanted.repeat(2, 0))[:, torch.from_numpy(wanted[0])]
    weights = functional.normalize(torch.from_numpy(seen[wanted[0]]).to(features) + 1e-3, p=1, dim=0)
    in_photo, in_view = functional.normalize(features - (weights @ features)[:, None], dim=2)
    similarity = in_photo @ in_view.T
    return {
        "features": float(similarity.diag() @ weights),
        "misplaced": float((similarity.amax(1) - similarity.diag()) @ weights),  # a patch fits better elsewhere
    }
