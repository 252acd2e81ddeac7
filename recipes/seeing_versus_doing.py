"""Those who took the treatment did worse. Would giving it to everyone do harm?"""

import pandas as pd

import causalkit as ck

# Your data goes here.
# These are the kidney-stone counts of Charig et al. (1986), with one row for each combination.
patients = pd.DataFrame(
    [
        ("small", "open surgery", "yes", 81),
        ("small", "open surgery", "no", 6),
        ("small", "keyhole", "yes", 234),
        ("small", "keyhole", "no", 36),
        ("large", "open surgery", "yes", 192),
        ("large", "open surgery", "no", 71),
        ("large", "keyhole", "yes", 55),
        ("large", "keyhole", "no", 25),
    ],
    columns=["stone", "treatment", "cured", "patients"],
)
model = ck.Model("stone -> treatment -> cured <- stone").fit(patients, counts="patients")

# Seeing: open surgery looks worse, because it was given to the harder cases.
print(model.query("P(cured=yes | treatment=open surgery) - P(cured=yes | treatment=keyhole)"), end="\n\n")

# Doing: with the stone's influence on the choice cut, the sign turns.
print(model.query("P(cured=yes | do(treatment=open surgery)) - P(cured=yes | do(treatment=keyhole))"))
