"""Causal questions in one line, with the right answer or an honest "can't tell"."""

from causalkit import datasets
from causalkit.errors import *
from causalkit.graph import *
from causalkit.dependence import *
from causalkit.falsification import *
from causalkit.discovery import *
from causalkit.identification import *
