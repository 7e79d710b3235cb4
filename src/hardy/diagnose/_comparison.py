"""hardy's model beside a plain one, on rows that neither trained on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from hardy._features import Examples
from hardy._types import Floats, Ints
from hardy._words import number
from hardy.diagnose._curves import placements
from hardy.subgroups import Outcomes

MATERIAL_GAP = 0.03


@dataclass(frozen=True)
class Score:
    """One metric for both models, with a 95% interval on hardy's figure minus the plain one."""

    metric: str
    hardy: float
    plain: float
    low: float
    high: float
    corrected: bool = False  # for the damage that hardy inferred in the held-out labels

    @property
    def is_gain(self) -> bool:
        return self.metric.endswith(("accuracy", "AUC"))

    @property
    def winner(self) -> Literal["hardy", "plain", "tie"]:
        if not (self.low > 0 or self.high < 0):
            return "tie"
        return "hardy" if (self.low > 0) == self.is_gain else "plain"

    @property
    def leader(self) -> Literal["hardy", "plain", "tie"]:
        """The winner or, failing that, the model whose error is smaller by enough to matter."""
        ours, theirs = (1 - x if self.is_gain else x for x in (self.hardy, self.plain))
        if self.winner != "tie" or abs(ours - theirs) <= MATERIAL_GAP * max(ours, theirs):
            return self.winner
        return "hardy" if ours < theirs else "plain"

    def format(self, value: float) -> str:
        return format_score(self.metric, value)

    def format_gap(self, gap: float) -> str:
        if self.metric.endswith("accuracy"):
            return f"{100 * gap:+.1f}"
        return ("+" if gap >= 0 else "") + self.format(gap)


def format_score(metric: str, value: float) -> str:
    if metric.endswith("accuracy"):
        return f"{value:.1%}"
    return number(value) if metric.endswith(("RMSE", "MAE")) else f"{value:.3f}"


def headline(test: Examples, predictions: list[Floats]) -> tuple[str, list[float], list[str]]:
    """Return the main metric's name, its value for each model, and those values as text."""
    if test.n_classes:
        metric, rows = "accuracy", [p.argmax(axis=1) == test.y for p in predictions]
    else:
        metric, rows = "RMSE", [(p - test.y) ** 2 for p in predictions]
    means = np.average(rows, axis=1, weights=test.weights)
    scores = (means if test.n_classes else np.sqrt(means)).tolist()
    return metric, scores, [format_score(metric, score) for score in scores]


def compare(test: Examples, hardy: Floats, plain: Floats, correction: Floats | None) -> list[Score]:
    """Score both models' predictions. The first score is the one that decides.

    `correction`, if the labels are damaged, says how each row counts towards the true score: for
    classes, its credit for each possible prediction; for numbers, the chance that it is sound.
    """
    y, rows = test.y, np.arange(len(test))

    def score(
        metric: str, measure: Callable[[Floats], Floats], weights: Floats, corrected: bool = False
    ) -> Score:
        ours, theirs = measure(hardy), measure(plain)
        means = np.average([ours, theirs], axis=1, weights=weights)
        margin = _margin(ours - theirs, weights, test.groups)
        if metric == "RMSE":  # a difference of roots is the difference over the roots' sum
            means = np.sqrt(means)
            margin /= means.sum() or 1
        gap = float(means[0] - means[1])
        means = means.clip(0, 1) if metric == "accuracy" else means
        return Score(
            metric, float(means[0]), float(means[1]), gap - margin, gap + margin, corrected
        )

    w = test.weights
    if test.n_classes:
        scores = [score("accuracy", lambda p: 1.0 * (p.argmax(axis=1) == y), w)]
        if test.n_classes == 2 and 0 < y.sum() < len(y):
            scores.append(score("AUC", lambda p: placements(y == 1, p[:, 1], w), w))
        scores.append(score("log-loss", lambda p: np.asarray(Outcomes.of(y, p).losses), w))
        if correction is not None:
            scores.insert(
                0, score("accuracy", lambda p: correction[rows, p.argmax(axis=1)], w, True)
            )
        return scores
    scores = [score("RMSE", lambda p: (p - y) ** 2, w), score("MAE", lambda p: abs(p - y), w)]
    if correction is not None and (w * correction).any():
        scores.insert(0, score("RMSE", lambda p: (p - y) ** 2, w * correction, True))
    return scores


def _margin(gaps: Floats, weights: Floats, groups: Ints) -> float:
    """Return half the 95% interval of a weighted mean, counting each group as one observation."""
    groups = np.unique(groups, return_inverse=True)[1]
    totals = np.bincount(groups, weights * (gaps - np.average(gaps, weights=weights)))
    if (n := len(totals)) < 2:
        return np.inf
    return float(stdtrit(n - 1, 0.975) * np.sqrt(n / (n - 1) * totals @ totals) / weights.sum())
