"""Along which paths does a gap between two groups arise?

The gap in pay is split into a direct part, a part through each mediator, and a part that is no effect of
the group at all. Which of the paths are unfair is for people to judge, and all of it rests on the graph:
a hidden cause of a mediator and the outcome belongs in it, as `<->`, and makes the split a "can't tell".
"""

import numpy as np
import pandas as pd

import causalkit as ck

# Your data goes here.
rng = np.random.default_rng(0)
size = 5_000
age = rng.normal(42, 8, size)
group = np.where((age - 42) / 20 + rng.logistic(size=size) > 0, "a", "b")
role = np.where((group == "a") + (age - 42) / 10 + rng.logistic(size=size) > 1, "senior", "junior")
hours = 36 + 2 * (group == "a") + 3 * (role == "senior") + rng.normal(0, 3, size)
pay = 2 * (group == "a") + 12 * (role == "senior") + 0.8 * hours + 0.4 * age + rng.normal(0, 5, size)
data = pd.DataFrame({"age": age, "group": group, "role": role, "hours": hours, "pay": pay})

graph = ck.Graph(
    """
    group -> role -> hours -> pay; group -> hours; group -> pay; role -> pay
    age <-> group; age -> role; age -> pay
    """
)
model = ck.Model(graph).fit(data)

split = ck.mediation(model, "group", "pay", ["role", "hours"], treated="a", control="b")
print(split)

means = data.groupby("group")["pay"].mean()
gap = means["a"] - means["b"]
paths = split.table["value"].drop(["total", "indirect"])
paths["no effect of the group"] = gap - split.total.value
print(f"\nThe gap of {gap:.2f}, by path:")
print(paths.round(2).to_string())
