from types import SimpleNamespace

import numpy as np
import pytest

from zs6d_bop.detect.guided import GuidedDetector
from zs6d_bop.method import Method
from zs6d_bop.pipelines import conclusion
from zs6d_bop.records import Detection, Findings, Pose


@pytest.fixture
def blob_pipeline(monkeypatch):
    """Replaces the networks, to test what surrounds them: an object is a white blob, unturned and `depth` mm deep."""
    blobs = SimpleNamespace(depth=500)

    def detect(_, photo, counts, catalogue):
        return [Detection(name, photo.rgb[..., 0] > 127, 1.0) for name in counts if photo.rgb.max() > 127]

    def locate(_, photo, counts, detections, catalogue):
        poses = []
        for found in detections:
            mesh, (rows, columns) = catalogue.mesh(found.object), np.nonzero(found.mask)
            centre = blobs.depth * np.linalg.solve(photo.K, [columns.mean(), rows.mean(), 1])
            width = (np.ptp(columns) + 1) * blobs.depth / photo.K[0, 0]
            fit = 1 / (1 + abs(width - np.ptp(mesh.vertices[:, 0])))
            poses.append(Pose(found.object, np.eye(3), centre - mesh.vertices.mean(0), fit, found.mask))
        return Findings(poses, poses, poses)

    monkeypatch.setattr(GuidedDetector, "__call__", detect)
    monkeypatch.setattr(Method, "locate", locate)
    for stage, step in ((Method, "prepare"), (Method, "onboard"), (GuidedDetector, "onboard")):
        monkeypatch.setattr(stage, step, lambda *_: None)
    return blobs


@pytest.fixture
def studio(monkeypatch):
    """Drawn views, and the real search with scripts for its networks."""
    from drawn_views import Studio

    cues = {"features": 0.6, "misplaced": 0.03}
    monkeypatch.setattr(conclusion, "feature_cues", lambda photo, poses, *_: [cues] * len(poses))
    return Studio()
