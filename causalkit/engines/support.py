"""No data, no number: evidence that is impossible, and answers that rest on cases never seen."""

from dataclasses import replace
from typing import Any

import numpy as np

from causalkit.answer import Answer, Refusal
from causalkit.contraction import TooLarge
from causalkit.engines import exact
from causalkit.engines.network import Network, Result, contradicted, needs, network
from causalkit.errors import ImpossibleEvidence
from causalkit.kernels import Kernel, Table
from causalkit.names import listing
from causalkit.task import MOST_UNSEEN, Task

IMPOSSIBLE = "The evidence on {} is impossible: it has probability zero in this model, so nothing follows."
UNSEEN = (
    "{:.0%} of the answer rests on combinations of the parents of {} that the data never showed. "
    "More rows, a prior such as Table(prior=1), or a regression kernel would give a number."
)


def ruled_out(task: Task) -> Any:
    """Whether, in each row, evidence that has no bearing on the targets is impossible all the same."""
    model, question = task.model, task.single
    if not question.given:
        return np.False_
    # Only a kernel that can rule a state out matters here, and only if the evidence bears on its node.
    strict, borne = [], set(question.conditions)
    for node in reversed(needs(model.graph, question)[1]):
        if node in borne and node not in question.do and _may_rule_out(model.kernels.ready.get(node)):
            strict.append(node)
            borne.update(model.kernels[node].family.inputs)
    if not strict:
        return contradicted(question)
    try:
        rest = network(model, question, reversed(strict))
        return contradicted(question) | (exact.log_evidence(rest) == -np.inf)
    except TooLarge:
        return contradicted(question)


def _may_rule_out(kernel: Kernel | None) -> bool:
    if isinstance(kernel, Table):
        return not kernel.positive
    return kernel is not None and kernel.family.discrete and kernel.has_density


def require_possible(task: Task, impossible: Any) -> None:
    """Impossible evidence is an error in a single question. In a batch it costs only its own row."""
    if task.question.index is None and impossible:
        raise ImpossibleEvidence(IMPOSSIBLE.format(listing(task.single.conditions)))


def with_gaps(net: Network) -> dict[str, Kernel]:
    """The kernels for which some parents were never seen, and no prior says what to expect."""
    return {node: k for node, k in net.kernels.items() if not k.covered and not getattr(k, "prior", 0)}


def provenance(net: Network, result: Result) -> dict[str, Any]:
    """What the answer owes to data: the fewest rows behind any of its kernels, and its unseen share."""
    learned = [kernel.observations for kernel in net.kernels.values() if kernel.observations]
    return {"rows_used": round(min(learned)), "unseen": float(np.max(result.unseen))} if learned else {}


def refusing(found: Answer, net: Network, result: Result, impossible: Any) -> Answer:
    """The answer with no number in the rows that are impossible or rest too much on no data."""
    if not np.count_nonzero(impossible | (result.unseen > MOST_UNSEEN)):
        return found
    rows, gappy = len(found.refusals), with_gaps(net)
    unseen, impossible = np.broadcast_to(result.unseen, rows), np.broadcast_to(impossible, rows)
    if not gappy and unseen.max() > MOST_UNSEEN:
        found = found.noting(flags=[f"{unseen.max():.0%} of the answer rests on the prior alone."])
    refused = impossible | ((unseen > MOST_UNSEEN) & bool(gappy))
    if not refused.any():
        return found
    refusals: list[Refusal | None] = [None] * rows
    for row in np.flatnonzero(refused):
        why = IMPOSSIBLE.format("this row") if impossible[row] else UNSEEN.format(unseen[row], listing(gappy))
        refusals[row] = Refusal("data", why)
    if found.question.index is None:
        return replace(found, estimate=None, refusal=refusals[0], limits=result.limits, draw=None)

    blank = found.filled(None)
    refused = refused.reshape(-1, *(1,) * (blank.ndim - 1))

    def replicates() -> np.ndarray | None:
        draws = found.replicates and found.replicates()
        return None if draws is None else np.stack([np.where(refused, blank, draw) for draw in draws])

    limits = result.limits
    return replace(
        found,
        estimate=np.where(refused, blank, result.estimate if found.estimate is None else found.estimate),
        refusal=refusals,
        replicates=replicates,
        limits=limits and (np.where(refused, limits[0], blank), np.where(refused, limits[1], blank)),
    )
