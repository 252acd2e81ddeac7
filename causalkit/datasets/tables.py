"""The tabular data sets."""

import numpy as np
import pandas as pd

from causalkit.datasets.commuting import survey_model
from causalkit.errors import DataError

_LEVELS = ["low", "lower-middle", "upper-middle", "high"]
_COLLEGE_PLANS_STATES = {
    "sex": ["male", "female"],
    "ses": _LEVELS,
    "iq": _LEVELS,
    "pe": ["low", "high"],
    "cp": ["yes", "no"],
}
_COLLEGE_PLANS_COUNTS = """
     4 349 13 64  9 207 33  72 12 126  38  54 10  67  49 43
     2 232 27 84  7 201 64  95 12 115  93  92 17  79 119 59
     8 166 47 91  6 120 74 110 17  92 148 100  6  42 198 73
     4  48 39 57  5  47 123 90  9  41 224  65  8  17 414 54
     5 454  9 44  5 312 14  47  8 216  20  35 13  96  28 24
    11 285 29 61 19 236 47  88 12 164  62  85 15 113  72 50
     7 163 36 72 13 193 75  90 12 174  91 100 20  81 142 77
     6  50 36 58  5  70 110 76 12  48 230  81 13  49 360 98
"""


def college_plans() -> pd.DataFrame:
    """10,318 Wisconsin high-school seniors: sex, socioeconomic status (ses), iq, parental
    encouragement (pe) and college plans (cp). Built from the counts of Sewell and Shah (1968).
    """
    states = _COLLEGE_PLANS_STATES
    cells = pd.MultiIndex.from_product([pd.Categorical(s, s) for s in states.values()], names=list(states))
    return cells.repeat(np.array(_COLLEGE_PLANS_COUNTS.split(), dtype=int)).to_frame(index=False)


def survey(rows: int = 500, seed: int = 0) -> pd.DataFrame:
    """Simulated commuters: age (A), sex (S), education (E), occupation (O), size of home town (R) and
    means of travel (T). Drawn from the tables in Ness, Causal AI, after Scutari and Denis's survey.
    """
    return survey_model().sample(rows, seed=seed)


def nhefs() -> pd.DataFrame:
    """1,629 smokers in the NHANES I Epidemiologic Follow-up Study: whether they quit (qsmk) and the
    kilograms gained from 1971 to 1982 (wt82_71). From Hernán and Robins, Causal Inference: What If,
    through the causaldata package.
    """
    try:
        from causaldata import nhefs
    except ImportError:
        raise DataError("NHEFS comes with the `examples` extra: run `pip install causaldata`.") from None
    return nhefs.load_pandas().data
