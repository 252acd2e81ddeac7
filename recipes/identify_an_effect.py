"""Can my data tell the effect of a treatment when a common cause was not measured?

Smoking and cancer share a hidden cause. With those two columns alone the answer is "can't tell", with
bounds. Tar in the lungs, which carries the whole effect, opens a front door and gives the number.
"""

import numpy as np
import pandas as pd

import causalkit as ck

# Your data goes here. In this simulation, smoking raises the chance of cancer by 0.7 * 0.4 = 0.28.
rng = np.random.default_rng(0)
genes = rng.random(20_000) < 0.5
smoking = rng.random(20_000) < 0.2 + 0.6 * genes
tar = rng.random(20_000) < 0.1 + 0.7 * smoking
cancer = rng.random(20_000) < 0.05 + 0.4 * tar + 0.4 * genes
data = pd.DataFrame({"smoking": smoking, "tar": tar, "cancer": cancer})

effect = ck.Effect("smoking", "cancer")

# Name every cause that you did not measure as latent.
without_tar = ck.Graph("smoking <- genes -> cancer; smoking -> cancer", latent="genes")
print(ck.Model(without_tar).fit(data).query(effect), end="\n\n")

# The graph alone says whether a question can be answered, before any data is collected.
with_tar = ck.Graph("smoking <- genes -> cancer; smoking -> tar -> cancer", latent="genes")
print(ck.identify(with_tar, effect), end="\n\n")

print(ck.Model(with_tar).fit(data).query(effect))
