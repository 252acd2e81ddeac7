import numpy as np
import pyro
import pytest
import torch
from torch import nn

import causalkit as ck


def fit(data, seed=0, **settings):
    return ck.Model("digit -> image", {"image": ck.VAE(**{"epochs": 2, **settings})}).fit(data, seed=seed)


def images(model):
    return model.sample(5)["image"]


class Fuse(nn.Module):
    """Passes its input on, until a number of training steps have gone by."""

    def __init__(self, steps, blow):
        super().__init__()
        self.steps, self.blow = steps, blow

    def forward(self, values):
        self.steps -= self.training
        return self.blow(values) if self.training and self.steps < 0 else values


def interrupt(values):
    raise KeyboardInterrupt


def test_models_share_nothing_and_leave_global_state_alone(few):
    state, names = torch.get_rng_state(), set(pyro.get_param_store())
    before = images(first := fit(few))
    other = images(fit(few, seed=1))
    assert np.array_equal(images(first), before)
    assert np.array_equal(images(fit(few)), before)
    assert not np.allclose(other, before)
    assert torch.equal(torch.get_rng_state(), state)
    assert set(pyro.get_param_store()) == names


def test_training_stops_early_with_its_best_weights():
    x, y = np.random.default_rng(0).normal(size=(2, 40))

    def trained(epochs):
        return ck.Model("X -> Y", {"Y": ck.Neural(epochs=epochs)}).fit({"X": x, "Y": y}).kernels["Y"]

    kernel = trained(500)
    best = kernel.history["validation"].idxmin()
    assert best < len(kernel.history) < 100
    assert not kernel.flags
    assert all(np.array_equal(weight, kernel.weights[name]) for name, weight in trained(best).weights.items())


@pytest.mark.parametrize(
    ("blow", "word"), [(interrupt, "interrupted"), (lambda values: values * np.nan, "diverged")]
)
def test_a_run_that_is_cut_short_keeps_its_best_weights_and_says_so(few, blow, word):
    # An epoch of these rows takes three steps.
    model = fit(few, epochs=50, encoder=Fuse(7, blow))
    assert np.array_equal(images(model), images(fit(few, encoder=Fuse(100, blow))))
    for shown in (model, model.kernels["image"], model.query("E[image | do(digit=1)]")):
        assert word in repr(shown)


def test_an_interruption_before_any_weights_are_known_goes_through(few):
    with pytest.raises(KeyboardInterrupt):
        fit(few, encoder=Fuse(1, interrupt))


def test_running_out_of_epochs_is_flagged(few):
    assert "epochs=" in repr(fit(few))


def test_users_modules_are_trained_as_copies(few, tmp_path):
    encoder = nn.Sequential(nn.Unflatten(1, (1, 8)), nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU())
    decoder = nn.Sequential(nn.LazyLinear(64), nn.Unflatten(1, (8, 8)))
    before = encoder[1].weight.detach().clone()
    model = fit(few, encoder=encoder, decoder=decoder)
    kernel = model.kernels["image"]
    assert torch.equal(encoder[1].weight, before)
    [trained] = [part for part in kernel.module.modules() if isinstance(part, nn.Conv2d)]
    assert not torch.equal(trained.weight, before)
    model.save(tmp_path / "model.ck")
    with pytest.raises(ck.ModelError, match="image"):
        ck.load(tmp_path / "model.ck")
    assert np.array_equal(images(ck.load(tmp_path / "model.ck", kernels={"image": kernel})), images(model))

    kernels = {"image": ck.VAE(epochs=1), "digit": ck.Neural(network=encoder, epochs=1)}
    reader = ck.Model("image -> digit", kernels).fit(few)
    assert reader.query(ck.Query("digit", given={"image": few["image"][0]})).value.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", [ck.VAE, ck.Neural, ck.Flow])
def test_a_saved_model_gives_the_same_numbers(few, kind, tmp_path):
    model = ck.Model("digit -> image", {"image": kind(epochs=1, hidden=8)}).fit(few)
    model.save(tmp_path / "model.ck")
    loaded = ck.load(tmp_path / "model.ck")
    seen = {"image": few["image"][0]}
    for query in (ck.Query("digit", given=seen), ck.Query("image", do={"digit": 1}, factual=seen)):
        assert np.array_equal(loaded.query(query).value, model.query(query).value)
    assert repr(loaded.kernels["image"]) == repr(model.kernels["image"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": 0}, "epochs="),
        ({"hidden": [8, 2.5]}, "hidden="),
        ({"latent": "big"}, "latent="),
        ({"learning_rate": -1}, "learning_rate="),
        ({"encoder": nn.Linear}, "encoder= takes a torch module"),
        ({"encoder": nn.Linear(5, 5)}, r"encoder= is handed a tensor of shape \(rows, 8, 8\)"),
        ({"decoder": nn.LazyLinear(5)}, "decoder= must return 64"),
        ({"device": "abacus"}, "device='abacus'"),
        ({"device": "cuda:99"}, "device='cuda:99'"),
    ],
)
def test_bad_settings_are_named(few, settings, message):
    with pytest.raises(ck.ModelError, match=message):
        fit(few, **settings)


def test_bad_data_is_named(few):
    with pytest.raises(ck.ModelError, match="at least 20 rows"):
        fit({name: column[:10] for name, column in few.items()})
    with pytest.raises(ck.ModelError, match="Use Neural"):
        ck.Model("image -> digit", {"digit": ck.Flow()}).fit(few)
    with pytest.raises(ck.ModelError, match="does not suit digit"):
        ck.Model("image -> digit", {"digit": ck.Neural("gamma")}).fit(few)
    with pytest.raises(ck.ModelError, match="not trained"):
        ck.VAE().plot()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("kind", [ck.VAE, ck.Neural, ck.Flow])
def test_a_gpu_is_used_by_default_and_its_generator_is_left_alone(few, kind):
    def trained():
        return ck.Model("digit -> image", {"image": kind(epochs=2)}).fit(
            {**few, "digit": [*few["digit"][:90], *[None] * 10]}
        )

    state = torch.cuda.get_rng_state()
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    assert np.array_equal(images(trained()), images(trained()))
    assert torch.cuda.max_memory_allocated() > held
    assert torch.equal(torch.cuda.get_rng_state(), state)
