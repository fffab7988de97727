import pytest
from toy_bop import write_set


@pytest.fixture
def toy(tmp_path):
    """A copy for each test, which may damage it."""
    return write_set(tmp_path / "sets" / "toy")


@pytest.fixture(scope="session")
def reference(bop_path):
    """Other methods' results, with bop_toolkit's scores for them."""
    if not (bop_path.parent / "scoring").is_dir():
        pytest.skip("needs the folder scoring/ beside BOP_PATH")
    return bop_path.parent / "scoring"
