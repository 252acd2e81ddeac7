"""Results that can be too many to list."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Generic, TypeVar

from causalkit.display.card import MOST_ROWS, Card, Shown
from causalkit.names import quoted

Item = TypeVar("Item")


class Lazy(Shown, Generic[Item]):
    """Items that are found as they are asked for. Showing them finds only the first few.

    Looping over it or showing it uses nothing up; `next` does take the first item off.

    >>> from itertools import count, islice
    >>> list(islice(Lazy("Whole numbers", count), 3))
    [0, 1, 2]
    """

    def __init__(self, title: str, find: Callable[[], Iterable[Item]]) -> None:
        self._title, self._find = title, find
        self._cursor, self._taken = iter(find()), 0

    def __iter__(self) -> Iterator[Item]:
        return islice(self._find(), self._taken, None)

    def __next__(self) -> Item:
        item = next(self._cursor)
        self._taken += 1
        return item

    def __getitem__(self, place: int | slice) -> Any:
        """An item, or a list of them. Counting from the end has to find them all."""
        span = place if isinstance(place, slice) else slice(place, place + 1)
        forward = all((bound or 0) >= 0 for bound in (span.start, span.stop, span.step))
        return list(islice(self, span.stop if forward else None))[place]

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def _card(self) -> Card:
        first = list(islice(self, MOST_ROWS + 1))
        lines = {f"{place}.": _line(item) for place, item in enumerate(first[:MOST_ROWS], start=1)}
        if len(first) > MOST_ROWS:
            return Card(self._title, facts=lines | {"...": "and more: loop over the result to see them"})
        return Card(self._title if first else f"{self._title}: none", facts=lines)


def _line(item: object) -> object:
    if isinstance(item, tuple):
        return "{" + ", ".join(map(quoted, item)) + "}" if item else "{} (the empty set)"
    return item
