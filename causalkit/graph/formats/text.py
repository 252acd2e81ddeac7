"""Graphs as arrow text, `A -> E <- S; U [latent]`, and in dagitty's dialect of it, `dag { ... }`.

They differ in one thing: a space is part of a name in arrow text, and parts names inside braces.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise, product

from causalkit.graph.edges import MARKS_OF, as_edge, literal, spelt
from causalkit.graph.formats import ambiguity
from causalkit.graph.formats.tokens import STRING, Token, tokens
from causalkit.graph.parts import MOST_EDGES, Parts, limit
from causalkit.names import unknown

LONGEST_LINE = 200

_NOTE = re.compile(rf"([^\s,;=]+)(\s*=\s*(?:{STRING}|[^\s,;]+))?")
_HIDDEN = ("latent", "unobserved", "hidden", "l", "u")
_OF_NO_EFFECT = ("exposure", "outcome", "adjusted", "source", "target", "e", "o", "a")
_DAGITTY_MARKS = {"o->": "@->", "o-o": "@-@"}
_DAGITTY_KINDS = {"admg": "dag", "cpdag": "pdag"}


def read(text: str) -> Parts:
    """Parse chains of edges, parted by line ends, semicolons or commas."""
    found, reader = tokens(text), _Reader()
    match [token for token in found if token.kind != "end"]:
        case [Token("word", header), *name, Token("group", inside=list(inside))] if (
            header.lower() in MARKS_OF and [token.kind for token in name] in ([], ["word"], ["quoted"])
        ):
            # dagitty calls a graph a dag even when it has <-> or -- edges.
            reader.parts.kind = None if header.lower() == "dag" else header.lower()
            reader.block(inside, spaced=True)
        case _:
            reader.block(found, spaced=False, outermost=True)
    ambiguity.refuse(reader.lines)
    return reader.parts


class _Reader:
    """Gathers the parts of a graph, and the chains on each line for a last check of their names."""

    def __init__(self) -> None:
        self.parts = Parts()
        self.lines: list[ambiguity.Line] = []

    def block(self, found: list[Token], spaced: bool, outermost: bool = False) -> list[str]:
        """Read statements, and return the nodes that they name."""
        start = len(self.parts.nodes)
        for line in _lines(found if spaced else _joined(found), spaced):
            chains = list(self._chains(line, spaced))
            commas = any(token.kind == "comma" for token in line)
            self.lines.append(ambiguity.Line(chains, spaced, commas, outermost))
            for chain in chains:
                self._add(chain)
        return list(dict.fromkeys(self.parts.nodes[start:]))

    def _chains(self, line: list[Token], spaced: bool) -> Iterator[list[Token]]:
        chain: list[Token] = []
        for token in line:
            awaits_node = not chain or chain[-1].kind == "mark"
            if token.kind in ("mark", "notes") and awaits_node:
                raise token.error("It needs a node before it.")
            if token.kind == "setting":
                self._set(token, spaced)
            elif token.kind == "comma" or (token.kind not in ("mark", "notes") and not awaits_node):
                if token.kind != "comma" and not spaced:
                    raise token.error("Put a mark such as -> or a semicolon before it.")
                yield from _finished(chain)
                chain = [] if token.kind == "comma" else [token]
            else:
                chain.append(token)
        yield from _finished(chain)

    def _set(self, setting: Token, spaced: bool) -> None:
        if not spaced:
            raise setting.error('Write edges as A -> B, and put names with punctuation in "quotes".')
        key, value = (side.strip() for side in setting.text.split("=", 1))
        if key == "kind":
            self.parts.kind = value.strip('"')

    def _add(self, chain: list[Token]) -> None:
        ends: list[list[str]] = []
        start, flags = len(self.parts.edges), set[str]()
        for token in chain:
            if token.kind == "notes":
                flags = _flags(token)
                self.parts.latent += [] if flags.isdisjoint(_HIDDEN) else ends[-1]
            elif token.kind != "mark":
                ends.append(self._nodes(token))
        marks = [token.text for token in chain if token.kind == "mark"]
        for (left, right), mark in zip(pairwise(ends), marks, strict=True):
            limit(len(self.parts.edges) + len(left) * len(right), MOST_EDGES, "edges")
            self.parts.edges += [as_edge((a, mark, b)) for a, b in product(left, right)]
        self.parts.conflicts += self.parts.edges[start:] if "conflict" in flags else []

    def _nodes(self, token: Token) -> list[str]:
        if token.inside is None:
            self.parts.nodes.append(token.text)
            return [token.text]
        nodes = self.block(token.inside, spaced=all(inner.kind != "comma" for inner in token.inside))
        if not nodes:
            raise token.error("Put at least one node between the braces.")
        return nodes


def _joined(found: list[Token]) -> list[Token]:
    """The tokens, with each run of words as one name."""
    joined: list[Token] = []
    for is_word, group in groupby(found, key=lambda token: token.kind == "word"):
        run = list(group)
        joined += [Token("word", " ".join(word.text for word in run), run[0].line)] if is_word else run
    return joined


def _lines(found: list[Token], spaced: bool) -> Iterator[list[Token]]:
    """Runs of tokens between line ends or semicolons. In dagitty an edge may run over a line end."""
    line: list[Token] = []
    for is_end, group in groupby(found, key=lambda token: token.kind == "end"):
        if is_end:
            continue
        run = list(group)
        if line and not (spaced and (line[-1].kind == "mark" or run[0].kind in ("mark", "notes"))):
            yield line
            line = []
        line += run
    yield line


def _finished(chain: list[Token]) -> list[list[Token]]:
    if chain and chain[-1].kind == "mark":
        raise chain[-1].error("It needs a node after it.")
    return [chain] if chain else []


def _flags(notes: Token) -> set[str]:
    """The keys of notes such as `[latent, pos="0,1"]`."""
    flags = set()
    for key, value in _NOTE.findall(notes.text[1:-1].lower()):
        if key in ("selected", "s"):
            raise notes.error("Selection is not modelled. Remove the note, and pass the node as given.")
        if value and key in (*_HIDDEN, "observed"):
            raise notes.error("Write [latent] after a node that was not measured, and nothing otherwise.")
        if key in ("dir", "arrowhead", "arrowtail"):
            raise notes.error("Write the mark that you mean, such as <->, or wrap DOT in digraph { ... }.")
        if not value and key not in (*_HIDDEN, *_OF_NO_EFFECT, "conflict"):
            raise notes.error(unknown("note", key, ["latent", *_OF_NO_EFFECT[:3]]))
        flags.add(key)
    return flags


def write(parts: Parts) -> str:
    """Text that `read` turns back into the same graph: one line if short, else a line for each effect."""
    mentioned = {node for a, _, b in parts.edges for node in (a, b)}.union(parts.latent)
    nodes = [literal(node) for node in parts.nodes if node not in mentioned]
    nodes += [f"{literal(node)} [latent]" for node in parts.latent]
    marked = set(parts.conflicts)
    edges = [edge for edge in parts.edges if edge not in marked]
    rest = [f"{spelt(edge)} [conflict]" for edge in parts.conflicts] + nodes
    line = "; ".join([*map(spelt, edges), *rest])
    if len(line) <= LONGEST_LINE:
        return f"{parts.kind} {{ {line} }}" if parts.kind else line
    causes: dict[str, list[str]] = {}
    for a, mark, b in edges:
        causes.setdefault(f"{mark} {literal(b)}", []).append(literal(a))
    lines = [
        f"{{{', '.join(some)}}} {end}" if some[1:] else f"{some[0]} {end}" for end, some in causes.items()
    ]
    body = "\n".join(lines + rest)
    return f"{parts.kind} {{\n{body}\n}}" if parts.kind else body


def write_dagitty(parts: Parts, kind: str) -> str:
    """Text for dagitty. A kind that its header cannot state goes in a setting, which it passes over."""
    header = _DAGITTY_KINDS.get(kind, kind)
    names = {node: literal(node, bare=node.isascii()) for node in parts.nodes}
    lines = [f'kind="{kind}"'] if header != kind and (parts.kind or header != "dag") else []
    latent = set(parts.latent)
    lines += [names[node] + (" [latent]" if node in latent else "") for node in parts.nodes]
    lines += [f"{names[a]} {_DAGITTY_MARKS.get(mark, mark)} {names[b]}" for a, mark, b in parts.edges]
    return "\n".join([f"{header} {{", *lines, "}"])
