"""`Model.attribute`: the checks that both kinds of attribution share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from causalkit.attribution import change, unit
from causalkit.attribution.result import Attribution
from causalkit.errors import NotIdentified, QueryError
from causalkit.identification.lacking import require_kernels_or_rows
from causalkit.names import Names, as_names, choose, listing
from causalkit.query import Event, Mean, Query, readout
from causalkit.query.resolution import resolve
from causalkit.task import Task

if TYPE_CHECKING:
    from causalkit.model import Model


def attribute(
    model: Model,
    outcome: str | Event,
    case: Any = None,
    *,
    before: Any = None,
    after: Any = None,
    counts: Any = None,
    assume: Names = (),
    seed: int = 0,
) -> Attribution:
    """Shapley shares of a `case`'s distance from the usual outcome, or of a change between two data sets.

    `outcome` is a node that holds numbers, or an `Event`. A case is a mapping or one row of a frame, and
    needs structural kernels or `assume`, as a counterfactual does. `before` defaults to the rows that the
    model was fitted on, and `counts` names a column of both.

    >>> from causalkit import Linear, Model
    >>> model = Model("X -> Y", {"X": Linear(sd=1), "Y": Linear({"X": 2}, sd=1)})
    >>> model.attribute("Y", {"X": 4, "Y": 9}).shares.round().to_dict()
    {'X': 8.0, 'Y': 1.0}
    """
    if (case is None) == (after is None) or (case is not None and not (before is None and counts is None)):
        raise QueryError(
            "Give either one case, as in attribute('Y', row), or two data sets, as in "
            "attribute('Y', before=old, after=new)."
        )
    if not isinstance(outcome, str | Event):
        raise QueryError(f"The outcome is one node or an Event, not {outcome!r}.")
    if isinstance(outcome, str) and (variable := model.variable(outcome)).discrete and not variable.numeric:
        example = f"Event({{{outcome!r}: {variable.states[-1]!r}}})"
        raise QueryError(f"{outcome} is {variable}. Name the state to explain, as in {example}.")
    query = Query(outcome if isinstance(outcome, Event) else Mean(outcome))
    graph = model.graph
    if graph.kind not in ("dag", "admg"):
        raise NotIdentified(
            f"Can't tell: this {graph.kind.upper()} does not fix the mechanisms. Choose one DAG."
        )
    causes = set(graph.ancestors(query.targets))  # type: ignore[arg-type]
    nodes = [node for node in graph.order if node in causes]
    if case is not None:
        return unit.explain(_task(model, query, nodes, assume, seed), nodes, case)
    fits = change.fitted(model, before, after, counts, seed)
    old, new = (_task(fit, query, nodes, assume, seed) for fit in fits)
    return change.explain(old, new, nodes)


def _task(model: Model, query: Query, nodes: list[str], assume: Names, seed: int) -> Task:
    from causalkit import router

    question = resolve(query, model)
    if readout.shape(question.halves[0]):
        raise QueryError(
            f"Shares need one number to explain, and {query} is an array. Choose another outcome."
        )
    for name in as_names(assume):
        choose("assumption", name, router.ASSUMPTIONS, QueryError)
    task = Task(model, question, assume=frozenset(as_names(assume)), seed=seed)
    if hidden := [node for node in nodes if not router.trusts(task, [node])]:
        require_kernels_or_rows(model, hidden)
        raise NotIdentified(
            f"Can't tell: hidden causes keep the data from showing the mechanism of {listing(hidden)}. "
            'Measure them, give the kernels in full, or accept learned ones with assume="latent kernels".'
        )
    return task
