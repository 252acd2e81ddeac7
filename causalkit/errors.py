"""What can go wrong. Each message names the culprit and the next step."""

from causalkit_adapters.errors import BackendError, CausalKitError

__all__ = [
    "BackendError",
    "CausalKitError",
    "DataError",
    "GraphError",
    "ImpossibleEvidence",
    "ModelError",
    "NotIdentified",
    "QueryError",
]


class GraphError(CausalKitError):
    """A graph is malformed, or is of the wrong kind for the job."""


class DataError(CausalKitError):
    """A table or a file cannot be read without guessing."""


class ModelError(CausalKitError):
    """A kernel does not suit its node, or cannot be fitted."""


class QueryError(CausalKitError):
    """A question is malformed, or cannot be worked out in the way that was asked for."""


class ImpossibleEvidence(QueryError):
    """What was seen has probability zero, so nothing follows from it."""


class NotIdentified(CausalKitError):
    """The value of a "can't tell" answer was read."""
