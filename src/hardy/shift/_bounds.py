"""The terms of three bounds on a classifier's error under shift. None is a guarantee by itself."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import jensenshannon

from hardy._features import Examples
from hardy._types import Floats, Ints
from hardy.shift._evidence import Evidence
from hardy.shift._learners import best_trial, deal

CONFIDENCE = 0.95
MIN_LABELLED = 20


class Decomposition(NamedTuple):
    """Deployment error is at most the sum of these (Zhao et al., 2019). Errors are E|h - f|."""

    source_error: float
    divergence: float  # the largest gap between the tables in the probability of a set
    labelling_gap: float  # how far the two rules differ, on whichever table they differ less


@dataclass(frozen=True)
class Bounds:
    """Ben-David's bound is `source_error + divergence / 2 + sampling + joint_error`.

    Attributes
    ----------
    divergence
        2(1 - 2e), where e is a held-out discriminator's balanced error. It estimates the true
        divergence from below.
    sampling
        The VC term, if the model is linear; otherwise None.
    joint_error
        The least sum of the two tables' errors that one model reaches. It needs deployment labels;
        without them it is None and the bound is unknown, since it can be as large as 1.
    alignment_floor
        For two classes: the least that the two errors can add up to, once the features are aligned
        perfectly. It is above zero when class shares differ, and is as uncertain as those shares.
    decomposition
        For two classes, with deployment labels.
    """

    source_error: float
    divergence: float
    sampling: float | None
    joint_error: float | None = None
    alignment_floor: float | None = None
    decomposition: Decomposition | None = None


def vc_term(dimension: int, rows: int, confidence: float = CONFIDENCE) -> float:
    """Return the sampling term of Ben-David et al. (2010), for that many rows of each table."""
    return float(
        4 * np.sqrt((2 * dimension * np.log(2 * rows) + np.log(2 / (1 - confidence))) / rows)
    )


def zhao_lower_bound(
    shares: ArrayLike, deploy_shares: ArrayLike, feature_distance: float = 0.0
) -> float:
    """Return the least sum of training and deployment error for one classifier of two classes.

    `feature_distance` is the Jensen-Shannon distance, in bits, between the two tables' features. An
    estimate of it from a discriminator is too low, which overstates the bound.

    Examples
    --------
    >>> round(zhao_lower_bound([0.9, 0.1], [0.1, 0.9]), 5)
    0.2655
    """
    if np.allclose(shares, deploy_shares, atol=1e-7):
        return 0.0
    return max(float(jensenshannon(shares, deploy_shares, base=2)) - feature_distance, 0) ** 2 / 2


def error_decomposition(
    model: ArrayLike,
    rule: ArrayLike,
    deploy_rule: ArrayLike,
    is_deploy: ArrayLike,
    divergence: float,
) -> Decomposition:
    """Each argument but the last has a value from 0 to 1 for every row of both tables.

    `rule` and `deploy_rule` are each table's chance of the second class, given the inputs.
    """
    model, rule, there = (
        np.asarray(model, float),
        np.asarray(rule, float),
        np.asarray(is_deploy, bool),
    )
    gaps = np.abs(rule - np.asarray(deploy_rule, float))
    least = min(gaps[there].mean(), gaps[~there].mean())
    return Decomposition(float(np.abs(model - rule)[~there].mean()), divergence, float(least))


def bounds(evidence: Evidence, dimension: int | None, labels: Ints | None) -> Bounds:
    """`dimension` is the model's VC dimension, and `labels` the deployment rows', if known."""
    source, k, separation = (
        evidence.source,
        evidence.source.n_classes,
        evidence.discriminator.separation,
    )
    wrong = np.asarray(evidence.held_out).argmax(axis=1) != source.y
    rows = min(len(source), len(evidence.deploy))
    shares = (
        evidence.classes.moved if labels is None else np.bincount(labels, None, k) / len(labels)
    )
    joint = decomposition = None
    if labels is not None and rows >= MIN_LABELLED:
        joint, decomposition = _with_labels(evidence, Examples.of(evidence.deploy, labels, k))
    return Bounds(
        float(np.average(wrong, weights=source.weights)),
        2 * separation,
        None if dimension is None else vc_term(dimension, rows),
        joint,
        zhao_lower_bound(evidence.classes.training, shares)
        if k == 2 and shares is not None
        else None,
        decomposition,
    )


def _with_labels(evidence: Evidence, deploy: Examples) -> tuple[float, Decomposition | None]:
    source, n = evidence.source, len(evidence.source)
    pooled = source.features.stack(deploy.features)
    both = Examples.of(pooled, np.r_[source.y, deploy.y], source.n_classes)
    there = np.arange(len(both)) >= n
    both.weights[:] = len(both) / 2 / np.where(there, len(deploy), n)
    wrong = best_trial(both, deal(both)).held_out.argmax(axis=1) != both.y
    joint = float(wrong[there].mean() + wrong[~there].mean())
    if source.n_classes != 2:
        return joint, None
    trial = best_trial(deploy, deal(deploy))
    rule: Floats = np.vstack(evidence.classes.chances)[:, 1]
    deploy_rule = np.vstack([trial.refit(deploy).predict(source.features), trial.held_out])[:, 1]
    separation = evidence.discriminator.separation
    return joint, error_decomposition(rule > 0.5, rule, deploy_rule, there, separation)
