"""Example data sets that load offline.

>>> load("college_plans").shape
(10318, 5)
"""

from typing import Any

from causalkit.datasets import digits, tables
from causalkit.datasets.commuting import survey_model
from causalkit.errors import DataError
from causalkit.names import choose

__all__ = ["load", "names", "source", "survey_model"]

_LOADERS: dict[str, Any] = {
    "college_plans": tables.college_plans,
    "survey": tables.survey,
    "nhefs": tables.nhefs,
    "digits": digits.digits,
}


def names() -> tuple[str, ...]:
    """The names that `load` takes."""
    return tuple(_LOADERS)


def load(name: str, **options: Any) -> Any:
    """A fresh copy of a data set: a frame, or a dict of arrays when it holds images."""
    choose("data set", name, _LOADERS, DataError)
    return _LOADERS[name](**options)


def source(name: str) -> str:
    """What a data set holds, and where it comes from."""
    choose("data set", name, _LOADERS, DataError)
    return " ".join(_LOADERS[name].__doc__.split())
