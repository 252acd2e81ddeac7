"""Which estimator answers a question, from which columns; or why none can."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

from causalkit.data import Dataset
from causalkit.errors import QueryError
from causalkit.estimation.plan import METHODS, THROUGH_DOWHY, Plan, Unanswerable
from causalkit.graph import Graph
from causalkit.graph.separation import Nodes
from causalkit.identification import Identification, criteria, identify_nodes, instruments
from causalkit.names import as_names, listing
from causalkit.query.question import Each, Is, Question
from causalkit.query.terms import Shift
from causalkit.regression.selection import ROWS_A_TERM
from causalkit.task import Task

ROWS_A_LEVEL = 200


def requested(task: Task) -> bool:
    """Whether the user asked for an estimator, or has clusters, for which only the estimators allow."""
    if task.engine == "dowhy" or task.method in METHODS or _implied_method(task):
        return True
    model, question = task.model, task.single
    if model.rows is None or not model.rows.clustered or model.rows.intervened:
        return False
    if task.engine != "auto" or task.method or task.assume or model.kernels.chosen or _obstacle(task):
        return False
    found = identify_nodes(model.graph, question.outcomes, question.treatments, question.conditions)
    return found.identified and found.strategy != "general"


def by_instrument(task: Task) -> bool:
    """Whether the user asked for an instrument, which can answer what the graph alone does not."""
    return (task.method or _implied_method(task)) == "iv"


def choose_plan(task: Task, found: Identification) -> Plan:
    """The estimator that the user named, or else the one that suits the identified formula."""
    method = task.method or _implied_method(task) or ("regression" if task.engine == "dowhy" else None)
    engines = ("auto", "dowhy") if method in THROUGH_DOWHY else ("auto",)
    if task.engine not in engines or method not in (*METHODS, None):
        raise QueryError(
            f"engine={task.engine!r} does not go with method={method!r}. Leave one out: "
            f"DoWhy's methods are {listing(map(repr, THROUGH_DOWHY))}."
        )
    if obstacle := _obstacle(task):
        raise Unanswerable("method", obstacle)
    if method == "iv":
        plan = _instrumental(task)
    elif method == "front door" or (method is None and found.strategy == "front door"):
        plan = _front_door(task, found)
    elif found.strategy == "g-formula" and method in (None, "g-formula"):
        plan = _g_formula(task, found)
    elif found.strategy in ("adjustment", "observation"):
        plan = Plan(method or "doubly robust", found.treatments, (*found.adjustment, *found.given))
        if plan.method == "doubly robust":
            plan = replace(plan, precision=_precision(task, found))
        if method is None and _is_small_survey(task.rows, plan):
            plan = replace(plan, method="scale regression", scales=plan.treatments)
    else:
        raise Unanswerable("method", _beyond_regression(found, method))
    if plan.treatments and not set(task.single.factual) <= set(plan.treatments):
        raise Unanswerable(
            "method", "The population can be chosen only by a treatment that affects the outcome."
        )
    for node in plan.predictors:
        if not (variable := task.model.schema[node]).plain:
            raise Unanswerable("method", f"The estimators take numbers and labels, and {node} is {variable}.")
    return _with_learners(plan, task) if method == "dml" else plan


def _implied_method(task: Task) -> str | None:
    if "instrument" in task.options:
        return "iv"
    return "dml" if {"learner", "classifier"} & task.options.keys() else None


def _obstacle(task: Task) -> str | None:
    """What puts a question beyond every estimator."""
    first, graph = task.single, task.model.graph
    for half in task.question.halves:
        plain = all(isinstance(key, str) for key in (*half.targets, *half.given))
        if not (half.do and plain and half.asks != "mode" and half.do.keys().isdisjoint(half.outcomes)):
            return (
                "An estimator works out a mean or a probability under do(...), or the contrast of two. "
                "Leave engine= and method= out for other questions."
            )
        if not all(isinstance(setting, Is | Each | Shift) for setting in half.do.values()):
            return "The estimators take values and shifts in do(...), not distributions or policies."
        if not all(half.variable(node).plain for node in half.outcomes):
            return "The estimators take an outcome that is a number or a label."
        if not all(node in half.do and _is_state(half, node) for node in half.factual):
            return (
                "Of the real world, the estimators can be told only which level of a treatment was received."
            )
        if (half.targets, set(half.do), set(half.given)) != (first.targets, set(first.do), set(first.given)):
            return "An estimator compares two questions about the same nodes. Ask these one at a time."
        if later := set(graph.descendants(half.treatments)).union(half.outcomes) & set(half.conditions):
            return (
                f"Estimators condition only on what precedes the treatment, unlike {listing(sorted(later))}."
            )
        shifted = [node for node, setting in half.do.items() if isinstance(setting, Shift)]
        if any(node in graph.descendants(set(half.do) - {node}) for node in shifted):
            return "The estimators cannot shift a node that another treatment affects. Set it to a value."
    return None


def _is_state(question: Question, node: str) -> bool:
    return question.variable(node).discrete and isinstance(question.factual[node], Is | Each)


def _beyond_regression(found: Identification, method: str | None) -> str:
    if found.strategy != "general":
        return (
            f"method={method!r} needs an adjustment set, and the graph has none. The effect is identified by "
            f"the {found.strategy}: leave method= and engine= out."
        )
    return (
        "The effect is identified, but not by adjustment, the front door or the g-formula, which are the "
        "formulas that can be estimated by regression. Any other is worked out from counts: cut each "
        "continuous variable in it into a few levels, and leave method= and engine= out."
    )


def _is_small_survey(rows: Dataset, plan: Plan) -> bool:
    """Whether the treatments and some covariate are rating scales, with too few rows to weight a level."""
    nodes = plan.covariates + plan.treatments
    scales = {node for node in nodes if rows.schema[node].numeric and rows.schema[node].size > 3}
    if not plan.treatments or not scales > set(plan.treatments):
        return False
    few = all(rows.total < ROWS_A_LEVEL * rows.schema[node].size for node in plan.treatments)
    return few and all(rows.schema[node].discrete for node in nodes) and rows.sparse(nodes)


def _precision(task: Task, found: Identification) -> Nodes:
    """The rest of the efficient adjustment set, if it costs no rows and there are plenty for its terms."""
    graph, rows, held = task.model.graph, task.rows, found.adjustment + found.given
    x, y = found.treatments, found.targets
    if not x or graph.kind not in ("dag", "admg", "cpdag"):
        return ()
    others = [node for node in graph.efficient_adjustment_set(x, y) or () if node not in held]
    others = [n for n in others if rows.schema[n].plain and not rows.has_gaps(n)]
    terms = sum(max(rows.schema[node].size, 2) for node in (*held, *others))
    if not others or rows.total < ROWS_A_TERM * terms or not graph.separated(x, others, held):
        return ()
    return tuple(others) if graph.is_adjustment_set(x, y, [*held, *others]) else ()


def _front_door(task: Task, found: Identification) -> Plan:
    graph, mediators = task.model.graph, found.mediators
    if not mediators and not found.given and found.treatments and graph.kind in ("dag", "admg"):
        mediators = criteria.front_door(graph, found.treatments, found.targets) or ()
    if found.given:
        raise Unanswerable("method", "The front door is estimated for the whole population, not by subgroup.")
    if not mediators:
        raise Unanswerable(
            "graph",
            f"No measured nodes carry the whole effect of {listing(found.do)} free of confounding, so "
            "there is no front door. Leave method= out.",
        )
    return Plan("front door", found.treatments, (), mediators=mediators)


def _g_formula(task: Task, found: Identification) -> Plan:
    if any(half.factual or half.soft for half in task.question.halves):
        raise Unanswerable(
            "method",
            "The g-formula is estimated only for set values, among treated and untreated alike.",
        )
    return Plan("g-formula", found.treatments, found.given + found.covariates[0], ((), *found.covariates[1:]))


def _instrumental(task: Task) -> Plan:
    graph, question = task.model.graph, task.single
    x, y, given = question.treatments, question.outcomes, question.conditions
    named = graph.known(as_names(task.option("instrument") or ()))
    valid = {found.node: found.given for found in instruments(graph, x, y, given)}
    if (strays := [node for node in named if node not in valid]) or not valid:
        raise Unanswerable(
            "graph",
            (f"In this graph, {strays[0]} is not an" if strays else "This graph has no measured")
            + f" instrument: a node that moves {listing(x)}, and is tied to {listing(y)} in no other way."
            + (f" {listing(valid)} would do." if valid else ""),
        )
    # Other causes of the outcome sharpen the estimate, so they are held fixed wherever that is valid.
    causes = set(graph.parents(y)).intersection(graph.observed).difference(graph.descendants(x + y))
    for chosen in [named] if named else [tuple(valid), tuple(valid)[:1]]:
        needed = set(given).union(*(valid[node] for node in chosen)).difference(chosen)
        for held in (needed | causes.difference(chosen), needed):
            if _are_instruments(graph, question, chosen, graph.ordered(held)):
                return Plan("iv", x, graph.ordered(held), scales=x, instruments=chosen)
    raise Unanswerable(
        "graph", f"No one set of covariates makes all of {listing(named)} instruments. Name one."
    )


def _are_instruments(graph: Graph, question: Question, nodes: Sequence[str], held: Nodes) -> bool:
    found = instruments(graph, question.treatments, question.outcomes, held)
    return set(nodes) <= {instrument.node for instrument in found if instrument.given == held}


def _with_learners(plan: Plan, task: Task) -> Plan:
    learner, classifier = task.option("learner"), task.option("classifier")
    folds = task.option("folds", plan.folds)
    for name, given in (("learner", learner), ("classifier", classifier)):
        if given is not None and (isinstance(given, type) or not hasattr(given, "get_params")):
            raise QueryError(f"{name}= takes a scikit-learn estimator such as Ridge(), not {given!r}.")
    if not isinstance(folds, Integral) or int(folds) < 2:
        raise QueryError(f"folds= must be a whole number, 2 or more, not {folds!r}.")
    return replace(plan, learner=learner, classifier=classifier, folds=int(folds))
