"""The words and signs of arrow text and of dagitty."""

import json
import re
from dataclasses import dataclass, field

from causalkit.errors import GraphError
from causalkit.graph.parts import MOST_NESTING, limit

STRING = r'"(?:[^"\\]|\\[\s\S])*+"'

_SPELLINGS = {
    "-->": "->", "→": "->", "<--": "<-", "←": "<-", "<-->": "<->", "↔": "<->", "---": "--",
    "@->": "o->", "<-@": "<-o", "@-@": "o-o",
}  # fmt: skip
_PATTERNS = {
    "space": r"[^\S\n]+",
    "end": r"[;\n]",
    # "Item #1" and "Order # -> Y" are more likely names than comments.
    "comment": r"(?:(?<![^\s;])\#(?!\d|[^\S\n]*(?:->|<-))|(?<!:)//|(?<![^\n])\#)[^\n]*|/\*[\s\S]*?\*/",
    "mark": r"""(?<=[\s"}])o-(?:>|o(?=[\s"{]))|<-o(?=[\s"{])|@-[>@]|<-@|<--?>|--?>|<--?|---?|[→←↔]""",
    "setting": rf"\w++[^\S\n]*=[^\S\n]*(?:{STRING}|[\w.]+)",
    "quoted": rf"""{STRING}|'[^'\n]*'|`[^`\n]*`|“[^”\n]*”""",
    "word": r"""(?!')(?:[^-\s;,"`“”\[\]{}<>=+~|&*\#@:\\/–—−\u2190-\u21ff\u2794-\u27ff\x00-\x1f]"""
    r"|(?<=\w)-(?=\w)|/(?![/*]))++",
    "notes": rf"""\[(?:{STRING}|[^"\[\]])*+\]""",
    "comma": ",",
    "group": r"\{",
    "close": r"\}",
    "stray": r"[\s\S]",
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))
_ESCAPES = re.compile(r'(?:\\["\\]|\\u[0-9a-fA-F]{4})+')


@dataclass(slots=True)
class Token:
    """One word or sign. A group holds the tokens between its braces."""

    kind: str
    text: str
    line: int
    inside: list["Token"] | None = field(default=None, repr=False)

    def error(self, advice: str) -> GraphError:
        return GraphError(f"Cannot read {self.text[:60]!r} on line {self.line} of the graph. {advice}")


def tokens(text: str) -> list[Token]:
    """The tokens of `text`, without its spaces and comments."""
    levels: list[list[Token]] = [[]]
    line = 1
    for match in _TOKEN.finditer(re.sub(r"\r\n?", "\n", text)):
        token = Token(str(match.lastgroup), match[0], line)
        line += token.text.count("\n")
        match token.kind:
            case "space" | "comment":
                continue
            case "close" if len(levels) > 1:
                inside = levels.pop()
                levels[-1][-1].inside = inside
                continue
            case "stray" | "close":
                raise token.error(
                    'Write edges as A -> B; B -> C, and put names with punctuation in "quotes".'
                )
            case "mark":
                token.text = _SPELLINGS.get(token.text, token.text)
            case "quoted":
                token.text = unquoted(token.text)
        levels[-1].append(token)
        if token.kind == "group":
            limit(len(levels), MOST_NESTING, "levels of braces")
            levels.append([])
    if len(levels) > 1:
        raise levels[-2][-1].error("Close it with }.")
    return levels[0]


def unquoted(text: str) -> str:
    r"""What stands between quotes. Only `\"`, `\\` and `\u0000` are escapes, so `"\theta"` is safe."""
    if text[0] != '"':
        return text[1:-1]
    return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text[1:-1])
