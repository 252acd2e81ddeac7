"""counterfactual"""

__all__: list[str] = []
