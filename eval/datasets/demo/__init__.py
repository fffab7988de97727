"""The demo set: procedural objects in rendered scenes, written in BOP's layout on first use."""

import shutil
from pathlib import Path

from filelock import FileLock

from zs6d_bop.errors import InputError

from ..spec import DatasetSpec

VERSION = 2


def demo_folder() -> Path:
    folder = DatasetSpec(name="demo").homes()[-1]
    stamp, partial = folder / f"version-{VERSION}", folder.with_name("demo.partial")
    if stamp.is_file():
        return folder
    from .writer import write_demo

    try:
        with FileLock(folder.with_name("demo.lock")):
            if not stamp.is_file():  # another process may have made it while we waited
                for old in (partial, folder):
                    shutil.rmtree(old, ignore_errors=True)
                write_demo(partial)
                (partial / stamp.name).touch()
                partial.rename(folder)
    except OSError as error:
        raise InputError(f"cannot write the demo set to {folder} ({error.strerror}); set ZS6D_CACHE=DIR") from error
    return folder
