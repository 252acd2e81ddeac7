"""Answers from dagitty, pcalg, causaleffect, pyAgrum and enumeration, where their cases are at hand."""

import subprocess
import sys

import pytest

SUITES = ["separation", "adjustment", "equivalence", "verma", "inference", "identification", "counterfactual"]


@pytest.mark.parametrize("suites", [SUITES[:4], SUITES[4:]], ids=["graphs", "numbers"])
def test_every_case_passes(shared, suites):
    command = [sys.executable, shared / "conformance" / "check.py", *suites]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
