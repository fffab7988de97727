import cv2
import numpy as np
import torch
from stage_tools import bracket, photograph, turned
from transformers import Sam2Model

from zs6d_bop.networks.runtime import normalise, weights_folder
from zs6d_bop.networks.segmenter import Sam2Segmenter, _load
from zs6d_bop.records import Photo

R, T = turned(np.eye(3), (40, 20, 10)), np.array([120.0, -60, 700])


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@torch.inference_mode()
def test_logits_equal_those_of_transformers():
    pixels = normalise(cv2.resize(photograph(bracket(), R, T)[0].rgb, (1024, 1024))[None], torch.device("cpu"))
    points, labels = torch.tensor([[[560.0, 250], [800, 520], [680, 400]]]), torch.tensor([[2, 3, 1]])
    weights = Sam2Segmenter().weights
    theirs = Sam2Model.from_pretrained(weights_folder(weights))(pixels, points[None], labels[None]).pred_masks[0]
    encoder, decoder = _load(weights, "cpu", "float32")
    ours = decoder(encoder(pixels), [(slice(0, 64), slice(0, 64))], (points + 0.5) / 1024, labels)
    torch.testing.assert_close(ours[:, 1:], theirs, atol=2e-3, rtol=0)


def test_a_point_and_a_box_both_find_the_object_from_its_part_of_the_picture():
    photo, silhouette = photograph(bracket(), R, T)
    pixels, segmenter = np.argwhere(silhouette)[:, ::-1].astype(float), Sam2Segmenter()
    point = np.median(pixels, axis=0)
    assert max(iou(mask, silhouette) for mask in segmenter.around_points(photo, point[None])[0]) > 0.93
    (boxed,) = segmenter.in_boxes(photo, [np.stack([pixels.min(0), pixels.max(0), point])])
    assert iou(boxed, silhouette) > 0.93


def test_a_small_object_in_a_large_photo_gets_a_sharper_mask_from_a_close_up(monkeypatch):
    photo, silhouette = photograph(bracket(), R, 2 * T)
    large, silhouette = np.pad(photo.rgb, ((1000, 1000), (1000, 2000), (0, 0)), "edge"), np.pad(silhouette, 1000)
    photo, silhouette = Photo(large, photo.K), np.pad(silhouette, ((0, 0), (0, 1000)))
    pixels = np.argwhere(silhouette)[:, ::-1].astype(float)
    prompt = np.stack([pixels.min(0), pixels.max(0), np.median(pixels, axis=0)])
    (close,) = Sam2Segmenter().in_boxes(photo, [prompt])
    monkeypatch.setattr("zs6d_bop.networks.segmenter.SMALL_BOX", 0)
    (shrunk,) = Sam2Segmenter().in_boxes(photo, [prompt])
    assert iou(close, silhouette) > max(0.9, iou(shrunk, silhouette) + 0.05)
