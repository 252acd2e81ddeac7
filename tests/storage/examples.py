"""Small data and models for the tests of saving."""

import json
import zipfile

import numpy as np
import pandas as pd

from causalkit.storage import archive

GRAPH = "town -> dose -> cured <- town; age -> dose; age -> cost <- cured; cost -> visits; town -> extra"


def clinic(rows=300):
    rng = np.random.default_rng(0)
    town, age = rng.choice(["small", "big"], rows), rng.normal(50, 10, rows)
    dose = rng.binomial(1, 1 / (1 + np.exp((50 - age) / 20)))
    cured = rng.random(rows) < 0.3 + 0.3 * dose + 0.1 * (town == "big")
    cost = age / 10 - 5 + cured + rng.normal(size=rows)
    visits, extra = rng.poisson(np.exp(1 + cost / 2)), rng.gamma(2, size=rows) * (rng.random(rows) < 0.5)
    return pd.DataFrame(
        {
            "town": town,
            "age": age,
            "dose": dose,
            "cured": cured,
            "cost": cost,
            "visits": visits,
            "extra": extra,
        }
    )


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def forge(path, parts, document=None):
    """Write a file whose checksum is right, whatever is in it."""
    parts = {name: part for name, part in parts.items() if name != "sha256"}
    parts |= {} if document is None else {"model.json": json.dumps(document).encode()}
    with zipfile.ZipFile(path, "w") as file:
        for name, part in (parts | {"sha256": archive.checksum(parts)}).items():
            file.writestr(name, part)
