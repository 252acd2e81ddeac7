"""Every recipe, notebook and docs page runs from top to bottom, outside the checkout: `make examples`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
pytestmark = pytest.mark.examples


def each(*patterns):
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=[path.name for path in paths])


def run(script, folder):
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode and "couldn't connect to 'https://huggingface.co'" in done.stderr:
        pytest.skip("the language model cannot be downloaded here")
    assert done.returncode == 0, done.stderr
    return done.stdout


@each("recipes/*.py")
def test_recipe(path, tmp_path):
    assert run(path, tmp_path).strip()
    assert len(path.read_text(encoding="utf-8").splitlines()) <= 80
    assert path.name in (ROOT / "recipes" / "README.md").read_text(encoding="utf-8")


@each("README.md", "docs/*.md")
def test_page(path, tmp_path):
    text = path.read_text(encoding="utf-8")
    prose = re.sub(r"```.*?```|`.*?`", "", text, flags=re.DOTALL)
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", prose):
        assert (path.parent / link).exists(), f"{path.name} links to {link}"
    code = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    (script := tmp_path / "page.py").write_text("\n".join(code), encoding="utf-8")
    run(script, tmp_path)


@each("notebooks/*.ipynb")
def test_notebook(path, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells), "commit a notebook with its outputs"
    assert path.name in (ROOT / "notebooks" / "README.md").read_text(encoding="utf-8")
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
