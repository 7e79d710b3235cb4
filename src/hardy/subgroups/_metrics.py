"""Every measure of how unevenly a model does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hardy._groups import MIN_GROUP_ROWS, Grouping, cross
from hardy._types import Array, Floats
from hardy.risks import CVaR, Trimmed, quantile
from hardy.subgroups._means import TAIL, Estimate, Means, widest_gap
from hardy.subgroups._outcomes import Outcomes
from hardy.subgroups._scores import GroupScore, mean_errors, score_all, score_groups

ALPHA, CONTAMINATION = 0.2, 0.005  # of the tail risks, as in Gardner et al. (2022)


@dataclass(frozen=True)
class Metrics:
    """Each figure is an `Estimate`: a value with its 95% interval, or NaN if it is undefined.

    Attributes
    ----------
    metric
        ``"accuracy"`` or ``"RMSE"``, which the next five are in.
    groups
        Each group's size and score, tiny groups included.
    overall, worst_group
        The score on all rows, and in the weakest group.
    worst_class
        The lowest recall of any class within any group.
    disparity
        The gap between the strongest group and the weakest.
    parity_gap
        The largest gap between two groups in how often a class is predicted.
    odds_gap
        The same, among rows of one true class: the gap from equalised odds.
    cvar, doro
        The mean log-loss or squared error of the worst `alpha` of the rows; for `doro`, after
        dropping the worst `contamination`.
    mwld
        The most that any subset's mean loss departs from the overall one, times the root of the
        subset's share. It has no interval.
    """

    metric: str
    groups: list[GroupScore]
    overall: Estimate
    worst_group: Estimate
    worst_class: Estimate
    disparity: Estimate
    parity_gap: Estimate
    odds_gap: Estimate
    cvar: Estimate
    doro: Estimate
    mwld: Estimate

    def __repr__(self) -> str:
        lines = [f"{self.metric} over {len(self.groups)} groups, with 95% intervals"]
        for name, figure in vars(self).items():
            if isinstance(figure, Estimate) and np.isfinite(figure.value):
                interval = f" ({figure.low:.4g} to {figure.high:.4g})" * bool(figure.high >= 0)
                lines.append(f"  {name:<12}{figure.value:.4g}{interval}")
        return "\n".join(lines)


def measure(
    outcomes: Outcomes,
    groupings: Sequence[Grouping],
    min_rows: int = MIN_GROUP_ROWS,
    alpha: float = ALPHA,
    contamination: float = CONTAMINATION,
) -> Metrics:
    """Measure over the groups of all the groupings. Groups under `min_rows` decide nothing."""
    overall, k, losses = score_all(outcomes), outcomes.n_classes, outcomes.losses
    errors = mean_errors(outcomes, *groupings).of_at_least(min_rows)

    def worst(means: Means) -> Estimate:
        value, low, high = means.largest()
        return Estimate(1 - value, 1 - high, 1 - low) if k else Estimate(value, low, high)

    worst_class = cvar = doro = mwld = Estimate()
    if k:
        classes = Grouping([""] * k, outcomes.y)
        cells = mean_errors(outcomes, *(cross([grouping, classes]) for grouping in groupings))
        worst_class = worst(cells.of_at_least(min_rows))
    if losses is not None:
        mass = outcomes.weights / outcomes.weights.sum()
        cvar, doro = (tail_risk(losses, mass, alpha, share) for share in (0, contamination))
        mwld = Estimate(loss_discrepancy(losses, mass))
    return Metrics(
        outcomes.metric,
        score_groups(outcomes, groupings),
        Estimate(overall.score, overall.low, overall.high),
        worst(errors),
        worst_class,
        **gaps_between(outcomes, groupings, min_rows),
        cvar=cvar,
        doro=doro,
        mwld=mwld,
    )


def gaps_between(
    outcomes: Outcomes, groupings: Sequence[Grouping], min_rows: int = MIN_GROUP_ROWS
) -> dict[str, Estimate]:
    """Return the disparity, the parity gap and the odds gap."""
    k = outcomes.n_classes

    def rates(rows: Array) -> Iterator[Means]:
        predicted, weights = outcomes.predicted[rows], outcomes.weights[rows]
        among = [grouping.among(rows) for grouping in groupings]
        for label in np.unique(predicted)[: 1 if k == 2 else k]:
            is_picked = 1.0 * (predicted == label)
            yield Means.within(among, is_picked, weights, is_share=True).of_at_least(min_rows)

    return {
        "disparity": widest_gap([mean_errors(outcomes, *groupings).of_at_least(min_rows)]),
        "parity_gap": widest_gap(list(rates(np.arange(len(outcomes)))) if k else []),
        "odds_gap": widest_gap([means for y in range(k) for means in rates(outcomes.y == y)]),
    }


def tail_risk(losses: Floats, mass: Floats, alpha: float, contamination: float) -> Estimate:
    """DORO's risk is a mean between two quantiles, so it varies as the losses clipped to them."""
    value = Trimmed(CVaR(alpha), contamination).value(losses, mass)
    share = alpha * (1 - contamination)
    low, high = (quantile(losses, mass, contamination + more) for more in (share, 0))
    clipped = losses.clip(low, high)
    margin = -ndtri(TAIL) * np.linalg.norm(mass * (clipped - mass @ clipped)) / share
    return Estimate(value, max(float(value - margin), 0), float(value + margin))


def loss_discrepancy(losses: Floats, mass: Floats) -> float:
    """Return the MWLD. The worst subset holds the largest losses, or else the smallest."""
    order = np.argsort(losses)
    excess, mass = (mass * (losses - mass @ losses))[order], mass[order]
    scans = (np.cumsum(excess[::way]) ** 2 / np.cumsum(mass[::way]).clip(1e-300) for way in (1, -1))
    return float(max(scan.max() for scan in scans) ** 0.5)
