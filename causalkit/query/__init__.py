"""The query language: questions as text and as objects, and their check against a model."""

from causalkit.query.language import Contrast, Effect, Query
from causalkit.query.parser import parse
from causalkit.query.terms import Between, Event, Mean, MostProbable, Not, Policy, Shift, World

__all__ = [
    "Between",
    "Contrast",
    "Effect",
    "Event",
    "Mean",
    "MostProbable",
    "Not",
    "Policy",
    "Query",
    "Shift",
    "World",
    "parse",
]
