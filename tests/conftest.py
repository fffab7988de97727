import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """One cache for all tests, and never the user's."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZS6D_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def bop_path():
    if not os.environ.get("BOP_PATH"):
        pytest.skip("needs real data: set BOP_PATH")
    return Path(os.environ["BOP_PATH"]).resolve()


@pytest.fixture(scope="session")
def demo_path(session_cache):
    from bop_eval.datasets.demo import demo_folder

    return demo_folder()
