"""DORO on COMPAS, after Zhai et al. (2021): plain DRO is erratic, and outliers are why.

    python examples/doro_compas.py DATA

DATA holds compas_two_year.parquet, made from compas-scores-two-years.csv in the GitHub repository
propublica/compas-analysis. The curves are scored on test rows, and nothing is chosen by them.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
import torch
from joblib import Parallel, delayed
from sklearn.model_selection import train_test_split
from sweep import arguments, panels, save
from torch import nn

from hardy.deep import RiskLoss
from hardy.risks import Average, ChiSquare, CVaR, Risk, Trimmed

RISKS = {
    "ERM": Average(),
    "CVaR": CVaR(0.5),
    "CVaR-DORO": Trimmed(CVaR(0.5), 0.2),
    "chi-square": ChiSquare(0.5),
    "chi-square-DORO": Trimmed(ChiSquare(0.5), 0.2),
}
EPOCHS, SETTLED, SEEDS = 300, 100, 3


def train(
    X: torch.Tensor, y: torch.Tensor, risk: Risk, rate: float, seed: int, watch: Callable
) -> list:
    """Return what `watch` makes of the network after each epoch."""
    torch.manual_seed(seed)
    network = nn.Sequential(nn.Linear(8, 10), nn.ReLU(), nn.Linear(10, 1), nn.Flatten(0))
    optimiser = torch.optim.ASGD(network.parameters(), rate)
    criterion, seen = RiskLoss(risk, nn.BCEWithLogitsLoss()), []
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(y)).split(128):
            optimiser.zero_grad()
            criterion(network(X[rows]), y[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            seen.append(watch(network))
    return seen


def without_outliers(X: torch.Tensor, y: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Five times, train afresh and drop the 200 rows with the largest losses."""
    for seed in range(5):
        scores = train(X, y, Average(), 0.1, seed, lambda network, X=X: network(X))[-1]
        kept = ((2 * y - 1) * scores).argsort()[200:]
        X, y = X[kept], y[kept]
    return X, y


options = arguments(__doc__, "doro-compas.png", data="required")
table = pl.read_parquet(options.folder / "compas_two_year.parquet")
inputs = table.select(
    *("juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count", pl.col("age") / 10),
    pl.col("c_charge_degree") == "F",
    pl.col("sex") == "Male",
    pl.col("race") == "Caucasian",
)
arrays = (inputs.cast(pl.Float32).to_numpy(), table["is_recid"].cast(pl.Float32).to_numpy())
X, X_test, y, y_test = map(torch.tensor, train_test_split(*arrays, test_size=0.3, random_state=42))
groups = [X_test[:, column] == value for column in (6, 7) for value in (0, 1)]


def worst_group(network: nn.Module) -> float:
    right = ((network(X_test) > 0) == y_test).float()
    return 100 * min(right[group].mean().item() for group in groups)


X_clean, y_clean = without_outliers(X, y)
flipped = torch.tensor(np.random.default_rng(0).random(len(y_clean)) < 0.2)
variants = {
    "As published": (X, y),
    "Outliers removed": (X_clean, y_clean),
    "Then a fifth of labels flipped": (X_clean, torch.where(flipped, 1 - y_clean, y_clean)),
}
axes = panels(3)
for panel, (title, rows) in zip(axes, variants.items(), strict=True):
    print(f"\n{title}: worst-group accuracy after epoch {SETTLED}, over {SEEDS} seeds")
    for name, risk in RISKS.items():
        runs = (delayed(train)(*rows, risk, 0.01, seed, worst_group) for seed in range(SEEDS))
        curves = np.array(Parallel(-1)(runs))
        settled = curves[:, SETTLED:]
        print(f"{name:16} mean {settled.mean():5.1f}  deviation {settled.std(axis=1).mean():4.2f}")
        panel.plot(curves[0], label=name, linewidth=0.8, zorder=3 if "DORO" in name else 2)
    panel.set(title=title, xlabel="epoch", ylabel="worst-group accuracy (%)", ylim=(28, 73))
axes[1].legend(frameon=False, loc="lower right")
save(options.output)
