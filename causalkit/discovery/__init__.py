"""discovery"""

__all__: list[str] = []
