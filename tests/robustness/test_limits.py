"""Past a limit, the refusal is clear and comes before the memory goes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.robustness.past_the_limits import CASES

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_each_limit_holds_under_a_memory_cap(tmp_path):
    command = [sys.executable, "-m", "tests.robustness.past_the_limits", str(tmp_path)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    messages = json.loads(done.stdout)
    assert messages.keys() == CASES.keys()
    for case, message in messages.items():
        assert re.search(
            "damaged" if case in ("array header", "JSON nesting") else "limit|at most", message
        ), case
        assert len(message) < 500, case
