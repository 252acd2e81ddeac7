"""The one door to Graphviz, which reads DOT and lays out drawings."""

import contextlib
import os
import re
import tempfile
import threading
import unicodedata
from collections.abc import Iterator
from typing import Any

from causalkit.errors import GraphError
from causalkit.graph.edges import End

TIPS = {End.TAIL: "none", End.ARROW: "normal", End.CIRCLE: "odot"}

_ONE_AT_A_TIME = threading.Lock()  # Graphviz keeps its state in globals.
_COMPLAINT = re.compile(r"(syntax (error|ambiguity)|memory exhausted).*")
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": r"\n", "&": "&amp;", "<": "&lt;", ">": "&gt;"})


@contextlib.contextmanager
def graphviz() -> Iterator[Any]:
    """pygraphviz's `AGraph`. What the C library prints is kept back, and raised if it is a complaint.

    Graphviz can print a syntax error and still return the part of the graph that it had read.
    """
    from pygraphviz import AGraph

    with _ONE_AT_A_TIME, tempfile.TemporaryFile() as printed:
        stderr, failure = os.dup(2), None
        os.dup2(printed.fileno(), 2)
        try:
            yield AGraph
        except (ValueError, LookupError) as error:
            failure = error
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        printed.seek(0)
        complaint = _COMPLAINT.search(printed.read().decode(errors="replace"))
    if complaint or failure:
        said = complaint[0][:200] if complaint else failure
        raise GraphError(f"Graphviz cannot handle this graph: {said}") from failure


def label(text: str) -> str:
    """A user's text as a label in which Graphviz will find no markup and no escape."""
    return "".join(map(_printable, text)).translate(_ESCAPES)


def _printable(character: str) -> str:
    unfit = unicodedata.category(character) in ("Cc", "Cs") or character in "\ufffe\uffff"
    return "\ufffd" if unfit and character != "\n" else character
