"""Which mechanisms account for one unusual outcome, or for a change between two data sets."""

from causalkit.attribution.request import attribute as attribute
from causalkit.attribution.result import Attribution as Attribution
