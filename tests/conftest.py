import os
import shutil
import sys
from pathlib import Path

import pytest

# Or whichever test first needs the weights would find the download's bars in what it captured.
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """One cache for all tests in all workers, and never the user's."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    folder.mkdir(exist_ok=True)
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


@pytest.fixture
def zs6d(capsys):
    """Runs a command in this process, and returns what it prints. With `fails`, that must be one line of error."""
    from bop_eval.cli.main import main

    def run(*arguments, fails=False):
        code = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert (code != 0) == fails, printed.err
        assert not fails or len(printed.err.splitlines()) == 1, printed.err
        return printed.err if fails else printed.out

    return run


@pytest.fixture
def workspace(tmp_path, monkeypatch, demo_path):
    """A working folder with the example plug-ins, and an empty cache but for the demo set."""
    from harness_tools import write_examples

    shutil.copytree(demo_path, tmp_path / "cache" / "datasets" / "demo")
    monkeypatch.setenv("ZS6D_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    write_examples(tmp_path)
    yield tmp_path
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)
