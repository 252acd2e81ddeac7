"""Reports in files."""

from collections.abc import Mapping
from typing import Any

from causalkit.display import report
from causalkit.errors import DataError
from causalkit.storage import files


def write_report(path: files.FilePath, title: str, sections: Mapping[str, Any]) -> None:
    """Write one self-contained HTML page. `sections` maps each heading to a result, or to a list of them.

    A result is a graph, a model, an answer, a test, a plot, a frame or text: all show as in a notebook.

    >>> import tempfile
    >>> from causalkit import Graph
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(f"{folder}/report.html", "Smoking", {"Graph": Graph("smoking -> cancer")})
    """
    if not isinstance(sections, Mapping):
        raise DataError("sections maps headings to results, as in {'Answer': answer}.")
    text = report.page(title, sections)
    with files.replacing(path) as file:
        file.write(text.encode(errors="replace"))
