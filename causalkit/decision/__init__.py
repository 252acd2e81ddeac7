"""The action, or the policy, with the best expected utility."""

from causalkit.decision.choice import decide as decide
from causalkit.decision.result import Decision as Decision
