"""A model's kernels."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from causalkit.errors import ModelError
from causalkit.kernels import Kernel
from causalkit.names import unknown


class NoKernel(ModelError, KeyError):
    """A `KeyError` too, as a mapping must raise."""

    __str__ = ModelError.__str__


@dataclass(frozen=True, eq=False, repr=False)
class Kernels(Mapping[str, Kernel]):
    """The kernel of each node that has one.

    A default regression is `pending` until it is first read, since an effect estimate never reads one.
    `chosen` names the nodes whose kernel the user gave or chose, and `guessed` those whose kernel was
    learned with a latent node in its family.
    """

    ready: dict[str, Kernel] = field(default_factory=dict)
    pending: Mapping[str, Callable[[], Kernel]] = field(default_factory=dict)
    chosen: frozenset[str] = frozenset()
    guessed: frozenset[str] = frozenset()

    def overlaid(self, others: "Kernels") -> "Kernels":
        """These kernels with `others` in place of some, which then count as the user's own."""
        guessed = self.guessed.difference(others) | others.guessed
        return Kernels(self.ready | dict(others), self.pending, self.chosen.union(others), guessed)

    def __getitem__(self, node: str) -> Kernel:
        if node not in self.ready:
            if node not in self.pending:
                raise NoKernel(unknown("node with a kernel", node, self))
            self.ready[node] = self.pending[node]()
        return self.ready[node]

    def __contains__(self, node: object) -> bool:
        return node in self.ready or node in self.pending

    def __iter__(self) -> Iterator[str]:
        return iter({**self.pending, **self.ready})

    def __len__(self) -> int:
        return len({**self.pending, **self.ready})

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{node!r}: {self[node].label}" for node in self) + "}"
