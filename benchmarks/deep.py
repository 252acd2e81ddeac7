"""Deep kernels with their default settings: images, unlabelled rows, curved mechanisms, and an epoch."""

import time
from collections.abc import Iterable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import causalkit as ck
from benchmarks.harness import report, seconds

Rows = dict[str, np.ndarray]
LABELS = 100
SEEDS = range(5)
ANTI_CAUSAL, CAUSAL = "digit -> image", "image -> digit"


def main() -> None:
    report(
        "Causal image models",
        "The default `VAE()`, trained on 80% of the rows. The judge is a support vector machine fitted "
        "on the same images. A counterfactual gives a held-out image a new digit. It is compared, by pixel "
        "distance from the original, with one fresh sample of that digit and with the average of 20.",
        [
            *images("28×28", ck.datasets.load("digits"), {"handwritten": True, "typed": False}),
            *images("8×8", small_digits(0), {"handwritten": None}),
        ],
    )
    report(
        "Unlabelled rows",
        f"Held-out accuracy with {LABELS} labels, alone and with the other training rows unlabelled: mean "
        "of five seeds, each with its own split. In the causal task, the label is a noisy function of 8 "
        "Gaussian features; its last row asks a VAE for help that the graph says it cannot give.",
        [
            unlabelled("8×8 digits", small_digits, ANTI_CAUSAL, ANTI_CAUSAL),
            unlabelled("2,500 MNIST digits", handwriting, ANTI_CAUSAL, ANTI_CAUSAL),
            unlabelled("Causal task", causal_task, CAUSAL, CAUSAL),
            unlabelled("Causal task, arrow reversed", causal_task, CAUSAL, ANTI_CAUSAL),
        ],
    )
    report(
        "A curved, heteroscedastic mechanism",
        "5,000 rows of Z = N, X = 0.7 Z + N, Y = 2 sin(1.5 X) + X²/2 + Z + (0.3 + X²/3) N. Largest errors "
        "in the mean and the sd of Y under do(X), for X from -2 to 2, against the closed form.",
        [curved(kernel) for kernel in (ck.Linear(), ck.Neural(), ck.Flow())],
    )
    report(
        "One epoch of a VAE",
        "A conditional 784-400-50 network at batch 256 on 9,000 digits: the median of five epochs. The peer "
        "is Pyro's `SVI` fed by a `DataLoader` that reads a pandas frame row by row. causalkit's epoch also "
        "validates on 1,000 more. Its set-up and calibration, a few seconds for each fit, are not counted.",
        [epochs(5)],
    )


def small_digits(seed: int) -> Rows:
    digits, order = load_digits(), np.random.default_rng(seed).permutation(1797)
    return {"digit": digits.target[order], "image": digits.images[order]}


def handwriting(seed: int) -> Rows:
    data = ck.datasets.load("digits", seed=seed)
    return take(data, np.flatnonzero(data.pop("is_handwritten"))[:2500])


def causal_task(seed: int) -> Rows:
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(2000, 8))
    scores = features @ rng.normal(size=(8, 3)) + rng.gumbel(size=(2000, 3))
    return {"digit": scores.argmax(axis=1), "image": features}


def split(data: Rows) -> tuple[Rows, Rows]:
    cut = round(0.8 * len(data["digit"]))
    return take(data, slice(cut)), take(data, slice(cut, None))


def take(data: Rows, rows: Any) -> Rows:
    return {name: column[rows] for name, column in data.items()}


def flat(pictures: np.ndarray) -> np.ndarray:
    return pictures.reshape(len(pictures), -1)


def accuracy(model: ck.Model, test: Rows) -> tuple[float, float]:
    """How often the likeliest digit is right, and how sure the model was of it."""
    chances = model.query(ck.Query("digit", given={"image": test["image"]})).value
    return (chances.idxmax(axis=1) == test["digit"]).mean(), chances.max(axis=1).mean()


def images(name: str, data: Rows, styles: dict[str, bool | None]) -> list[dict[str, str]]:
    train, test = split(data)
    judge = SVC(C=5).fit(flat(train["image"]), train["digit"])
    graph = "; ".join(f"{cause} -> image" for cause in data if cause != "image")
    start = time.perf_counter()
    model = ck.Model(graph, {"image": ck.VAE()}).fit(train)
    training = seconds(time.perf_counter() - start)
    return [
        {"Images": f"{name}, {style}", "Training": training, **quality(model, judge, test, flag)}
        for style, flag in styles.items()
    ]


def quality(model: ck.Model, judge: SVC, test: Rows, is_handwritten: bool | None) -> dict[str, str]:
    style = {} if is_handwritten is None else {"is_handwritten": is_handwritten}
    test = take(test, test["is_handwritten"] == is_handwritten) if style else test
    drawn = [model.sample(200, do={"digit": d, **style}, seed=d)["image"] for d in range(10)]
    read = [np.mean(judge.predict(flat(pictures)) == d) for d, pictures in enumerate(drawn)]
    right, sure = accuracy(model, test)

    rng = np.random.default_rng(0)
    other = (test["digit"] + rng.integers(1, 10, len(test["digit"]))) % 10
    imagined = model.query(ck.Query("image", do={"digit": other}, factual=test)).value
    fresh = np.array(drawn)[other, rng.integers(200, size=(20, len(other)))]
    own, theirs = (np.linalg.norm(pictures - test["image"], axis=(-2, -1)) for pictures in (imagined, fresh))
    return {
        "do(digit) read as set (worst digit)": f"{np.mean(read):.1%} ({min(read):.1%})",
        "P(digit | image) right (confidence)": f"{right:.1%} ({sure:.1%})",
        "Counterfactual read as set": f"{np.mean(judge.predict(flat(imagined)) == other):.1%}",
        "Nearer than a fresh sample (than their average)": (
            f"{np.mean(own < theirs):.1%} ({np.mean(own < theirs.mean(axis=0)):.1%})"
        ),
    }


def unlabelled(task: str, load: Any, truth: str, graph: str) -> dict[str, str]:
    scores = []
    for seed in SEEDS:
        train, test = split(load(seed))
        few = take(train, slice(LABELS))
        mixed = {**train, "digit": np.where(np.arange(len(train["digit"])) < LABELS, train["digit"], np.nan)}
        found = [accuracy(ck.Model(graph).fit(rows, seed=seed), test)[0] for rows in (few, mixed)]
        logistic = LogisticRegression(max_iter=2000).fit(flat(few["image"]), few["digit"])
        scores.append([*found, logistic.score(flat(test["image"]), test["digit"])])
    alone, helped, peer = np.array(scores).T
    return {
        "Task": task,
        "The graph says": "can help" if ck.unlabelled_helps(truth, "digit", "image") else "cannot help",
        "Labels alone": f"{alone.mean():.1%}",
        "With unlabelled rows": f"{helped.mean():.1%}",
        "Seeds that gain": f"{np.sum(helped > alone)} of {len(SEEDS)}",
        "Logistic regression on the labels": f"{peer.mean():.1%}",
    }


def curved(kernel: ck.Kernel, seed: int = 0) -> dict[str, str]:
    def mean(x: Any) -> Any:
        return 2 * np.sin(1.5 * x) + x**2 / 2

    def sd(x: Any) -> Any:
        return 0.3 + x**2 / 3

    z, x_noise, y_noise = np.random.default_rng(seed).normal(size=(3, 5000))
    x = 0.7 * z + x_noise
    data = pd.DataFrame({"Z": z, "X": x, "Y": mean(x) + z + sd(x) * y_noise})
    start = time.perf_counter()
    model = ck.Model("Z -> X -> Y; Z -> Y", {"Y": kernel}).fit(data)
    training, doses = time.perf_counter() - start, np.linspace(-2, 2, 9)
    answers = [model.query(ck.Query("Y", do={"X": dose})) for dose in doses]
    means, sds = np.array([(answer.value, answer.samples["Y"].std()) for answer in answers]).T
    return {
        "Kernel": kernel.label,
        "Training": seconds(training),
        "Error in the mean": f"{np.abs(means - mean(doses)).max():.2f}",
        "Error in the sd": f"{np.abs(sds / np.hypot(1, sd(doses)) - 1).max():.0%}",
    }


def epochs(count: int) -> dict[str, str]:
    data = ck.datasets.load("digits")
    check, ours, theirs = take(data, slice(500)), [], []
    kernel = ck.VAE(hidden=400, latent=50, batch_size=256, epochs=count, device="cpu")
    with mock.patch("causalkit.kernels.deep.base.progress", lambda steps, label: clocked(steps, ours)):
        model = ck.Model("digit -> image <- is_handwritten", {"image": kernel}).fit(data)
    frame = pd.DataFrame(flat(data["image"]))
    frame = frame.assign(digit=data["digit"], is_handwritten=data["is_handwritten"])
    rebuilt = [
        flat(model.kernels["image"].reconstruct(check)["reconstruction"]),
        plain_pyro(frame, clocked(range(count), theirs)),
    ]
    errors = [np.std(pictures - flat(check["image"])) for pictures in rebuilt]
    ratio = np.median(theirs) / np.median(ours)
    return {
        "causalkit": seconds(np.median(ours)),
        "Plain Pyro": seconds(np.median(theirs)),
        "Speed-up": f"{ratio:.1f}x",
        "Goal": "2.5x" + ("" if ratio >= 2.5 else " (missed)"),
        "Reconstruction error (Pyro's)": "{:.3f} ({:.3f})".format(*errors),
    }


def clocked(steps: Iterable[int], durations: list[float]) -> Iterator[int]:
    for step in steps:
        start = time.perf_counter()
        yield step
        durations.append(time.perf_counter() - start)


def plain_pyro(frame: pd.DataFrame, passes: Iterable[int]) -> np.ndarray:
    """The same job in plain Pyro, on as many rows as causalkit trains on. Returns 500 reconstructions."""
    import pyro
    import pyro.distributions as dist
    import torch
    from torch import nn
    from torch.utils.data import DataLoader, Dataset

    class Digits(Dataset):
        def __len__(self) -> int:
            return round(0.9 * len(frame))

        def __getitem__(self, position: int) -> tuple[torch.Tensor, torch.Tensor]:
            row = frame.iloc[position]
            causes = torch.zeros(11)
            causes[int(row["digit"])], causes[10] = 1.0, float(row["is_handwritten"])
            return torch.tensor(row.to_numpy()[:784].astype(np.float32)), causes

    def model(image: torch.Tensor, causes: torch.Tensor) -> None:
        pyro.module("decoder", decoder)
        with pyro.plate("rows", len(image)):
            code = pyro.sample("code", dist.Normal(torch.zeros(50), 1.0).to_event(1))
            pyro.sample(
                "image", dist.Normal(decoder(torch.cat([code, causes], 1)), 0.3).to_event(1), obs=image
            )

    def guide(image: torch.Tensor, causes: torch.Tensor) -> None:
        pyro.module("encoder", encoder)
        with pyro.plate("rows", len(image)):
            mean, log_sd = encoder(torch.cat([image, causes], 1)).chunk(2, 1)
            pyro.sample("code", dist.Normal(mean, log_sd.exp()).to_event(1))

    pyro.clear_param_store()
    pyro.set_rng_seed(0)
    encoder = nn.Sequential(nn.Linear(795, 400), nn.ReLU(), nn.Linear(400, 100))
    decoder = nn.Sequential(nn.Linear(61, 400), nn.ReLU(), nn.Linear(400, 784), nn.Sigmoid())
    svi = pyro.infer.SVI(model, guide, pyro.optim.Adam({"lr": 2e-3}), pyro.infer.Trace_ELBO())
    for _ in passes:
        for batch in DataLoader(Digits(), batch_size=256, shuffle=True):
            svi.step(*batch)
    image, causes = next(iter(DataLoader(Digits(), batch_size=500)))
    with torch.no_grad():
        return decoder(torch.cat([encoder(torch.cat([image, causes], 1))[:, :50], causes], 1)).numpy()


if __name__ == "__main__":
    main()
