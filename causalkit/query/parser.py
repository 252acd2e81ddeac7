"""Query text to query objects. The text is parsed, never evaluated."""

import json
import math
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

from causalkit.errors import QueryError
from causalkit.query.language import Contrast, Effect, Query
from causalkit.query.terms import Between, Event, Key, Mean, MostProbable, Not, Shift, World

MOST_CHARACTERS = 100_000
MOST_NESTING = 20

_GRAMMAR = r"""
?start: query | query "-" query -> difference | query "/" query -> ratio

query: ("P" | "Pr") "(" claims conditions ")"          -> probability
     | "argmax" "P" "(" claims conditions ")"          -> most_probable
     | "E" ("[" key conditions "]" | "(" key conditions ")") -> mean

conditions: ("|" _condition ("," _condition)*)?
_condition: claim | do | factual
do: _DO settings ")"
factual: _FACTUAL claims ")"

claims: claim ("," claim)*
claim: key                                -> bare
     | key _EQUALS word                   -> equal
     | key "!=" word                      -> unequal
     | key _IN word ("," word)* "}"       -> among
     | key ORDER word                     -> compared
     | key ORDER key ORDER word           -> between

settings: setting ("," setting)*
setting: word _EQUALS key -> set_to | word SHIFT word -> shift

?key: word | word "[" settings "]" -> world
?word: QUOTED | BARE

_DO.2: /do\s*\(/
_FACTUAL.2: /factual\s*\(/
_IN.2: /in\s*\{/
_EQUALS: /==?/
SHIFT.2: "+=" | "-="
ORDER: "<=" | ">=" | "<" | ">"
QUOTED: /"(?:[^"\\]|\\.)*"/ | /'[^']*'/
BARE: /(?![\s'])(?:(?!\sin\s*\{|[+-]=)[^,|()\[\]{}=<>!"])+/
%ignore /\s+/
"""
_EXAMPLES = (
    "Write it like P(Y=yes | do(X=1), W=0) or E[Y[X=1] | X=0] - E[Y[X=0] | X=0], "
    'with odd names and states in "quotes".'
)
_ANYTHING = object()
Claim = tuple[Key, Any]


def as_query(query: Any) -> Query | Contrast | Effect:
    """A question given as text or as an object."""
    if isinstance(query, str):
        return parse(query)
    if not isinstance(query, Query | Contrast | Effect):
        raise QueryError(f"A question is text, a Query, an Effect or a Contrast, not {query!r}. {_EXAMPLES}")
    return query


@lru_cache(maxsize=256)
def parse(text: str) -> Query | Contrast:
    """The object that a piece of query text stands for.

    >>> parse("P(Y | do(X=1))") == Query("Y", do={"X": 1})
    True
    """
    from lark import UnexpectedInput

    if len(text) > MOST_CHARACTERS:
        raise QueryError(f"The query has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}.")
    if max(accumulate((char == "[") - (char == "]") for char in text), default=0) > MOST_NESTING:
        raise QueryError(f"The query nests worlds more than {MOST_NESTING} deep, which is the limit.")
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", None) == "$END":
            raise QueryError(f"The query {text!r} ends too soon: is a bracket missing? {_EXAMPLES}") from None
        where = error.get_context(text).rstrip()
        raise QueryError(
            f"Cannot read the query at character {error.column}:\n{where}\n{_EXAMPLES}"
        ) from None


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", transformer=_Builder())


class _Builder:
    """One method for each named rule of the grammar. Each takes the list of its parts."""

    def difference(self, parts: list[Query]) -> Contrast:
        return Contrast(parts[0], parts[1])

    def ratio(self, parts: list[Query]) -> Contrast:
        return Contrast(parts[0], parts[1], "ratio")

    def probability(self, parts: list[Any]) -> Query:
        claims, conditions = parts
        bare = [key for key, condition in claims.items() if condition is _ANYTHING]
        if bare and len(bare) < len(claims):
            raise QueryError(f"Give a value for every node before the bar, or for none: {bare[0]} has none.")
        return _query(bare or Event(claims), conditions)

    def most_probable(self, parts: list[Any]) -> Query:
        if any(condition is not _ANYTHING for condition in parts[0].values()):
            raise QueryError("argmax finds the states itself: name the nodes alone, as in argmax P(A, B).")
        return _query(MostProbable(list(parts[0])), parts[1])

    def mean(self, parts: list[Any]) -> Query:
        return _query(Mean(_key(parts[0])), parts[1])

    def conditions(self, parts: list[Any]) -> dict[str, dict[Key, Any]]:
        roles: dict[str, list[Claim]] = {"do": [], "given": [], "factual": []}
        for part in parts:
            for role, claims in (part if isinstance(part, dict) else {"given": [part]}).items():
                roles[role] += claims
        for key, condition in roles["given"] + roles["factual"]:
            if condition is _ANYTHING:
                raise QueryError(f"{key} has no value after the bar. Write {key}=VALUE, or do({key}=VALUE).")
        return {role: self.claims(claims) for role, claims in roles.items()}

    def do(self, parts: list[Any]) -> dict[str, Any]:
        return {"do": parts[0].items()}

    def factual(self, parts: list[Any]) -> dict[str, Any]:
        return {"factual": parts[0].items()}

    def claims(self, parts: list[Claim]) -> dict[Key, Any]:
        claims: dict[Key, Any] = {}
        for key, condition in parts:
            if key in claims:
                raise QueryError(f"{key} is named twice. Name it once; a range is written 1 < {key} < 3.")
            claims[key] = condition
        return claims

    settings = claims

    def bare(self, parts: list[Any]) -> Claim:
        return _key(parts[0]), _ANYTHING

    def equal(self, parts: list[Any]) -> Claim:
        return _key(parts[0]), _literal(parts[1])

    set_to = equal

    def unequal(self, parts: list[Any]) -> Claim:
        return _key(parts[0]), Not(_literal(parts[1]))

    def among(self, parts: list[Any]) -> Claim:
        return _key(parts[0]), frozenset(map(_literal, parts[1:]))

    def compared(self, parts: list[Any]) -> Claim:
        key, order, limit = parts
        span = Between(low=_number(limit)) if order.startswith(">") else Between(high=_number(limit))
        return _key(key), span if order.endswith("=") else replace(span, closed="neither")

    def between(self, parts: list[Any]) -> Claim:
        low, left, key, right, high = parts
        if not left[0] == right[0] == "<":
            raise QueryError(f"Write the range of {_key(key)} from low to high, as in 1 < {_key(key)} <= 3.")
        closed = {"<=<=": "both", "<=<": "left", "<<=": "right", "<<": "neither"}[left + right]
        return _key(key), Between(_number(low), _number(high), closed)

    def shift(self, parts: list[Any]) -> Claim:
        node, sign, amount = parts
        return _key(node), Shift(_number(amount) if sign == "+=" else -_number(amount))

    def world(self, parts: list[Any]) -> World:
        return World(_text(parts[0]), parts[1])


def _query(target: Any, conditions: dict[str, dict[Key, Any]]) -> Query:
    query = Query(target, **conditions)
    if not query.do and not query.factual and any(isinstance(key, World) for key in query.targets):
        # Beside a potential outcome, a plain condition is about the real world.
        factual = {key: seen for key, seen in query.given.items() if isinstance(key, str)}
        given = {key: seen for key, seen in query.given.items() if isinstance(key, World)}
        return Query(target, given=given, factual=factual)
    return query


def _key(part: Any) -> Key:
    return part if isinstance(part, World) else _text(part)


def _text(token: Any) -> str:
    if token.type == "BARE":
        return token.value.strip()
    try:
        return token.value[1:-1] if token.startswith("'") else json.loads(token.value, strict=False)
    except ValueError:
        raise QueryError(
            f"Cannot read {token.value}: inside double quotes, write a backslash twice."
        ) from None


def _literal(token: Any) -> Any:
    """A number or a boolean if the text is how one prints, and otherwise text: `007` may be a label."""
    if isinstance(token, World):
        return token
    text = _text(token)
    if token.type == "BARE":
        for read in (int, float, {"True": True, "False": False}.__getitem__):
            try:
                if str(value := read(text)) == text:
                    return value
            except (ValueError, KeyError):
                continue
    return text


def _number(token: Any) -> float:
    value = _literal(token)
    try:
        if math.isfinite(float(value)):
            return float(value) if isinstance(value, str) else value
    except (TypeError, ValueError, OverflowError):
        pass
    raise QueryError(f"{value} is not a number. To allow several labels, write NODE in {{a, b}}.")
