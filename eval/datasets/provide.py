"""Opening a data set, after making or downloading it if it is missing."""

from zs6d_bop.errors import InputError

from .bop import BopDataset
from .demo import demo_folder
from .spec import DatasetSpec, known_spec


def open_dataset(spec: DatasetSpec) -> BopDataset:
    if spec.path is None and spec.name == "demo":
        demo_folder()
    elif spec.path is None and spec.name and known_spec(spec.name) and spec.root() is None:
        from .download import download_dataset

        try:
            download_dataset(spec)
        except (InputError, OSError) as error:
            places = " or ".join(str(home.parent) for home in spec.homes())
            raise InputError(
                f"{spec.name} is not in {places}; set BOP_PATH if you have it. Otherwise: {error}"
            ) from error
    return BopDataset(spec)
