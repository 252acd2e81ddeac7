"""How do I fit a causal model to my table, change one mechanism, and find which one changed?"""

import causalkit as ck

# Your data goes here.
commuters = ck.datasets.load("survey", rows=3000)
graph = ck.Graph("A -> E <- S; E -> O -> T; E -> R -> T")

# Nodes that you say nothing about get a default kernel. Printing the model shows each choice.
model = ck.Model(graph, {"T": ck.Table(prior=1)}).fit(commuters)
print(model, end="\n\n")
print(model.kernels["T"], end="\n\n")

# Mechanisms are modules. Suppose that school leavers moved to big towns as often as graduates do.
moved = model.replace({"R": ck.Table([[0.94, 0.06], [0.94, 0.06]], states=["big", "small"])})
print("By train, now:", round(model.query("P(T=train)").value, 3))
print("By train, then:", round(moved.query("P(T=train)").value, 3), end="\n\n")

# Travel changed too, but only because its causes did. The test names the mechanism itself.
print(ck.changes(graph, commuters, moved.sample(3000, seed=1)))
