"""Opening a data set, after making or downloading it if it is missing."""

from .bop import BopDataset
from .spec import DatasetSpec


def open_dataset(spec: DatasetSpec) -> BopDataset:
    if spec.path is None and spec.name == "demo":
        from .demo import demo_folder

        demo_folder()
    elif spec.path is None and spec.name is not None and spec.root() is None:
        from .download import download_dataset

        download_dataset(spec)
    return BopDataset(spec)
