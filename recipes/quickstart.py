"""Does parental encouragement change college plans, and what can this table not tell us?"""

import causalkit as ck

# Your data goes here.
students = ck.datasets.load("college_plans")

# causal-learn searches for a graph. An edge drawn -- is one whose direction the data leave open.
graph = ck.discover(students)
print(graph, end="\n\n")

model = ck.Model(graph).fit(students)

# Every DAG that fits agrees on this one, so there is a number. DoWhy finds what to adjust for.
print(model.query("P(cp=yes | do(pe=high)) - P(cp=yes | do(pe=low))"), end="\n\n")

# This one turns on the open edge, so the answer is "can't tell", with what can still be said.
print(model.query("P(iq=high | do(ses=high))"), end="\n\n")

# Settle the edge from what you know, and every node has a table. pgmpy answers exactly; Pyro samples.
settled = ck.Model(graph.edit(remove="iq -- ses", add="ses -> iq")).fit(students)
print(settled.query("P(iq=high | do(ses=high))"), end="\n\n")
print(settled.query("P(iq=high | do(ses=high))", engine="pyro"))
