"""What does a year of schooling do to wages, when ability confounds the two and was not measured?"""

from causaldata import close_college

import causalkit as ck

# Your data goes here.
data = close_college.load_pandas().data
treatment, outcome, instrument = "educ", "lwage", "nearc4"
covariates = ["exper", "black", "south", "married", "smsa"]

# Growing up near a college moves schooling and, we claim, reaches wages in no other way.
graph = ck.Graph.from_roles(
    treatment, outcome, confounders=[*covariates, "ability"], instruments=instrument, latent="ability"
)
model = ck.Model(graph).fit(data)
effect = ck.Effect(treatment, outcome)

# The graph alone does not settle the effect, and the answer points to the instrument.
print(model.query(effect), end="\n\n")

# Two-stage least squares adds an assumption, which the answer names. A first-stage F below 10 is flagged.
print(model.query(effect, method="iv"), end="\n\n")

# Here the robustness value is about a hidden cause of both the instrument and the outcome.
print(model.refute(effect, method="iv"))
