"""What causalkit asks of DoWhy. Each job has a module beside this one."""

from causalkit_adapters.dowhy import attribution, estimation, identification, models


class DoWhyAdapter:
    """Adjustment sets, the classical estimators, Shapley shares and DoWhy's own model."""

    adjustment_set = staticmethod(identification.adjustment_set)
    regression = staticmethod(estimation.regression)
    weighting = staticmethod(estimation.weighting)
    matching = staticmethod(estimation.matching)
    stratification = staticmethod(estimation.stratification)
    shapley = staticmethod(attribution.shapley)
    causal_model = staticmethod(models.causal_model)
