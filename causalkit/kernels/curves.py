"""Curves and interactions for a default regression, chosen as the effect estimators choose theirs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from causalkit.data import Dataset
from causalkit.kernels.protocol import Values
from causalkit.regression.basis import Basis, Smooth, Tabled, Term
from causalkit.regression.fitting import Response
from causalkit.regression.selection import flexible


@dataclass(frozen=True, eq=False)
class Curves:
    """The columns of a design, less the intercept, in place of a regression's plain terms."""

    basis: Basis
    terms: tuple[Term, ...]

    @classmethod
    def asked_for(
        cls, rows: Dataset, parents: Sequence[str], responses: Sequence[np.ndarray]
    ) -> Curves | None:
        """The terms that any of `responses` clearly needs, or None if main effects will do."""
        basis = Basis(rows, parents)
        terms: tuple[Term, ...] = ()
        for values in responses:
            response = Response(values.astype(float), rows.weights, (0, 1) if values.dtype == bool else None)
            terms = flexible(basis, parents, rows, response, terms).terms[1:]
        return cls(basis, terms) if len(terms) > len(basis.lines(parents)) else None

    def columns(self, parents: Values) -> np.ndarray:
        return self.basis.design(self.terms, {node: parents[node] for node in self.basis.nodes})

    @property
    def labels(self) -> list[str]:
        def label(node: str, column: int) -> str:
            named = self.basis.nodes[node].labels
            return named[column] if column < len(named) else f"curve {column} of {node}"

        return [" × ".join(label(*factor) for factor in term) for term in self.terms]

    def record(self) -> dict[str, Any]:
        return {"terms": self.terms, "nodes": {node: asdict(self._needed(node)) for node in self.basis.nodes}}

    @classmethod
    def restore(cls, record: Mapping[str, Any]) -> Curves:
        basis = Basis.__new__(Basis)
        basis.nodes = {
            n: (Tabled if "table" in part else Smooth)(**part) for n, part in record["nodes"].items()
        }
        return cls(basis, record["terms"])

    def _needed(self, node: str) -> Smooth | Tabled:
        """Quantiles are cells of the data, so those that no term reads stay out of a saved model."""
        part, used = self.basis.nodes[node], [k for term in self.terms for name, k in term if name == node]
        if isinstance(part, Tabled):
            return part
        cuts = np.where(np.isin(part.size + np.arange(len(part.cuts)), used), part.cuts, np.nan)
        return replace(
            part, cuts=cuts, knots=part.knots if any(1 < k < part.size for k in used) else np.empty(0)
        )
