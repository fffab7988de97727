"""Frames from a folder of images, with their depth from another."""

import re
from collections.abc import Generator, Sequence
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.io.depths import DEPTH_SUFFIXES
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.shots import Shot, load_shot

from ..predict.folders import depth_file, images_in
from .frames import Frame, Source, SourceOptions


class FrameFolder(Source):
    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        images, depths = images_in(path), depth_files(options.depth) if options.depth else []
        if options.depth and options.depth.samefile(path):  # 0.png beside 0.jpg
            images = [image for image in images if image.suffix.lower() not in DEPTH_SUFFIXES] or images
        self.images = in_natural_order(images)
        self.files, self.length = self.images + depths, len(self.images)
        self.first_name = self.images[0].name

    def frames(self) -> Generator[Frame]:
        for number, image in enumerate(self.images):
            try:
                shot = self._shot(image, first=number == 0)
                with blamed_on(image):
                    self.same_size(shot)
            except InputError as error:
                self.note_fault(error, fatal=number == 0)
            else:
                yield Frame(number, number / self.rate, shot)

    def _shot(self, image: Path, first: bool) -> Shot:
        """A frame whose depth is missing or damaged does without."""
        assert self.calibration is not None
        options, fault = self.options, None
        if options.depth:
            try:
                depth, scale = depth_file(image, options.depth), options.depth_file_scale
                return load_shot(image, self.calibration, off_centre=options.off_centre, depth=depth, depth_scale=scale)
            except InputError as error:
                fault = error
        shot = load_shot(image, self.calibration, off_centre=options.off_centre)
        if fault:
            self.note_fault(fault, fatal=first)
        return shot


def depth_files(folder: Path) -> list[Path]:
    with blamed_on(folder):
        files = [file for file in folder.iterdir() if file.suffix.lower() in DEPTH_SUFFIXES and file.name[0] != "."]
        if not files:
            raise InputError(f"the folder holds no depth ({', '.join(DEPTH_SUFFIXES)})")
    return sorted(files)


def in_natural_order(files: Sequence[Path]) -> list[Path]:
    """2.png comes before 10.png. Names that are all times, such as 1.25.png and 1.5.png, go by their values."""
    are_times = all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", file.stem) for file in files)
    by_numbers: dict[tuple[str, ...], Path] = {}
    for file in files:
        numbers = tuple(re.findall(r"[0-9]+", file.stem))
        if numbers and (other := by_numbers.setdefault(numbers, file)) != file:
            raise InputError(
                f"{file.parent}: {other.name} and {file.name} have one number, so the folder seems to hold two series "
                "of frames; give each a folder of its own"
            )
    return sorted(files, key=_as_time if are_times else _words_and_numbers)


def _as_time(file: Path) -> list[str | int]:
    whole, _, fraction = file.stem.partition(".")
    return [int(whole), fraction]


def _words_and_numbers(file: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", file.stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
