"""Writes reference.md from the docstrings. A test fails when the page is out of date."""

import functools
import inspect
import re
from pathlib import Path

import causalkit as ck

PAGE = Path(__file__).with_name("reference.md")
SECTIONS = {
    "Models and answers": "Model Answer load changes",
    "Questions": "Query Effect Contrast Event Mean MostProbable World Between Not Shift Policy parse",
    "Kernels": "Table Linear GLM Learner Distribution Equation Neural Flow VAE Kernel Structural Variable",
    "Graphs": "Graph identify do_rule invariant instruments unlabelled_helps",
    "Graphs and data": "independence falsify discover stability compare score",
    "Counterfactuals": "causation mediation",
    "Tables and reports": "datasets.load datasets.names datasets.source datasets.survey_model read_table "
    "write_report",
    "Errors": "CausalKitError GraphError DataError ModelError QueryError ImpossibleEvidence NotIdentified "
    "BackendError",
}
WITH_MEMBERS = {"Model", "Answer", "Graph", "Kernel", "Structural"}
FOR_ROUTES = {"evolved", "task", "filled", "noting", "refusals", "ends", "known", "ordered", "require"}


def entry(name, thing, level):
    """A heading, the call, and the docstring with its example fenced."""
    function = getattr(thing, "fget", None) or getattr(thing, "func", None)
    call = ""
    if (
        function is None
        and name not in ("Answer", "Structural")
        and "Error" not in str(getattr(thing, "__mro__", ""))
    ):
        parameters = list(inspect.signature(thing).parameters.values())
        method = "." in name and level > 3 and inspect.isfunction(thing)
        bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters[method:]]
        call = f"`{name}{inspect.Signature(bare)}`\n\n"
    text = inspect.getdoc(function or thing) or ""
    text = re.sub(
        r"(^>>> .*\n?(?:.+\n?)*)", lambda found: f"```pycon\n{found[1].rstrip()}\n```\n", text, flags=re.M
    )
    return f"{'#' * level} {name}\n\n{call}{text.strip()}\n"


def page():
    parts = ["# Reference\n\nEvery public name. `python docs/make_reference.py` writes this page.\n"]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}\n")
        for name in names.split():
            thing = functools.reduce(getattr, name.split("."), ck)
            parts.append(entry(name, thing, 3))
            for member in vars(thing) if name in WITH_MEMBERS else ():
                value = getattr(thing, member)
                documented = inspect.isroutine(value) or isinstance(
                    value, property | functools.cached_property
                )
                if documented and value.__doc__ and not member.startswith("_") and member not in FOR_ROUTES:
                    parts.append(entry(f"{name}.{member}", value, 4))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
