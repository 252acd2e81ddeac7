"""Graph text that parses, but may not mean what it would be read as. It is refused, never guessed at."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from causalkit.graph.formats.tokens import Token

_NAMES = ("word", "quoted")
_QUOTE_IT = 'If it is one name, put it in "quotes".'
_SUSPECT = {
    r"^o | o$|o-o\b|\bo-o": "A circle belongs to one of the marks o->, <-o and o-o, with a space beside it.",
    r" (and|or) ": "Write several nodes as {A, B} -> C, and part edges with semicolons.",
    r"^\(|^[^(]*\)|\([^()]*$": "Write several nodes in braces, as {A, B} -> C.",
    r"(?i)\((latent|unobserved|hidden)\)": "Mark a node that was not measured as U [latent].",
    r"^\d+\. |\. |\.$": "Part edges with semicolons, and leave out numbering and full stops.",
}
_SYMBOL = re.compile(r"[A-Za-z]\d*")


class Line(NamedTuple):
    """The chains of one statement, whether spaces part its names, it has a comma, and it is in no braces."""

    chains: list[list[Token]]
    spaced: bool
    commas: bool
    outermost: bool


def refuse(lines: list[Line]) -> None:
    """Raise an error at the first name or statement that could be read in two ways."""
    names = [token for line in lines for chain in line.chains for token in chain if token.kind in _NAMES]
    mentions = Counter(token.text for token in names)
    for line in lines:
        _check_lone_nodes(line, mentions)
        for chain in line.chains:
            for index, token in enumerate(chain):
                if token.kind == "word" and not token.text.isidentifier():
                    _check_name(
                        token, chain[max(index - 2, 0) : index], chain[index + 1 : index + 3], mentions
                    )


def _check_lone_nodes(line: Line, mentions: Counter[str]) -> None:
    """Nodes with no edge of their own: `A, B -> C`, `dag { X -> Lung cancer }` or `X causes Y`."""
    beside_edges = any(token.kind == "mark" for chain in line.chains for token in chain)
    lone = [chain[0] for chain in line.chains if len(chain) == 1 and chain[0].kind in _NAMES]
    for token in lone:
        unused = token.kind == "word" and mentions[token.text] == 1
        if beside_edges and line.commas:
            raise token.error(
                "Write several nodes as {A, B} -> C, and a node with no edge after a semicolon."
            )
        if beside_edges and unused:
            raise token.error(
                'Inside braces a space parts names. Use "quotes", or a semicolon after a lone node.'
            )
        if unused and line.outermost and re.search(r"[ ./-]", token.text):
            raise token.error(f"Write an edge as A -> B. {_QUOTE_IT}")
    for one, other in pairwise(lone):
        if line.spaced and f"{one.text} {other.text}" in mentions:
            raise one.error(f'Inside braces a space parts names. Write "{one.text} {other.text}" in quotes.')


def _check_name(token: Token, before: list[Token], after: list[Token], mentions: Counter[str]) -> None:
    for pattern, advice in _SUSPECT.items():
        if re.search(pattern, token.text):
            raise token.error(f"{advice} {_QUOTE_IT}")
    words = token.text.split(" ")
    if len(words) == 1:
        return
    if all(word in mentions or _SYMBOL.fullmatch(word) for word in words):
        raise token.error(f"Write several nodes as {{A, B}}, and part edges with semicolons. {_QUOTE_IT}")
    if not before or len(after) < 2 or after[0].kind != "mark":
        return
    # In `age -> tar tar -> cancer` a semicolon was left out, unless that would join a node to itself.
    for cut in range(1, min(len(words), 20)):
        left, right = " ".join(words[:cut]), " ".join(words[cut:])
        loops = left == before[0].text or right == after[1].text
        if not loops and (left == right or left in mentions or right in mentions):
            raise token.error(f"Is a semicolon missing after {left!r}? {_QUOTE_IT}")
