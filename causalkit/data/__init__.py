"""Users' tables, read once into one schema and one encoding that everything else works from."""

from causalkit.data.dataset import Dataset
from causalkit.data.reading import read
from causalkit.data.variable import MISSING, Schema, Variable

__all__ = ["MISSING", "Dataset", "Schema", "Variable", "read"]
