import pytest

import causalkit as ck


@pytest.fixture(scope="session")
def college():
    return ck.datasets.load("college_plans")
