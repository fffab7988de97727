"""`zs6d predict` on one object and one photo, as a whole process."""

from collections.abc import Iterator

import cv2

from zs6d_bop.geometry.camera import resized_intrinsics
from zs6d_bop.io.images import write_image

from .exports import export
from .process import timed
from .workbench import OBJECT, Timing, Workbench, camera_text, subdivided


def predict(bench: Workbench) -> Iterator[Timing]:
    yield Timing.of("zs6d --help", timed("--help", environment={}))
    photo = _photo_options(bench)
    bench.predict(*photo)  # onboards and compiles
    yield Timing.of("zs6d predict, cached object", bench.predict(*photo))
    yield Timing.of("the same with --count 1", bench.predict(*photo, "--count", 1))


def pixels(bench: Workbench) -> Iterator[Timing]:
    photo = _photo_options(bench)
    bench.predict(*photo)  # onboards and compiles
    yield (base := Timing.of("zs6d predict, cached object, 640x480", bench.predict(*photo)))
    for what, scale in (("10 times the pixels", 3.2), ("12 megapixels", 6.25)):
        yield Timing.of(what, bench.predict(*_photo_options(bench, scale))).against(base)


def triangles(bench: Workbench) -> Iterator[Timing]:
    photo, mesh = _photo_options(bench), bench.lmo.mesh(OBJECT)
    bench.predict(*photo)  # compiles
    bases: dict[str, Timing] = {}
    for one in (mesh, subdivided(mesh)):
        export(one, path := bench.folder() / "mesh.ply")
        cache = bench.cache(onboarded=False)
        for state in ("first use", "cached object"):
            process = bench.predict(*photo, mesh=path, environment=cache)
            timing = Timing.of(f"zs6d predict, {len(one.faces):,} triangles, {state}", process)
            yield timing.against(bases.get(state))
            bases[state] = timing


def _photo_options(bench: Workbench, scale: float = 1.0) -> list[object]:
    photo, path = bench.lmo.photo(*bench.untuned(1)), bench.folder() / "photo.jpg"
    write_image(path, cv2.resize(photo.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))
    return ["--image", path, "--camera", camera_text(resized_intrinsics(photo.K, scale, scale))]
