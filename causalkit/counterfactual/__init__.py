"""Counterfactuals."""

__all__: list[str] = []


def answer(task):
    raise NotImplementedError
