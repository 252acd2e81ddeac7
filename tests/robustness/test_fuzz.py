"""Whatever the query parser and the loaders are given, only a `CausalKitError` may come out."""

import contextlib
import copy
import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import causalkit as ck
from causalkit.query.resolution import resolve
from tests.storage.examples import GRAPH, clinic, forge, members

SEEDED = settings(
    max_examples=50, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
ROUNDS = 300

QUERIES = [
    "P(cured=True | do(dose=1), town=big)",
    "E[cost | do(age+=1)] - E[cost | 1 < age <= 60]",
    "P(cured[dose=1]=True, cured[dose=0]=False)",
    "E[cost[dose=1, cured=cured[dose=0]] | factual(town in {big, 'small'})] / E[\"cost\"]",
    "argmax P(town, dose | cured != True, cost > 0.5)",
]
PIECES = [
    *"()[]{}|,=<>-/\"'\\ \n\0é²٣",
    *["P(", "E[", "do(", "factual(", " in {", "+=", "!=", "town", "age", "dose", "cost[dose=1]", "True"],
    *["1", "-0", "nan", "inf", "1e999", "1_0", "9" * 400, "9" * 5000, '"\\ud800"', '""'],
]
JUNK = [
    None,
    True,
    -1,
    0,
    10**30,
    0.5,
    "",
    "town",
    "Table",
    "Kernel",
    "array",
    [],
    [[]],
    {},
    {"$": "x", "of": 0},
]


@pytest.fixture(scope="module")
def model():
    return ck.Model(GRAPH, {"cured": ck.Table(prior=1)}).fit(clinic(100))


def mutated(text, rng, pieces):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice([*pieces, text[:0]]) + text[start + rng.choice([0, 0, 1, 2, 5]) :]
    return text


def survives(work, *arguments):
    """Whether it gave a result. Any error but a `CausalKitError` fails the test."""
    with contextlib.suppress(ck.CausalKitError):
        work(*arguments)
        return True
    return False


@SEEDED
@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_as_a_query(text):
    survives(ck.parse, text)


def test_near_misses_of_real_queries(model):
    rng = random.Random(0)
    texts = [mutated(rng.choice(QUERIES), rng, PIECES) for _ in range(20 * ROUNDS)]
    parsed = [ck.parse(text) for text in texts if survives(ck.parse, text)]
    resolved = [query for query in parsed if str(query) and survives(resolve, query, model)]
    assert len(texts) > len(parsed) > len(resolved) > ROUNDS / 10


def test_damaged_bytes_never_give_another_model(model, tmp_path):
    model.save(path := tmp_path / "model.ck")
    whole, rng = path.read_bytes(), random.Random(0)
    for _ in range(ROUNDS // 2):
        start = rng.randrange(len(whole))
        path.write_bytes(whole[:start] + rng.randbytes(size := rng.randint(1, 4)) + whole[start + size :])
        if survives(ck.load, path):
            ck.load(path).save(path)
            assert path.read_bytes() == whole


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_forged_files_with_a_right_checksum(model, tmp_path):
    model.do(age=50).save(path := tmp_path / "model.ck", rows=True)
    parts, rng, loaded = members(path), random.Random(0), 0
    for _ in range(ROUNDS):
        document = json.loads(parts["model.json"])
        every = list(places(document))
        (holder, key), (other, its) = rng.choice(every), rng.choice(every)
        holder[key] = copy.deepcopy(rng.choice([*JUNK, other[its]]))
        if rng.random() < 0.2:
            del holder[key]
        name = rng.choice(sorted(parts))
        forge(
            path,
            parts | ({name: mutated(parts[name], rng, [b"9", b"O"])} if rng.random() < 0.2 else {}),
            document,
        )
        loaded += survives(ck.load, path)
    assert 0 < loaded < ROUNDS


@SEEDED
@given(
    st.binary(),
    st.sampled_from([b"", b"PK\3\4", b"\x1f\x8b\x08"]),
    st.sampled_from(["m.ck", "m.xml.gz", "m.xml"]),
)
def test_any_bytes_as_a_model(tmp_path, content, opening, name):
    (tmp_path / name).write_bytes(opening + content)
    assert not survives(ck.load, tmp_path / name)


def test_near_misses_of_a_table(tmp_path):
    rng, path, read = random.Random(0), tmp_path / "table.csv", 0
    for _ in range(ROUNDS // 5):
        text = mutated("x,y,z\na,1.5,True\nb,2,False\na,,True\n", rng, [*PIECES, *";\t\r", "NA", ",,"])
        path.write_text(text, encoding="utf-8")
        read += survives(lambda: ck.Model("x -> z; y").fit(ck.read_table(path)))
    assert 0 < read < ROUNDS // 5
