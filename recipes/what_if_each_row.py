"""What would each row's outcome have been under another action?

Each student keeps whatever made them do better or worse than the model expects, and only the tutoring
changes. That takes an assumption which data cannot check: here, linear mechanisms with additive noise.
"""

import numpy as np
import pandas as pd

import causalkit as ck

# Your data goes here.
rng = np.random.default_rng(0)
size = 2_000
prior = rng.normal(60, 10, size)
tutoring = rng.gamma(2, np.exp((60 - prior) / 30))
homework = 5 + 0.4 * tutoring + 0.05 * prior + rng.normal(0, 1, size)
score = 0.7 * prior + 1.2 * tutoring + 2 * homework + rng.normal(0, 4, size)
data = pd.DataFrame({"prior": prior, "tutoring": tutoring, "homework": homework, "score": score})

graph = ck.Graph(
    "prior -> tutoring -> homework -> score; prior -> homework; prior -> score; tutoring -> score"
)

# Only the effects of the action need structural kernels.
model = ck.Model(graph, {"homework": ck.Linear(), "score": ck.Linear()}).fit(data)

had_four_hours = model.query(ck.Query("score", do={"tutoring": 4}, factual=data))
had_one_more = model.query(ck.Query("score", do={"tutoring": ck.Shift(1)}, factual=data))
table = data.assign(with_four_hours=had_four_hours.value, with_one_more=had_one_more.value)
print(table.head().round(1))

# One row on its own shows the interval and the assumptions.
print(model.query(ck.Query(ck.Mean("score"), do={"tutoring": 4}, factual=data.iloc[0].round(1))))
