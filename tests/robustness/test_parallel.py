"""Repeated work gives the same numbers wherever it runs, shows progress, and stops when asked."""

import os
import random
import time

import joblib
import pytest
from distributed import Client, LocalCluster

import causalkit as ck
from causalkit import parallel
from causalkit_adapters.guard import backend
from tests.storage.examples import clinic


def resampled():
    data = clinic(200)[["age", "dose", "cured", "cost"]]
    model = ck.Model("age -> dose -> cost <- age").fit(data)
    refutation = model.refute(
        ck.Effect("dose", "cost"), runs=2, checks=["placebo treatment", "subsets"], seed=1
    )
    return (
        ck.stability(data, alpha=0.05, resamples=4, seed=1).graphs,
        refutation.table["found"].tolist(),
        ck.independence(data, "age", "cured", test="permutation", seed=1).p_value,
        model.query(ck.Effect("dose", "cost"), seed=1).interval,
    )


def draw_globally(rng):
    with backend("A backend with no seed of its own", int(rng.integers(100))):
        time.sleep(0.002)
        return random.random()


@pytest.fixture(scope="module")
def serial():
    return resampled()


def test_all_cores_agree_with_one(serial):
    with joblib.parallel_config(n_jobs=2):
        assert os.getpid() not in parallel.repeat(lambda _: os.getpid(), 2, 0, "Asking")
        assert resampled() == serial


def test_a_dask_cluster_agrees_with_one_core(serial):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert os.getpid() not in parallel.repeat(lambda _: os.getpid(), 2, 0, "Asking")
        assert resampled() == serial


def test_threads_take_turns_with_the_global_generator():
    expected = parallel.repeat(draw_globally, 12, 0, "Drawing")
    with joblib.parallel_config(backend="threading", n_jobs=4):
        assert parallel.repeat(draw_globally, 12, 0, "Drawing") == expected
        nested = parallel.repeat(lambda _: parallel.repeat(draw_globally, 2, 0, "Inner"), 2, 0, "Outer")
    assert nested == [expected[:2]] * 2


def test_progress_shows_only_for_long_work(monkeypatch, capsys):
    parallel.repeat(draw_globally, 2, 0, "Quick")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("causalkit_adapters.progress.DELAY", 0)
    parallel.repeat(draw_globally, 2, 0, "Slow")
    assert "Slow" in capsys.readouterr().err


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupt_cancels_what_is_left(jobs):
    started = []

    def task(rng):
        started.append(draw_globally(rng))
        if len(started) == 3:
            raise KeyboardInterrupt

    with joblib.parallel_config(backend="threading", n_jobs=jobs), pytest.raises(KeyboardInterrupt):
        parallel.repeat(task, 1000, 0, "Stopping")
    assert len(started) < 500
    assert len(parallel.repeat(task, 2, 0, "Again")) == 2
