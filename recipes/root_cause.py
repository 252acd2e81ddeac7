"""Which mechanism is to blame for one slow request, or for a slower week?

A node can look unusual only because its parents are. Attribution asks instead whose own mechanism
misbehaved, and splits the outcome into shares that add up.
"""

import numpy as np
import pandas as pd

import causalkit as ck

# Your data goes here.
rng = np.random.default_rng(0)


def requests(size, miss_rate=0.2, database_delay=0):
    cache = np.where(rng.random(size) < miss_rate, "miss", "hit")
    database = 5 + 30 * (cache == "miss") + database_delay + rng.normal(0, 1, size)
    auth = rng.normal(20, 2, size)
    api = database + auth + rng.normal(10, 2, size)
    page = api + rng.normal(50, 3, size)
    return pd.DataFrame({"cache": cache, "database": database, "auth": auth, "api": api, "page": page})


last_week, this_week = requests(3_000), requests(3_000, miss_rate=0.4, database_delay=2)
slow_request = requests(1, miss_rate=0, database_delay=60)

model = ck.Model("cache -> database -> api -> page; auth -> api").fit(last_week)

# One case is a counterfactual question, so it needs an assumption about the noise.
print(model.attribute("page", slow_request, assume="additive noise"))

# A change between two data sets needs none. Either result has a .plot().
print(model.attribute("page", after=this_week))
