"""The root error, and the one that adapters raise."""


class CausalKitError(Exception):
    """The base of every error that causalkit raises."""


class BackendError(CausalKitError):
    """A backend could not do what it was asked."""
