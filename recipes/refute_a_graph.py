"""Do my data contradict the graph that I drew, and which edge is missing?"""

import causalkit as ck

# Your data goes here.
data = ck.datasets.load("college_plans")
graph = ck.Graph("ses -> iq; sex -> pe; ses -> pe; iq -> pe; ses -> cp; pe -> cp")
question = "P(pe | do(ses=high))"

# Test everything that the graph implies. The largest violation comes first.
result = ck.falsify(graph, data)
print(result, end="\n\n")

# The suggested edge is a hypothesis. Keep it only if it makes sense in your field.
if result.refuted:
    graph = graph.edit(add=result.mend)
    print(f"After adding {result.mend}:")
    print(ck.falsify(graph, data), end="\n\n")

# A large graph is rarely right throughout. Check the part that one question rests on.
print(f"Is the part behind {question} refuted?", ck.falsify(graph, data, query=question).refuted, end="\n\n")

# "Not refuted" may only mean too few rows. An equivalence test can show that a dependence is small.
for claim in graph.independencies():
    for other in claim.y:
        check = ck.independence(data, claim.x, other, claim.given, test="equivalence")
        verdict = "below 0.1" if check.p_value < 0.05 else "not shown to be small"
        print(f"{check.claim}: the dependence is {verdict}")
