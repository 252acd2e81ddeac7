"""Which graph do these data suggest, and how far can I trust an answer that rests on it?"""

import causalkit as ck

# Your data goes here.
data = ck.datasets.load("college_plans")
tiers = [["sex", "ses", "iq"], ["pe"], ["cp"]]  # Earliest first: nothing causes what came before it.
question = "P(cp=yes | do(pe=high)) - P(cp=yes | do(pe=low))"

# PC assumes that every common cause is in the table. An edge drawn -- may point either way.
pattern = ck.discover(data, tiers=tiers)
print(pattern, *pattern.notes, sep="\n")
print(ck.Model(pattern).fit(data).query(question), end="\n\n")

# FCI allows for hidden common causes, drawn <->. A circle is an end that the data leave open.
pag = ck.discover(data, "fci", tiers=tiers)
print(pag, *pag.notes, sep="\n")
print(ck.Model(pag).fit(data).query(question), end="\n\n")

# Would other rows, or another significance level, have given other edges or another answer?
print(ck.stability(data, "fci", tiers=tiers, query=question), end="\n\n")

# A search by score errs in other ways than one by tests, so trust most the edges on which they agree.
print(ck.compare(ck.discover(data, "boss", tiers=tiers), pattern))
