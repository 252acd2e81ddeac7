"""Run every benchmark, or those named, each in a fresh process, and rewrite its section of the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
SECTION = re.compile(r"<!-- benchmarks\.(\w+) -->\n.*?<!-- end -->", re.DOTALL)
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def measure(name: str) -> None:
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    figures = subprocess.check_output(command, text=True, env=os.environ | ONE_THREAD)
    print(figures, flush=True)
    section = f"<!-- benchmarks.{name} -->\n{figures}<!-- end -->"
    page = SECTION.sub(lambda found: section if found[1] == name else found[0], PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")


for name in sys.argv[1:] or SECTION.findall(PAGE.read_text("utf-8")):
    measure(name)
