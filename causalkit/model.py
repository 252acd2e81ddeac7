"""A graph, a kernel for each node, and one `query` for all three rungs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from causalkit import attribution, decision, estimation, router, storage
from causalkit.answer import Answer
from causalkit.data import Dataset, Schema, Variable, read
from causalkit.display import models
from causalkit.display.card import Card, Shown
from causalkit.engines import exports, likelihood, simulation
from causalkit.errors import ModelError, QueryError
from causalkit.graph import Graph
from causalkit.kernels import Kernel
from causalkit.learning import binding, fitting, surgery
from causalkit.learning.collection import Kernels
from causalkit.names import Names, as_names, choose
from causalkit.query import Contrast, Effect, Query, encoding
from causalkit.query.parser import as_query
from causalkit.query.question import Question
from causalkit.query.resolution import resolve
from causalkit.seeds import as_seed
from causalkit.task import Task


class Model(Shown):
    """A causal model. It is immutable: `fit`, `replace` and `do` return new ones.

    `kernels` maps nodes to kernels, either given in full or to be learned; the other nodes get defaults
    at `fit`. `types` maps columns to "discrete" or "continuous" where the guess would be wrong.

    >>> from causalkit import Linear
    >>> model = Model("X -> Y", {"X": Linear(sd=1), "Y": Linear({"X": 2}, sd=1)})
    >>> model.query("E[Y | do(X=3)]").value
    6.0
    """

    graph: Graph
    schema: Schema
    """The type and states of each node, which every engine works from."""
    specified: Mapping[str, Kernel]
    """The kernels as the user gave them."""
    types: Mapping[str, str]
    kernels: Kernels
    rows: Dataset | None = None
    """The model's own encoded copy of the data that it was fitted on."""
    diagnostics: Mapping[str, Any] = {}
    """What EM or a Bayesian fit reported."""
    intervention: tuple[Model, Mapping[str, Any]] | None = None
    """For the result of `do`: the model before it, and the encoded settings."""

    def __init__(
        self,
        graph: Graph | str,
        kernels: Mapping[str, Kernel] | None = None,
        *,
        types: Mapping[str, str] | None = None,
    ) -> None:
        graph = graph if isinstance(graph, Graph) else Graph(graph)
        specified = binding.checked(graph, kernels)
        schema = binding.presumed(graph, specified) | binding.declarations(graph, specified)[0]
        families = binding.families(graph, schema)
        given = {
            n: binding.bound(k, families[n]) for n, k in specified.items() if k.complete and n in families
        }
        vars(self).update(
            graph=graph,
            specified=specified,
            types=dict(zip(graph.known(list(types or ())), (types or {}).values(), strict=True)),
            schema=schema,
            kernels=Kernels(given, chosen=frozenset(given), guessed=binding.guessed(graph, given)),
        )

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            f"A model is immutable, so its {name} cannot be set. Build a new one, or use replace()."
        )

    @classmethod
    def from_pgmpy(cls, network: Any) -> Model:
        """The model of a pgmpy `DiscreteBayesianNetwork` or `LinearGaussianBayesianNetwork`."""
        return cls(*exports.from_pgmpy(network))

    def fit(
        self,
        data: Any,
        *,
        counts: Any = None,
        seed: int = 0,
        types: Mapping[str, str] | None = None,
        nodes: Names | None = None,
        intervened: Any = (),
        clusters: Any = None,
        method: str | None = None,
        **options: Any,
    ) -> Model:
        """A new model that has learned, from `data`, every kernel that was not given in full.

        `counts` says how often each row occurred, and `clusters` which rows belong together. `nodes`
        refits those kernels alone and keeps the rest. `intervened` names the nodes that an experiment
        set, or maps each to a true/false column. `method` is "nuts" or "svi" for a Bayesian fit.
        """
        return fitting.fit(
            self,
            data,
            None if nodes is None else self.graph.known(nodes),
            {**self.types, **(types or {})},
            {"counts": counts, "intervened": intervened, "clusters": clusters},
            {"seed": as_seed(seed), "method": method, **options},
        )

    def query(
        self,
        query: str | Query | Effect | Contrast,
        *,
        engine: str = "auto",
        seed: int = 0,
        method: str | None = None,
        assume: Names = (),
        **options: Any,
    ) -> Answer:
        """Answer a question, or say why it cannot be answered.

        `engine` is "pgmpy", "einsum", "gaussian", "pyro" or "dowhy", and `method` names a sampler or an
        estimator, which takes its `options` here. `assume` opts in to "latent kernels", "additive
        noise" or "monotonicity".
        """
        query = as_query(query)
        task = self.task(resolve(query, self), engine, method, frozenset(as_names(assume)), seed, options)
        answer = router.answer(task)
        return replace(answer, query=query, draw=answer.draw or simulation.on_demand(task, answer))

    def sample(
        self, n: int, *, do: Mapping[str, Any] | None = None, seed: int = 0, assume: Names = ()
    ) -> Any:
        """`n` rows drawn from the model: a frame, or a dict of arrays when a node is an image."""
        if not isinstance(n, Integral) or n < 1:
            raise QueryError(f"The number of rows must be a whole number, 1 or more, not {n!r}.")
        nodes = tuple(
            node for node in self.graph.nodes if node in self.schema or node not in self.graph.latent
        )
        question = Question(self.schema, "mean", nodes, do=self._settings(do))
        return simulation.sample(self.task(question, assume=frozenset(as_names(assume)), seed=seed), int(n))

    def do(self, interventions: Mapping[str, Any] | None = None, /, **more: Any) -> Model:
        """The model after an intervention. Its answers are those of the same questions under `do`."""
        return surgery.intervened(self, self._settings({**(interventions or {}), **more}))

    def replace(self, kernels: Mapping[str, Kernel], *, seed: int = 0) -> Model:
        """The model with these kernels swapped in. Any not given in full learn from its rows."""
        return surgery.swapped(self, binding.checked(self.graph, kernels), as_seed(seed))

    def log_likelihood(self, data: Any = None, *, counts: Any = None, intervened: Any = ()) -> float:
        """The log probability of `data`, or of the model's own rows. Empty cells are summed over."""
        if data is None and self.rows is None:
            raise ModelError("This model was not fitted on any rows. Pass the data to score.")
        nodes, schema = self.graph.observed, self.schema
        rows = read(
            self.rows if data is None else data, nodes, counts=counts, intervened=intervened, declared=schema
        )
        return likelihood.total(self, rows)

    # Each of these is a function of a model, documented where it is written.
    refute = estimation.refute
    decide = decision.decide
    attribute = attribution.attribute
    save = storage.save
    to_dowhy = estimation.to_dowhy

    def to_pgmpy(self) -> Any:
        """The model as a pgmpy network, if it is all discrete or all linear Gaussian."""
        return exports.to_pgmpy(self)

    def to_pyro(self) -> Callable[..., Any]:
        """The model as a Pyro program of `size`, on one plate. Discrete sites hold positions."""
        return exports.to_pyro(self)

    def variable(self, node: str) -> Variable:
        """The type and states of a node."""
        if node not in self.schema:
            choose("node", node, self.graph.nodes, QueryError)
            if node in self.graph.latent:
                raise QueryError(
                    f"{node} is latent and has no kernel, so it has no values. Give it one, or leave it out."
                )
            raise ModelError(
                f"The model knows nothing of {node} yet. Call model.fit(data), or give its kernel in full."
            )
        return self.schema[node]

    def task(self, question: Any, *settings: Any, **named: Any) -> Task:
        """What routes are handed. After `do`, the question goes to the model before it."""
        if self.intervention is None or any(half.counterfactual for half in question.halves):
            return Task(self, question, *settings, **named)
        before, done = self.intervention
        return Task(before, surgery.under(done, question), *settings, **named)

    def evolved(self, **attributes: Any) -> Model:
        """A copy with some attributes changed, for the code that builds models."""
        twin = copy.copy(self)
        vars(twin).update(attributes)
        return twin

    def _settings(self, do: Any) -> dict[str, Any]:
        if not isinstance(do, Mapping | None):
            raise QueryError(f"do= takes a mapping such as {{'X': 1}}, not {do!r}.")
        return encoding.settings(dict(do or {}), self)

    def _card(self) -> Card:
        return models.card(self)
