"""A formula written out as text, LaTeX or HTML."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from html import escape

from causalkit.identification.formula import Formula, Probability, Ratio, Sum
from causalkit.names import quoted

MOST_PARTS, MOST_NAMES = 100, 40
"""A formula with more parts than this is cut short, and so is a longer list of nodes."""

_LATEX_SIGNS = {
    **{sign: "\\" + sign for sign in "_#$%&{}"},
    **{sign: f"{{{sign}}}" for sign in "<>|"},
    "\\": r"{\backslash}",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
}
_FRACTION = (
    '<span style="display:inline-flex;flex-direction:column;vertical-align:middle;text-align:center;'
    'margin:0 .2em"><span style="border-bottom:1px solid;padding:0 .2em .15em">{}</span>'
    "<span>{}</span></span>"
)


def _latex_name(name: str) -> str:
    """Special signs are set between runs of text: LaTeX and MathJax read them alike only there."""
    if re.fullmatch("[A-Za-z]", name):
        return name
    pieces = re.split(f"([{re.escape(''.join(_LATEX_SIGNS))}])", name)
    return "".join(_LATEX_SIGNS.get(piece, rf"\text{{{piece}}}") for piece in pieces if piece)


@dataclass(frozen=True)
class _Notation:
    name: Callable[[str], str]
    whole: str = "{}"
    probability: str = "P({})"
    bar: str = " | "
    times: str = " "
    sum: str = "Σ_{{{}}} {}"
    brackets: str = "[{}]"
    ratio: str = "[{}] / [{}]"
    prime: str = "'"
    dots: str = "…"


_NOTATIONS = {
    "text": _Notation(quoted),
    "latex": _Notation(
        _latex_name,
        bar=r" \mid ",
        times=r"\,",
        sum=r"\sum_{{{}}} {}",
        brackets=r"\left[{}\right]",
        ratio=r"\frac{{{}}}{{{}}}",
        dots=r"\cdots",
    ),
    "html": _Notation(
        lambda name: f"<i>{escape(name)}</i>",
        whole='<span class="tex2jax_ignore mathjax_ignore" style="font:1.1em Georgia,serif">{}</span>',
        probability='<span style="display:inline-block">P({})</span>',
        sum='<span style="font-size:1.25em">Σ</span><sub>{}</sub> {}',
        ratio=_FRACTION,
        prime="′",
    ),
}


def write(formula: Formula, notation: str) -> str:
    """The formula as `"text"`, `"latex"` or `"html"`. A summed node gets a prime if its name is taken."""
    writer = _Writer(_NOTATIONS[notation])
    return writer.signs.whole.format(writer.write(formula, dict.fromkeys(formula.free, 0)))


@dataclass
class _Writer:
    signs: _Notation
    written: int = 0

    def write(self, formula: Formula, primes: Mapping[str, int]) -> str:
        if self.written >= MOST_PARTS:
            return self.signs.dots
        self.written += 1
        match formula:
            case Probability(targets, given):
                sides = [self._names(side, primes) for side in (targets, given) if side]
                return self.signs.probability.format(self.signs.bar.join(sides))
            case Sum(over, body):
                inner = {**primes, **{node: primes.get(node, -1) + 1 for node in over}}
                return self.signs.sum.format(self._names(over, inner), self.write(body, inner))
            case Ratio(numerator, denominator):
                return self.signs.ratio.format(self.write(numerator, primes), self.write(denominator, primes))
        return self.signs.times.join(self._factors(formula.parts, primes)) or "1"

    def _factors(self, factors: tuple[Formula, ...], primes: Mapping[str, int]) -> Iterable[str]:
        for position, factor in enumerate(factors, start=1):
            if self.written >= MOST_PARTS:
                yield self.signs.dots
                return
            words = self.write(factor, primes)
            swallows_the_rest = isinstance(factor, Sum) and position < len(factors)
            yield self.signs.brackets.format(words) if swallows_the_rest else words

    def _names(self, nodes: Iterable[str], primes: Mapping[str, int]) -> str:
        names = [self.signs.name(node) + self.signs.prime * primes[node] for node in nodes]
        return ", ".join(names if len(names) <= MOST_NAMES else [*names[:MOST_NAMES], self.signs.dots])
