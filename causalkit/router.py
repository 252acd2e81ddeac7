"""Which route answers a question. docs/architecture.md walks through the same order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from causalkit import caveats, counterfactual, estimation
from causalkit.answer import Answer, Refusal
from causalkit.engines import experiments, formula, kernels, sampling, surrogate
from causalkit.engines.network import needs, own_kernels
from causalkit.errors import QueryError
from causalkit.graph.equivalence import possible_descendants
from causalkit.identification import Identification, identify_nodes, lacking
from causalkit.identification import partial as unidentified
from causalkit.kernels import Kernel, Table
from causalkit.names import choose, listing, unknown
from causalkit.query.question import Comparison
from causalkit.task import Task, by_halves, by_pattern, row_by_row

ENGINES = ("auto", "pgmpy", "einsum", "gaussian", "pyro", "dowhy")
ASSUMPTIONS = ("latent kernels", "additive noise", "monotonicity")


def answer(task: Task) -> Answer:
    """Check the settings, send the question down its route, and note what every answer must say."""
    choose("engine", task.engine, ENGINES, QueryError)
    choose("method", task.method or "importance", (*sampling.METHODS, *estimation.METHODS), QueryError)
    for assumption in task.assume:
        choose("assumption", assumption, ASSUMPTIONS, QueryError)
    if misplaced := task.options.keys() & {"do", "given", "factual"}:
        raise QueryError(
            f"{listing(sorted(misplaced))} is part of the question: write ck.Query(target, do=...)."
        )
    found = _route(task)
    if (strays := task.options.keys() - task.read) and found.estimate is not None:
        choices = ["engine", "method", "assume", "seed", *sorted(task.read)]
        raise QueryError(unknown(f"option for the {found.engine} engine", min(strays), choices))
    return caveats.added(found, task)


def trusts(task: Task, nodes: Sequence[str]) -> bool:
    """Whether these kernels may answer as they are, with no identification first.

    Kernels given in full are the user's assumptions. Those learned around a latent node are not.
    """
    model = task.model
    if model.graph.kind not in ("dag", "admg") or not all(node in model.kernels for node in nodes):
        return False
    return "latent kernels" in task.assume or model.kernels.guessed.isdisjoint(nodes)


def _route(task: Task) -> Answer:
    question = task.single
    alike = not isinstance(task.question, Comparison) or _alike(task.question)
    if any(half.counterfactual for half in task.question.halves):
        in_one_group = alike and _estimable(task) and (estimation.requested(task) or not _dense(task))
        return by_pattern(_identified if in_one_group else counterfactual.answer, task)
    if not alike:
        return by_halves(_route, task)
    if estimation.requested(task):
        return by_pattern(_identified, task)
    nodes = own_kernels(needs(task.model.graph, question)[0], question)
    if trusts(task, nodes) and _kernels_come_first(task, nodes):
        if counterfactual.enumerable(task, nodes):
            return by_pattern(counterfactual.answer, task)
        return kernels.answer(task)
    lacking.require_kernels_or_rows(task.model, nodes)
    return by_pattern(_identified, task)


def _kernels_come_first(task: Task, nodes: Sequence[str]) -> bool:
    """The user's own kernels do, and on a fully observed DAG all do, unless an estimator is sounder."""
    model = task.model
    if not nodes or not model.kernels.chosen.isdisjoint(nodes) or "latent kernels" in task.assume:
        return True
    if task.engine != "auto" or task.method or (model.rows is not None and model.rows.intervened):
        return True
    if model.graph.kind != "dag" or model.graph.latent:
        return False
    tables = all(n not in model.kernels.pending and isinstance(model.kernels[n], Table) for n in nodes)
    return tables or not _estimable(task)


def _identified(task: Task) -> Answer:
    """Identify the question on the graph, then work the formula out from the rows."""
    question, graph = task.single, task.model.graph
    if refusal := _unaskable(task):
        return Answer(question=task.question, engine="", refusal=refusal)
    found = identify_nodes(graph, question.outcomes, question.treatments, _context(task))
    if not (found.identified and _observed(task)) and (tried := experiments.answer(task, _route)):
        return tried
    if estimation.requested(task) and (found.identified or estimation.by_instrument(task)):
        return estimation.answer(task, found)
    if not found.identified:
        return row_by_row(partial(unidentified.answer, identification=found), task)
    nodes = own_kernels(needs(graph, question)[0], question)
    if nodes and task.model.kernels.chosen.issuperset(nodes):
        return kernels.answer(task)
    if task.engine in ("auto", "einsum") and not task.method and not question.soft and _dense(task, found):
        return row_by_row(partial(formula.answer, identification=found), task)
    if task.engine == "auto" and not task.method and _estimable(task):
        return estimation.answer(task, found)
    return surrogate.answer(task, found, _context(task))


def _unaskable(task: Task) -> Refusal | None:
    """A question about a latent node, or a policy whose inputs this class of graphs allows to follow it."""
    question, graph = task.single, task.model.graph
    if latent := [
        n for n in (*question.outcomes, *question.treatments, *_context(task)) if n in graph.latent
    ]:
        return lacking.unmeasured(latent)
    for node, setting in question.do.items():
        inputs = setting.family.inputs if isinstance(setting, Kernel) else ()
        if later := [name for name in inputs if name in possible_descendants(graph, node)]:
            reason = f"The policy for {node} reads {listing(later)}, which may come after it."
            return Refusal("graph", f"{reason} Directing the edges between them would settle it.")
    return None


def _observed(task: Task) -> bool:
    """Whether any row is from no experiment."""
    rows = task.model.rows
    return rows is None or bool(rows.natural(rows.intervened).total)


def _context(task: Task) -> tuple[str, ...]:
    """What the question conditions on, and what its policies read."""
    question = task.single
    inputs = [name for s in question.do.values() if isinstance(s, Kernel) for name in s.family.inputs]
    return tuple(node for node in dict.fromkeys([*question.conditions, *inputs]) if node not in question.do)


def _alike(comparison: Comparison) -> bool:
    """Whether both halves name the same nodes in the same roles, and so can share one identification."""
    first, second = (
        (half.asks, half.targets, set(half.do), set(half.given), set(half.factual), half.soft)
        for half in comparison.halves
    )
    return first == second


def _estimable(task: Task) -> bool:
    """Whether this is an effect estimator's job: a mean or a probability under `do`, from plain columns."""
    model, question = task.model, task.single
    if not question.do or question.asks == "mode" or any(isinstance(s, Kernel) for s in question.do.values()):
        return False
    if not all(isinstance(key, str) for key in (*question.targets, *question.given)):
        return False
    if question.factual.keys() - question.do.keys() or question.do.keys() & question.outcomes:
        return False
    if not set(model.graph.descendants(question.treatments)).isdisjoint(question.conditions):
        return False
    upstream = model.graph.ancestors([*question.outcomes, *question.treatments, *question.conditions])
    if question.factual and (task.assume or not model.kernels.chosen.isdisjoint(upstream)):
        return False
    return all(model.schema[n].plain for n in upstream if n in model.schema)


def _dense(task: Task, found: Identification | None = None) -> bool:
    """Whether the formula's nodes are all discrete, with strata full enough to be counted."""
    question, model = task.single, task.model
    strata = [*question.treatments, *question.conditions]
    if found is None:
        involved = model.graph.ancestors([*question.outcomes, *strata])
        strata += model.graph.parents(question.outcomes)
    else:
        involved = (*question.outcomes, *strata, *(found.formula.nodes if found.formula else ()))
        strata += found.adjustment if found.strategy == "adjustment" else ()
    if not all(model.schema[node].discrete for node in involved if node in model.graph.observed):
        return False
    strata = [node for node in dict.fromkeys(strata) if node in model.graph.observed]
    return (found is not None and found.strategy == "general") or not task.rows.sparse(strata)
