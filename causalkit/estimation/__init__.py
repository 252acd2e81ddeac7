"""Effect estimators."""

__all__: list[str] = []
METHODS = ("iv",)


def requested(task):
    return task.engine == "dowhy" or task.method in METHODS


def answer(task, identification):
    raise NotImplementedError
