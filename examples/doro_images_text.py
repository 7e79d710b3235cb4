"""ERM, CVaR and DORO on images and on text, where some groups are rare and some labels are wrong.

    python examples/doro_images_text.py DATA

DATA holds fashion_mnist.npz (Xiao, Rasul and Vollgraf; arrays x and y) and amazon_reviews.parquet
(Blitzer, Dredze and Pereira; columns domain, y and text). No method is told the groups. As in the
DORO paper, validation rows with groups and true labels pick the setting and the epoch.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from joblib import Parallel, delayed
from sklearn.feature_extraction.text import TfidfVectorizer
from sweep import arguments, panels, save, sweep
from torch import nn

from hardy.corrupt import Uniform
from hardy.deep import RiskLoss
from hardy.risks import Average, CVaR, Risk, Trimmed
from hardy.subgroups import evaluate

GRIDS = {
    "ERM": [Average()],
    "CVaR": [CVaR(alpha) for alpha in (0.1, 0.4)],
    "CVaR-DORO": [Trimmed(CVaR(alpha), share) for alpha in (0.1, 0.4) for share in (0.005, 0.03)],
}
EPOCHS = 20


@dataclass(frozen=True)
class Task:
    X: torch.Tensor
    y: np.ndarray
    groups: np.ndarray
    kept: np.ndarray  # each row's chance of being in the training set
    network: Callable[[], nn.Module]


def images() -> Task:
    """Ten kinds of clothing. Three are five times rarer in training; the groups are the classes."""
    stored = np.load(options.folder / "fashion_mnist.npz")
    X, y = torch.tensor(stored["x"][:, None] / 128 - 1).float(), stored["y"]

    def network() -> nn.Module:
        first, second = nn.Conv2d(1, 16, 5, stride=2), nn.Conv2d(16, 32, 3, stride=2)
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Flatten(), nn.Linear(800, 10))

    return Task(X, y, y, np.where(np.isin(y, (0, 4, 7)), 0.2, 1), network)


def text() -> Task:
    """Reviews. In training, those of books and films mostly praise, and the others complain."""
    table = pl.read_parquet(options.folder / "amazon_reviews.parquet")
    terms = TfidfVectorizer(max_features=3000, sublinear_tf=True).fit_transform(table["text"])
    y, is_media = table["y"].to_numpy(), table["domain"].is_in(["books", "dvd"]).to_numpy()

    def network() -> nn.Module:
        return nn.Sequential(nn.Linear(3000, 32), nn.ReLU(), nn.Linear(32, 2))

    X = torch.tensor(terms.toarray()).float()
    return Task(X, y, 2 * is_media + y, np.where(is_media == y, 1, 0.2), network)


def worst_group(task: Task, risk: Risk, noise: float, seed: int) -> list[list[float]]:
    """Return the worst group's accuracy on the validation and test rows after each epoch."""
    rng, n = np.random.default_rng(seed), len(task.y)
    train, valid, test = np.split(rng.permutation(n), [n * 6 // 10, n * 8 // 10])
    train = torch.tensor(train[rng.random(len(train)) < task.kept[train]])
    labels = torch.tensor(Uniform(noise)(task.y.astype(int), np.empty((n, 0)), rng))
    torch.manual_seed(seed)
    network, criterion, history = task.network(), RiskLoss(risk), []
    optimiser = torch.optim.Adam(network.parameters(), 0.002)
    for _ in range(EPOCHS):
        for rows in train[torch.randperm(len(train))].split(128):
            optimiser.zero_grad()
            criterion(network(task.X[rows]), labels[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            metrics = (
                evaluate(task.y[rows], network(task.X[rows]).argmax(1), task.groups[rows])
                for rows in (valid, test)
            )
            history.append([100 * m.worst_group.value for m in metrics])
    return history


options = arguments(__doc__, "doro-images-text.png", data="required")
for panel, (title, task) in zip(
    panels(2), {"Clothing": images(), "Reviews": text()}.items(), strict=True
):

    def trial(noise: float, seed: int, task: Task = task) -> dict[str, float]:
        scores = {}
        for name, risks in GRIDS.items():
            runs = Parallel(-1)(delayed(worst_group)(task, risk, noise, seed) for risk in risks)
            valid, test = np.concatenate(runs).T
            scores[name] = test[valid.argmax()]
        return scores

    labels = {"xlabel": "share of labels flipped", "ylabel": "worst-group accuracy (%)"}
    sweep(panel, (0, 0.1, 0.2), trial, seeds=3, title=title, **labels)
save(options.output)
