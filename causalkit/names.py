"""Users' names for nodes, states and options: taking them in, and writing them back."""

import difflib
import json
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from causalkit.errors import CausalKitError

Names = str | Iterable[str]
"""One node or several."""


def as_names(names: Names | None) -> tuple[str, ...]:
    """One name or several as a tuple without repeats. A set is sorted, so that results repeat."""
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable):
        return (str(names),)
    texts = map(str, names)
    return tuple(dict.fromkeys(sorted(texts) if isinstance(names, set | frozenset) else texts))


def listing(items: Iterable[Any], most: int = 12) -> str:
    """`a, b and c`, cut short when long."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words) or "none"


def unknown(what: str, name: Any, known: Iterable[Any]) -> str:
    """The message for a name that is not among `known`, with the nearest match."""
    folded = {str(option).casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    guess = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    return f"Unknown {what}: {name!r}.{guess} The choices are {listing(map(repr, folded.values()))}."


def choose(what: str, name: Any, known: Collection[Any], error: type[CausalKitError]) -> None:
    """Raise `error` unless `name` is among `known`."""
    if name not in known:
        raise error(unknown(what, name, known))


@lru_cache(maxsize=4096)
def quoted(name: str) -> str:
    """A name as graph text and query text spell it."""
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
