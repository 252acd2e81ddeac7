"""What does a treatment that nobody randomised do to an outcome, and how far can the answer be trusted?"""

import causalkit as ck

# Your data goes here.
data = ck.datasets.load("nhefs")
treatment, outcome = "qsmk", "wt82_71"
confounders = ["sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]

# The one claim that the data cannot check: these are all the common causes.
graph = ck.Graph.from_roles(treatment, outcome, confounders=confounders)
model = ck.Model(graph).fit(data)

# A doubly robust estimate. Read any line marked "!" before you read the number.
effect = ck.Effect(treatment, outcome)
answer = model.query(effect)
print(answer, end="\n\n")

# Weighting should leave each covariate within about 0.1 standard deviations between the arms.
print(answer.diagnostics["balance"].round(2), end="\n\n")

# The same question for those who took the treatment, and for each level of one covariate.
among_treated = model.query(ck.Effect(treatment, outcome, population="treated"))
print(f"Among the treated: {among_treated.value:.2f}", end="\n\n")
print(model.query(ck.Effect(treatment, outcome, by=confounders[0])).value, end="\n\n")

# Stress tests, other estimators, and how strong a hidden confounder would have to be.
print(model.refute(effect))
