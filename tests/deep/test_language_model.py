import runpy
from pathlib import Path

import pytest

import causalkit as ck

pytestmark = pytest.mark.examples


@pytest.fixture(scope="module")
def model():
    transformers = pytest.importorskip("transformers")
    try:
        transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    except OSError:
        pytest.skip("distilgpt2 cannot be downloaded")
    return runpy.run_path(str(Path(__file__).parents[2] / "recipes" / "language_model.py"))["model"]


def test_the_text_follows_its_causes_and_its_seed(model):
    def reviews(topic):
        return model.sample(2, do={"topic": topic})["review"].tolist()

    assert reviews("film") == reviews("film") != reviews("restaurant")


def test_a_text_points_to_its_cause(model):
    for topic, review in {
        "film": "The actors and the plot were dull.",
        "restaurant": "The food was cold.",
    }.items():
        assert model.query(ck.Query("topic", given={"review": review})).value[topic] > 0.9
