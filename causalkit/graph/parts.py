"""A graph before it is checked, and the limits on its size."""

from dataclasses import dataclass, field

from causalkit.errors import GraphError
from causalkit.graph.edges import Edge

MOST_NODES = 50_000
MOST_EDGES = 1_000_000
MOST_CHARACTERS = 5_000_000
MOST_NESTING = 50


@dataclass
class Parts:
    """What a source says of a graph. `kind` is None when the marks are left to tell it."""

    nodes: list[str] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    latent: list[str] = field(default_factory=list)
    kind: str | None = None
    conflicts: list[Edge] = field(default_factory=list)


def limit(count: int, most: int, what: str) -> None:
    """Refuse a graph that has more than `most` of something."""
    if count > most:
        raise GraphError(f"A graph may have at most {most:,} {what}. Keep the part that your question needs.")
