import math

import pandas as pd
import pytest

import causalkit as ck
from causalkit.query import parse

Y1, Y0 = ck.World("Y", X=1), ck.World("Y", X=0)
SPELLINGS = {
    "P(Y)": ck.Query("Y"),
    "P(Y=yes | X=1)": ck.Query(ck.Event(Y="yes"), given={"X": 1}),
    "P(Y, Z | do(X=1), W=0)": ck.Query(["Y", "Z"], do={"X": 1}, given={"W": 0}),
    "P(Y > 3 | do(X=1.5))": ck.Query(ck.Event(Y=ck.Between(3, math.inf, "neither")), do={"X": 1.5}),
    "E[Y | -1 < X <= 2, A != old]": ck.Query(
        ck.Mean("Y"), given={"X": ck.Between(-1, 2, "right"), "A": ck.Not("old")}
    ),
    "P(T | A in {old, young})": ck.Query("T", given={"A": {"old", "young"}}),
    "E[Y | do(X += 2)]": ck.Query(ck.Mean("Y"), do={"X": ck.Shift(2)}),
    "argmax P(A, B | C=True)": ck.Query(ck.MostProbable(["A", "B"]), given={"C": True}),
    "E[Y | do(X=1)] - E[Y | do(X=0)]": ck.Contrast(
        ck.Query(ck.Mean("Y"), do={"X": 1}), ck.Query(ck.Mean("Y"), do={"X": 0})
    ),
    "P(Y[X=1] | X=0, Y=0)": ck.Query(Y1, factual={"X": 0, "Y": 0}),
    "P(Y[X=1]=1, Y[X=0]=0)": ck.Query(ck.Event({Y1: 1, Y0: 0})),
    "E[Y[X=1, M=M[X=0]]]": ck.Query(ck.Mean(ck.World("Y", X=1, M=ck.World("M", X=0)))),
    'E["In-game Purchases" | do("Won Items"=1)]': ck.Query(ck.Mean("In-game Purchases"), do={"Won Items": 1}),
    "E[In-game Purchases | do(Won Items=1)]": ck.Query(ck.Mean("In-game Purchases"), do={"Won Items": 1}),
    "P(E | do=P, code=007)": ck.Query("E", given={"do": "P", "code": "007"}),
    "P(Y=1 | do(X=1), factual(Y=0))": ck.Query(ck.Event(Y=1), do={"X": 1}, factual={"Y": 0}),
}


@pytest.mark.parametrize("text", SPELLINGS)
def test_text_and_objects_spell_the_same_question(text):
    assert parse(text) == SPELLINGS[text]
    assert parse(str(SPELLINGS[text])) == SPELLINGS[text]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("P(Y | do(X=1)", "bracket"),
        ("Y given X", "character 1"),
        ("P(Y | X)", "X has no value"),
        ("P(Y=1, Z)", "Z has none"),
        ("P(Y | X=1, X=2)", "X is named twice"),
        ("P(Y > high)", "high is not a number"),
        ("P(3 > Y > 1)", "low to high"),
        ("__import__('os').getcwd()", "Cannot read"),
        ("E[" + "Y[X=" * 50, "nests"),
        ("", "ends too soon"),
    ],
)
def test_a_malformed_query_says_what_is_wrong(text, says):
    with pytest.raises(ck.QueryError, match=says):
        parse(text)


def test_a_query_keeps_its_own_copy_of_what_it_was_given():
    given, frame = {"X": 1}, pd.DataFrame({"W": [0, 1]})
    query = ck.Query("Y", given=given, do=frame)
    given["X"], frame.loc[0, "W"] = 2, 9
    assert query == ck.Query("Y", given={"X": 1}, do=pd.DataFrame({"W": [0, 1]}))
