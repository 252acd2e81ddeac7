"""What causalkit asks of statsmodels. Each job has a module beside this one."""

from causalkit_adapters.statsmodels import glm, instruments, multiplicity


class StatsmodelsAdapter:
    """Generalised linear models, two-stage least squares and multiplicity."""

    fit_glm = staticmethod(glm.fit)
    fit_choice = staticmethod(glm.fit_choice)
    two_stage_slope = staticmethod(instruments.two_stage_slope)
    adjusted_p_values = staticmethod(multiplicity.adjusted)
