"""falsification"""

__all__: list[str] = []
