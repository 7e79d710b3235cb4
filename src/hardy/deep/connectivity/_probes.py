"""Linear probes: where class and domain lie in a space of features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from hardy._errors import InputError
from hardy._types import Array, Floats, Ints
from hardy.deep.connectivity._estimate import pair_errors
from hardy.linear import for_each_class


@dataclass(frozen=True)
class Probes:
    """Mean cosines between the probes' weights, and their errors on held-out halves.

    Attributes
    ----------
    source_deploy
        Between each class's direction in the source and in the deployment.
    source_domain, deploy_domain
        Between those and the direction that tells the domains apart, without sign.
    chance
        What random directions would give for the last two.
    domain_error, class_error
        Of telling the domains apart, and two classes within a domain, with both counting equally.
    """

    source_deploy: float
    source_domain: float
    deploy_domain: float
    chance: float
    domain_error: float
    class_error: float


def probe(source: ArrayLike, y: ArrayLike, deploy: ArrayLike, y_deploy: ArrayLike) -> Probes:
    """Probe frozen features. It needs deployment classes, so it is only a diagnostic."""
    features = np.vstack([np.asarray(source, dtype=float), np.asarray(deploy, dtype=float)])
    labels, sizes = (
        np.concatenate([np.asarray(y), np.asarray(y_deploy)]),
        [len(np.asarray(y)), len(np.asarray(y_deploy))],
    )
    domain, classes = np.repeat([0, 1], sizes), np.unique(labels, return_inverse=True)[1]
    counts = np.bincount(2 * classes + domain, minlength=2 * classes.max() + 2)
    if counts.min() < 2 or len(counts) < 4:
        raise InputError(
            "Probing needs two classes or more, each with two examples in each domain."
        )
    features -= features.mean(axis=0)
    features /= features.std() or 1
    is_held = np.argsort(np.argsort(2 * classes + domain, kind="stable")) % 2 == 1
    across, domain_error = _fitted(features, domain, is_held)
    (home, first), (away, second) = (
        _fitted(features[own], classes[own], is_held[own]) for own in (domain == 0, domain == 1)
    )
    return Probes(
        float(np.vecdot(home, away).mean()),
        float(np.abs(home @ across[0]).mean()),
        float(np.abs(away @ across[0]).mean()),
        (2 / (np.pi * features.shape[1])) ** 0.5,
        domain_error,
        (first + second) / 2,
    )


def _fitted(features: Floats, y: Ints, is_held: Array) -> tuple[Floats, float]:
    """Return each class's centred unit direction, and the mean error between pairs of classes."""
    model: Any = LogisticRegression(C=0.1, class_weight="balanced", max_iter=2000).fit(
        features[~is_held], y[~is_held]
    )
    weights, logits = (
        for_each_class(model.coef_.T).T,
        for_each_class(features[is_held] @ model.coef_.T + model.intercept_),
    )
    errors = pair_errors(logits, y[is_held])
    return normalize(weights - weights.mean(axis=0)), float(
        errors[np.triu_indices(len(errors), 1)].mean()
    )
