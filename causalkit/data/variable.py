"""The type of one node, and the encoding of its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from causalkit.errors import QueryError
from causalkit.names import listing, unknown

MISSING = -1
"""The code of an empty discrete cell. An empty continuous one is NaN."""


@dataclass(frozen=True)
class Variable:
    """A node's name and type.

    Encoded, a discrete value is its position in `states`, a continuous one is a float, an array (an
    image or a vector) is floats of the given `shape`, and text stays as it is.
    """

    name: str
    type: Literal["discrete", "continuous", "array", "text"]
    states: tuple[Any, ...] = ()
    shape: tuple[int, ...] = ()
    support: Literal["real", "positive", "non-negative", "count"] = "real"

    @property
    def discrete(self) -> bool:
        return self.type == "discrete"

    @property
    def plain(self) -> bool:
        """Whether a value is one label or one number, and not an array or text."""
        return self.type in ("discrete", "continuous")

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.states)

    @cached_property
    def numeric(self) -> bool:
        """Whether the values are numbers, as ratings and booleans are even though they are discrete."""
        return self.type != "text" and all(isinstance(state, Real) for state in self.states)

    @cached_property
    def index(self) -> pd.Index:
        """The states, as labels for a Series."""
        return pd.Index(self.states, name=self.name, tupleize_cols=False)

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {state: code for code, state in enumerate(self.states)}

    def code(self, literal: Any) -> int:
        """The position of the one state that equals `literal` or, failing that, prints as it."""
        literal = literal.item() if isinstance(literal, np.generic) else literal
        if isinstance(literal, str | Real) and literal in self._codes:
            return self._codes[literal]
        found = [code for code, state in enumerate(self.states) if (state == literal) is True]
        found = found or [code for code, state in enumerate(self.states) if str(state) == str(literal)]
        if len(found) != 1:
            raise QueryError(unknown(f"state of {self.name}", literal, self.states))
        return found[0]

    def encode(self, values: Any) -> np.ndarray:
        """Encode a column of values. Empty cells stay empty."""
        if self.discrete:
            positions, labels = pd.factorize(pd.Series(values))
            return np.array([*map(self.code, labels), MISSING], dtype=np.int32)[positions]
        if self.type == "text":
            return np.asarray(values, dtype=object)
        if self.type == "array":
            return np.asarray(values, dtype=np.float32)
        return pd.Series(values).to_numpy(dtype=float, na_value=np.nan, copy=True)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        """The users' own values for encoded ones, none of which is empty."""
        return self.index.to_numpy()[encoded] if self.discrete else encoded

    def column(self, encoded: np.ndarray) -> Any:
        """Encoded values as a column of a frame. Labels become a categorical, to keep their order."""
        if not self.discrete:
            return encoded
        if self.numeric:
            return pd.api.extensions.take(self.index.to_numpy(), encoded, allow_fill=True)
        return pd.Categorical.from_codes(encoded, self.index.rename(None), validate=False)

    def numbers(self, encoded: np.ndarray) -> np.ndarray:
        """Encoded values as the numbers that they stand for."""
        if not self.numeric:
            raise QueryError(
                f"{self.name} takes labels ({listing(self.states)}), not numbers, so it has no mean. "
                "Ask for the probability of one of them."
            )
        return np.array([*self.states, np.nan], dtype=float)[encoded] if self.discrete else encoded

    def present(self, encoded: np.ndarray) -> np.ndarray:
        """Which rows are not empty."""
        if self.discrete:
            return encoded != MISSING
        return ~pd.isna(encoded).any(axis=tuple(range(1, encoded.ndim)))

    def __str__(self) -> str:
        if self.discrete:
            return f"discrete ({listing(self.states, most=6)})"
        if self.shape:
            return f"array ({'×'.join(map(str, self.shape))})"
        return self.type if self.support == "real" else f"{self.type} ({self.support})"


Schema = Mapping[str, Variable]
"""The variable of each node."""
