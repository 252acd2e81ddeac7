import runpy
import subprocess
import sys
from pathlib import Path

import causalkit as ck

REFERENCE = runpy.run_path(str(Path(__file__).resolve().parents[1] / "docs" / "make_reference.py"))


def test_the_reference_page_is_current_and_has_every_public_name():
    names = {name.split(".")[0] for section in REFERENCE["SECTIONS"].values() for name in section.split()}
    assert names == set(ck.__all__)
    assert REFERENCE["PAGE"].read_text("utf-8") == REFERENCE["page"](), "run python docs/make_reference.py"


def test_loading_every_public_name_imports_no_backend():
    heavy = "pgmpy", "dowhy", "causallearn", "pyro", "torch", "statsmodels", "scipy", "sklearn", "matplotlib"
    code = f"import sys; from causalkit import *; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
