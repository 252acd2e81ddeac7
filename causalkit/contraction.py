"""Sums of products of tables: the one routine behind batches, large networks, EM and formulas.

A factor is `(scope, values)`. The last axes of `values` follow `scope`. Any axes before those are
batch axes (rows of evidence, draws of the tables), which broadcast and are never summed over.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from causalkit import elimination
from causalkit.elimination import Plan, Scope, Step
from causalkit.errors import QueryError

Factor = tuple[Scope, np.ndarray]

MOST_CELLS = 2**26
"""The largest table that exact inference may make: half a gigabyte."""

MOST_WORK = 2 * 10**10
"""The most multiplications for one question: about a minute."""

SAFE_TOTAL = 1e-200
"""A total above this lost nothing that matters to underflow."""

_CHUNK_CELLS = 2**21
_WORTH_BLAS = 50_000
_ONE: Factor = ((), np.ones(()))


class TooLarge(QueryError):
    """Exact inference would not fit in memory. Raised before anything is allocated."""


def check_size(cells: int, work: int = 0) -> None:
    if cells > MOST_CELLS or work > MOST_WORK:
        raise TooLarge(
            f"An exact answer needs a table of about 10^{math.log10(cells):.0f} cells and is too large to "
            f'work out (the limit is {MOST_CELLS:,} cells). Ask about fewer nodes, or use engine="pyro".'
        )


def plan(factors: Sequence[Factor], keep: Scope) -> Plan:
    """How `contract` would proceed. Raises `TooLarge` if it could not."""
    found = _plan(tuple([(tuple(scope), values.shape) for scope, values in _padded(factors)]), tuple(keep))
    check_size(found.largest, found.work)
    return found


def contract(factors: Sequence[Factor], keep: Scope) -> np.ndarray:
    """The product of the factors, summed over all but `keep`, with the batch axes first.

    >>> contract([(("a",), np.array([0.5, 0.5])), (("a", "b"), np.eye(2))], ("b",)).tolist()
    [0.5, 0.5]
    """
    table, log_scale = contract_scaled(factors, keep)
    return table * np.exp(log_scale).reshape(log_scale.shape + (1,) * len(keep))


def contract_scaled(factors: Sequence[Factor], keep: Scope) -> tuple[np.ndarray, np.ndarray]:
    """As `contract`, safe from underflow: the result is `table * exp(log_scale)`, one scale a batch row."""
    steps, batch = plan(factors, keep), _batch_shape(factors)
    if not batch:
        operands = [values for _, values in _padded(factors)]
        if SAFE_TOTAL < (table := _forward(steps, operands)).sum() < np.inf:
            return table, np.zeros(())
    tables, scales = [], []
    for _, operands in _chunks(factors, batch, steps.largest):
        products, divisors = _forward_rescaled(steps, operands, remember=False)
        tables.append(np.moveaxis(products[-1], -1, 0))
        scales.append(sum(np.log(divisor) for divisor in divisors))
    table = np.concatenate(tables)
    return table.reshape(batch + table.shape[1:]), np.concatenate(scales).reshape(batch)


def beliefs(factors: Sequence[Factor], weights: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The posterior over each factor's scope times each row's weight, and each row's log total.

    There is one batch axis, as long as `weights`. A factor without it gets the sum over the rows.
    One backward pass through the plan gives them all (Darwiche 2003).
    """
    steps = plan(factors, ())
    parts, totals = [], []
    for rows, operands in _chunks(factors, weights.shape, steps.work // 4):
        products, divisors = _forward_rescaled(steps, operands, remember=True)
        total = np.broadcast_to(products[-1], weights[rows].shape)
        with np.errstate(divide="ignore"):
            totals.append(np.log(total) + sum(np.log(divisor) for divisor in divisors))
        slope = np.divide(weights[rows], total, out=np.zeros(total.shape), where=total > 0)
        found = _backward(steps, products, divisors, slope)
        parts.append(
            [
                found[n] if v.ndim > len(s) else found[n].sum(-1, keepdims=True)
                for n, (s, v) in enumerate(factors)
            ]
        )
    masses = []
    for position, (scope, values) in enumerate(factors):
        mass = np.concatenate([np.moveaxis(part[position], -1, 0) for part in parts])
        masses.append(mass if values.ndim > len(scope) else mass.sum(axis=0))
    return masses, np.concatenate(totals)


def maximise(factors: Sequence[Factor], keep: Scope) -> dict[Hashable, int]:
    """The states of `keep` with the largest sum over all else, without building their joint table."""
    size = {name: n for scope, values in factors for name, n in zip(scope, values.shape, strict=True)}
    pool, choices = list(factors), []
    for phase in ([name for name in size if name not in keep], keep):
        for name in elimination.min_fill([scope for scope, _ in pool], size, phase):
            bucket = [factor for factor in pool if name in factor[0]]
            rest = tuple(dict.fromkeys(other for scope, _ in bucket for other in scope if other != name))
            table, _ = contract_scaled(bucket, (*rest, name))
            pool = [factor for factor in pool if name not in factor[0]]
            pool.append((rest, table.max(axis=-1) if name in keep else table.sum(axis=-1)))
            if name in keep:
                choices.append((name, rest, table.argmax(axis=-1)))
    best: dict[Hashable, int] = {}
    for name, rest, choice in reversed(choices):
        best[name] = int(choice[tuple(best[other] for other in rest)])
    return best


@lru_cache(maxsize=512)
def _plan(shapes: tuple[tuple[Scope, tuple[int, ...]], ...], keep: Scope) -> Plan:
    sizes = {
        name: size for scope, shape in shapes for name, size in zip(scope[::-1], shape[::-1], strict=False)
    }
    return elimination.plan([scope for scope, _ in shapes], sizes, keep)


def _padded(factors: Sequence[Factor]) -> Sequence[Factor]:
    return [*factors, *[_ONE] * (2 - len(factors))]


def _batch_shape(factors: Sequence[Factor]) -> tuple[int, ...]:
    shapes = {
        values.shape[: values.ndim - len(scope)] for scope, values in factors if values.ndim > len(scope)
    }
    return np.broadcast_shapes(*shapes) if shapes else ()


def _chunks(
    factors: Sequence[Factor], batch: tuple[int, ...], cells: int
) -> Iterator[tuple[slice, list[np.ndarray]]]:
    """Operands for as many rows as suit the cache. Rows go last, where numpy's inner loop is."""
    flat = []
    for scope, values in _padded(factors):
        shape = values.shape[values.ndim - len(scope) :]
        rows = values if shape == values.shape else np.broadcast_to(values, batch + shape)
        flat.append(np.moveaxis(rows.reshape(-1, *shape), 0, -1))
    length = max(1, _CHUNK_CELLS // max(cells, 1))
    for start in range(0, math.prod(batch), length):
        part = slice(start, start + length)
        yield part, [np.ascontiguousarray(v if v.shape[-1] == 1 else v[..., part], float) for v in flat]


def _product(subscripts: str, step: Step, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum(subscripts, left, right, optimize=step.work > _WORTH_BLAS)


def _forward(steps: Plan, operands: list[Any]) -> np.ndarray:
    for step in steps.steps:
        operands.append(_product(step.equation, step, operands[step.left], operands[step.right]))
        operands[step.left] = operands[step.right] = None
    return np.asarray(operands[-1], dtype=float)


def _forward_rescaled(steps: Plan, operands: list[Any], remember: bool) -> tuple[list[Any], list[np.ndarray]]:
    divisors = []
    for step in steps.steps:
        a, b, out = step.subscripts
        product = _product(f"{a}...,{b}...->{out}...", step, operands[step.left], operands[step.right])
        peak = product.max(axis=tuple(range(len(out))))
        divisors.append(np.where(peak > 0, peak, 1.0))
        product /= divisors[-1]
        operands.append(product)
        if not remember:
            operands[step.left] = operands[step.right] = None
    return operands, divisors


def _backward(
    steps: Plan, products: list[np.ndarray], divisors: list[np.ndarray], slope: np.ndarray
) -> dict[int, np.ndarray]:
    """Each original operand times the derivative of the weighted log total with respect to it."""
    first_product = len(products) - len(steps.steps)
    slopes = {len(products) - 1: slope}
    for number, step in reversed(list(enumerate(steps.steps))):
        a, b, out = step.subscripts
        upstream = slopes.pop(first_product + number) / divisors[number]
        for this, mine, other, theirs in ((step.left, a, step.right, b), (step.right, b, step.left, a)):
            shared = "".join(letter for letter in mine if letter in out + theirs)
            slopes[this] = _product(f"{out}...,{theirs}...->{shared}...", step, upstream, products[other])
            if this < first_product:
                slopes[this] = np.einsum(f"{mine}...,{shared}...->{mine}...", products[this], slopes[this])
    return slopes
