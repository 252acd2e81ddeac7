"""Graphs as arrow text: `A -> E <- S; U [latent]`."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from causalkit.errors import GraphError
from causalkit.graph.edges import MARKS_OF, Edge, as_edge
from causalkit.names import quoted

_WRAPPED = re.compile(rf"\s*({'|'.join(MARKS_OF)})\s*\{{(.*)\}}\s*", re.DOTALL)
_MARK = r"(?<=\s)o-o(?=\s)|(?<=\s)o->|<-o(?=\s)|<->|->|<-|--"
_TOKEN = re.compile(
    rf"""(?P<mark>{_MARK})|(?P<end>[;\n])|(?P<space>[^\S\n]+)|(?P<latent>\[latent\])
    |(?P<quoted>"(?:[^"\\]|\\.)*")|(?P<bare>(?:(?!{_MARK})[^;\n"\[\]{{}},<>=])+)|(?P<stray>.)""",
    re.VERBOSE,
)


@dataclass
class Parts:
    """What a source says of a graph, before it is checked."""

    nodes: list[str] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    latent: list[str] = field(default_factory=list)
    kind: str | None = None


def read(text: str) -> Parts:
    """Parse chains of edges, one to a line or parted by semicolons."""
    parts = Parts()
    if wrapped := _WRAPPED.fullmatch(text):
        parts.kind, text = wrapped.groups()
    chain: list[tuple[str, str]] = []
    for token in _TOKEN.finditer(text + ";"):
        match token.lastgroup:
            case "mark":
                chain.append(("mark", token[0]))
            case "bare":
                chain.append(("name", token[0].strip()))
            case "quoted":
                chain.append(("name", json.loads(token[0])))
            case "latent" if len(chain) == 1:
                parts.latent.append(chain[0][1])
            case "end":
                _add(chain, parts)
                chain = []
            case "stray" | "latent":
                raise GraphError(
                    f"Cannot read {token[0]!r} at character {token.start() + 1} of the graph. "
                    'Write edges as A -> B; B -> C, and put names with punctuation in "quotes".'
                )
    return parts


def _add(chain: list[tuple[str, str]], parts: Parts) -> None:
    words = [word for _, word in chain]
    if chain and [role for role, _ in chain] != ["name", "mark"] * (len(chain) // 2) + ["name"]:
        raise GraphError(f"Cannot read {' '.join(words)!r}: every mark needs one node on each side.")
    parts.nodes += words[::2]
    parts.edges += [as_edge((a, m, b)) for (a, b), m in zip(pairwise(words[::2]), words[1::2], strict=True)]


def write(nodes: Iterable[str], edges: Iterable[Edge], latent: Iterable[str], kind: str | None) -> str:
    """Text that `read` turns back into the same graph."""
    edges, latent = list(edges), list(latent)
    mentioned = {node for a, _, b in edges for node in (a, b)}.union(latent)
    body = "; ".join(
        [f"{quoted(a)} {mark} {quoted(b)}" for a, mark, b in edges]
        + [quoted(node) for node in nodes if node not in mentioned]
        + [f"{quoted(node)} [latent]" for node in latent]
    )
    return f"{kind} {{ {body} }}" if kind else body
