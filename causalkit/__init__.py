"""Causal questions in one line, with the right answer or an honest "can't tell"."""

from causalkit.errors import *
from causalkit.graph import *
from causalkit.model import Model
from causalkit.answer import Answer
from causalkit.query import *
from causalkit.kernels import *
from causalkit.kernels.deep import *
from causalkit.dependence import *
from causalkit.falsification import *
from causalkit.discovery import *
from causalkit.identification import *
from causalkit.estimation import *
from causalkit.counterfactual import *
from causalkit.storage import *
from causalkit.learning.changes import changes
from causalkit import datasets
