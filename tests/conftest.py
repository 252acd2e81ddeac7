from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and conformance cases beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the shared folder is absent")
    return folder
