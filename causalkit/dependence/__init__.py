"""dependence"""

__all__: list[str] = []
