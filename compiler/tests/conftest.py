import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("front_end", "back_end")


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of trained models and labelled images, which the repository does not hold."""
    folder = os.environ.get("QUADRING_DATA")
    if not folder:
        pytest.skip("set QUADRING_DATA to a folder with models/ and coco/")
    if not Path(folder).is_dir():
        pytest.fail(f"QUADRING_DATA is {folder}, which is not a folder")
    return Path(folder)
