"""False alarms, power and speed of `independence` and `falsify`."""

import warnings
from typing import Any

import numpy as np

import causalkit as ck
from benchmarks.harness import SHARED_DATA, race, report, seconds, timed
from causalkit.data import read
from causalkit.falsification import implications
from causalkit.falsification.verma import verma_test
from tests.oracles import dependence as samples

MOST_FALSE_ALARMS = 0.07

# The test, the data, how to draw them, rows, the strength of the link for power, and runs without it.
TESTS = [
    *(
        (test, *case, 1000)
        for test in ("chi-square", "g")
        for case in [
            ("Full 3 × 3 tables", samples.full_table, 500, 0.15),
            ("Four rows a stratum", samples.thin_strata, 200, 0.5),
            ("Rare states", samples.rare_states, 600, 0.1),
        ]
    ),
    ("fisher-z", "Straight lines", samples.straight, 300, 0.2, 1000),
    ("mixed", "Straight lines", samples.straight, 300, 0.2, 600),
    ("mixed", "Quadratic fork", samples.quadratic, 200, 0.2, 600),
    ("mixed", "Step", samples.step, 400, 0.2, 600),
    ("mixed", "Product of two causes", samples.interaction, 300, 0.2, 400),
    ("mixed", "Saturating sum of three", samples.saturating, 300, 0.2, 400),
    ("mixed", "Uneven noise", samples.uneven_noise, 300, 0.4, 600),
    ("mixed", "A label and a number", samples.mixed_types, 300, 0.6, 600),
    ("permutation", "Four rows a stratum", samples.thin_strata, 200, 0.3, 400),
    ("permutation", "Quadratic fork", samples.quadratic, 200, 0.3, 400),
    ("kernel", "Sine wave", samples.wave, 400, 0.2, 400),
    ("prediction", "6 × 6 images", samples.images, 300, 0.3, 400),
]


def _row(test: str, data: str, rows: int, null: np.ndarray, linked: np.ndarray) -> dict[str, Any]:
    alarms = (null <= 0.05).mean()
    return {
        "Test": test,
        "Data": data,
        "Rows": f"{rows:,}",
        "Runs": f"{len(null):,}",
        "False alarms": f"{alarms:.1%}" + (" (missed)" if alarms > MOST_FALSE_ALARMS else ""),
        "Power": f"{(linked <= 0.05).mean():.0%}",
    }


def _single_tests() -> list[dict[str, Any]]:
    table = []
    for test, data, sample, rows, link, runs in TESTS:
        null = samples.p_values(sample, rows, runs=runs, test=test)
        table.append(_row(test, data, rows, null, samples.p_values(sample, rows, link, runs=100, test=test)))
    # Here the null hypothesis is a partial correlation of 0.1, and power is the chance to show its absence.
    null, linked = (
        samples.p_values(samples.quadratic, 2000, link, runs=runs, test="equivalence")
        for link, runs in [(0.1 / (1 - 0.1**2) ** 0.5, 400), (0, 100)]
    )
    return [*table, _row("equivalence", "Quadratic fork", 2000, null, linked)]


def _verma() -> list[dict[str, Any]]:
    [constraint] = samples.VERMA.verma_constraints()
    rng = np.random.default_rng(0)

    def p_values(sample: Any, rows: int, link: float, runs: int) -> np.ndarray:
        return np.array([verma_test(read(sample(rng, rows, link)), constraint).p_value for _ in range(runs)])

    return [
        _row("Verma", data, rows, p_values(sample, rows, 0, 600), p_values(sample, rows, link, 100))
        for data, sample, rows, link in [
            ("Discrete", samples.verma, 300, 0.5),
            ("Discrete", samples.verma, 2000, 0.5),
            ("Discrete", samples.verma, 10_000, 0.5),
            ("Continuous", samples.linear_verma, 1000, 0.2),
        ]
    ]


def _whole_graphs(alarm: Any) -> list[dict[str, Any]]:
    table = []
    for data, sample, graph, rows, link in [
        ("Six curved nodes of mixed types", samples.curved_graph, samples.CURVED, 300, 0.25),
        ("Verma graph", samples.verma, samples.VERMA, 2000, 0.5),
    ]:
        null = samples.p_values(sample, rows, runs=400, graph=graph)
        table.append(
            _row("falsify", data, rows, null, samples.p_values(sample, rows, link, runs=100, graph=graph))
        )
    if alarm is not None:
        pool, edges = alarm.sample(300 * 500, seed=0), alarm.graph.edges
        parts = [pool[start : start + 500] for start in range(0, len(pool), 500)]
        null = [ck.falsify(alarm.graph, part).p_value for part in parts]
        cut = [
            ck.falsify(alarm.graph.edit(remove=[e]), p).p_value for e, p in zip(edges, parts, strict=False)
        ]
        table.append(_row("falsify", "alarm; for power, less one edge", 500, np.array(null), np.array(cut)))
    return table


def _against_pgmpy(alarm: Any, rows: int) -> list[dict[str, str]]:
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.base import DAG
        from pgmpy.ci_tests import ChiSquare
        from pgmpy.metrics import ImpliedCIs

    graph, data = alarm.graph, alarm.sample(rows, seed=1)
    claims = implications.independencies(graph, graph.nodes)
    dag = DAG([(a, b) for a, _, b in graph.edges])

    def ours() -> Any:
        return ck.falsify(graph, data, test="chi-square").table

    def bare_loop() -> dict[str, int]:
        test, dofs = ChiSquare(data), {}
        for claim in claims:
            test(claim.x[0], claim.y[0], list(claim.given))
            dofs[str(claim)] = test.dof_
        return dofs

    return [
        race(
            f"Falsify alarm, {rows:,} rows",
            ours,
            "pgmpy's `ImpliedCIs`",
            lambda: ImpliedCIs("chi_square", show_progress=False).evaluate(data, dag),
            agree=lambda table, theirs: len(table) == len(theirs),
            goal=5,
        ),
        race(
            f"Falsify alarm, {rows:,} rows",
            ours,
            "a bare loop over pgmpy's `ChiSquare`",
            bare_loop,
            agree=lambda table, dofs: dict(zip(table["implication"], table["dof"], strict=True)) == dofs,
            goal=5,
            repeats=7,
        ),
    ]


def main() -> None:
    path = SHARED_DATA / "networks" / "alarm.bif.gz"
    alarm = ck.load(path) if path.exists() else None
    report(
        "Tests of independence and of graphs: false alarms and power",
        "The share of fresh samples rejected at the 5% level when the null hypothesis holds (the goal is at "
        "most 7%), and of further ones with a link added. Fisher z assumes straight lines, so it is run on "
        "those alone. The samples are drawn by `tests/oracles/dependence.py`.",
        [*_single_tests(), *_verma(), *_whole_graphs(alarm)],
    )
    large = samples.interaction(np.random.default_rng(0), 50_000)
    took, _ = timed(lambda: ck.independence(large, "x", "y", ["z0", "z1"], test="kernel"), repeats=1)
    report(
        "Tests of independence and of graphs: speed",
        "Chi-square tests of alarm's 620 pairs that are not adjacent. `ImpliedCIs` is pgmpy's way to test a "
        "graph, and finds a separating set of its own for each pair. The bare loop is handed causalkit's "
        "list of tests, and must agree on every test's degrees of freedom.",
        [
            *(row for rows in (20_000, 200_000) if alarm is not None for row in _against_pgmpy(alarm, rows)),
            {"Work": "Kernel test given two variables, 50,000 rows", "causalkit": seconds(took)},
        ],
    )


if __name__ == "__main__":
    main()
