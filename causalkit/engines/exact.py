"""Exact inference over discrete nodes, by pgmpy or by our own contraction."""

import math
from collections.abc import Sequence

import numpy as np

from causalkit import contraction
from causalkit.contraction import SAFE_TOTAL, Factor
from causalkit.engines import factors
from causalkit.engines.network import Network, Result
from causalkit.query import readout
from causalkit.query.question import Each, Is, Question
from causalkit_adapters.pgmpy import PgmpyAdapter


def suits_pgmpy(network: Network, question: Question) -> bool:
    """pgmpy answers one row at a time, and only in greedy order, which may be far too large."""
    if question.index is not None or question.asks == "mode":
        return False
    return contraction.plan(_factors(network, question), question.outcomes).greedy


def by_pgmpy(network: Network, question: Question) -> Result:
    tables = _factors(network, question)
    joint = PgmpyAdapter.eliminate(tables, question.outcomes)
    # pgmpy does not rescale, so a tiny total may be underflow rather than impossible evidence.
    if not joint.sum() > SAFE_TOTAL:
        return by_einsum(network, question)
    return _result(network, question, tables, joint, np.zeros(()))


def by_einsum(network: Network, question: Question) -> Result:
    tables = _factors(network, question)
    if question.asks == "mode" and question.index is None:
        return _mode(network, question, tables)
    return _result(network, question, tables, *contraction.contract_scaled(tables, question.outcomes))


def estimate(network: Network, question: Question) -> np.ndarray:
    """The estimate alone, for the many networks behind an interval."""
    joint, _ = contraction.contract_scaled(_factors(network, question), question.outcomes)
    return readout.from_table(question, _normalised(joint, len(question.targets))[0])


def log_evidence(network: Network) -> np.ndarray:
    """The log probability of the evidence in each row."""
    tables, log_scale = factors.factors(network)
    return _log_total(tables) + log_scale


def _factors(network: Network, question: Question) -> list[Factor]:
    tables, _ = factors.factors(network)
    for node in question.outcomes:
        if (values := network.known.get(node)) is not None:
            tables.append(
                factors.allowed(network.schema[node], Is(values[0]) if len(values) == 1 else Each(values))
            )
    return tables


def _log_total(tables: Sequence[Factor]) -> np.ndarray:
    total, log_scale = contraction.contract_scaled(tables, ())
    with np.errstate(divide="ignore"):
        return np.log(total) + log_scale


def _normalised(joint: np.ndarray, targets: int) -> tuple[np.ndarray, np.ndarray]:
    total = joint.sum(axis=tuple(range(-targets, 0)), keepdims=True)
    return joint / np.where(total > 0, total, np.nan), total.reshape(joint.shape[:-targets])


def _result(
    network: Network, question: Question, tables: list[Factor], joint: np.ndarray, log_scale: np.ndarray
) -> Result:
    joint, total = _normalised(joint, len(question.targets))
    found = readout.from_table(question, joint)
    if not (masks := list(factors.seen_only(network).values())):
        return Result(found, impossible=total == 0)
    part, part_scale = contraction.contract_scaled(tables + masks, question.outcomes)
    part, part_total = _normalised(part, len(question.targets))
    with np.errstate(divide="ignore", invalid="ignore"):
        unseen = (
            np.nan_to_num(1 - np.exp(np.log(part_total / total) + part_scale - log_scale))
            .round(12)
            .clip(0, 1)
        )
    limits = None
    if not network.observed and question.asks != "mode":
        # With nothing observed downstream, the unseen rows move their own share of the answer and no more.
        share = unseen.reshape(unseen.shape + (1,) * len(readout.shape(question)))
        settled = (1 - share) * readout.from_table(question, np.nan_to_num(part))
        least, most = readout.extremes(question)
        limits = settled + share * least, settled + share * most
    return Result(found, unseen, total == 0, limits)


def _mode(network: Network, question: Question, tables: list[Factor]) -> Result:
    total = _log_total(tables)
    if total == -np.inf:
        return Result(np.full(len(question.targets), np.nan), impossible=True)
    best = contraction.maximise(tables, question.outcomes)
    chosen = [factors.allowed(network.schema[node], Is(best[node])) for node in question.outcomes]
    seen = _log_total([*tables, *factors.seen_only(network).values()])
    return Result(
        np.array([best[node] for node in question.outcomes], dtype=float),
        max(0.0, round(1 - math.exp(seen - total), 12)),
        diagnostics={"probability": math.exp(_log_total(tables + chosen) - total)},
    )
