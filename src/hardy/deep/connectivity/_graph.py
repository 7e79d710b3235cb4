"""The augmentation graph, where the optimum of the spectral contrastive loss is known exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from hardy._errors import InputError
from hardy._random import as_generator
from hardy._types import Floats, Ints


def augmentation_graph(views: ArrayLike, shares: ArrayLike | None = None) -> Floats:
    """Return the chance that two views are drawn as a pair.

    `views[i, a]` is the chance of view `a` from input `i`, and `shares` that of each input.
    """
    chances = np.asarray(views, dtype=float)
    weights = np.ones(len(chances)) if shares is None else np.asarray(shares, dtype=float)
    return chances.T * (weights / weights.sum()) @ chances


def spectral_features(graph: ArrayLike, width: int) -> Floats:
    """Return features that minimise the spectral contrastive loss, as any rotation of them does."""
    pairs = np.asarray(graph, dtype=float)
    n, roots = len(pairs), np.sqrt(pairs.sum(axis=1) / pairs.sum())
    if not 1 <= width <= n or not roots.all():
        raise InputError(f"Every node needs an edge, and width must be from 1 to {n}.")
    normalised = pairs / pairs.sum() / roots / roots[:, None]
    values, vectors = linalg.eigh(normalised, subset_by_index=(n - width, n - 1))
    return (vectors * np.sqrt(values.clip(0)) / roots[:, None])[:, ::-1]


@dataclass(frozen=True)
class BlockGraph:
    """A graph whose nodes each have a class and a domain. Domain 0 is the source."""

    edges: Floats
    y: Ints
    domains: Ints

    def transfer(self, features: Floats | None = None, ridge: float = 1.0) -> float:
        """Return the accuracy in the other domains of ridge regression on the source's features.

        The default is the theorem's: spectral features, one fewer than classes plus domains.
        """
        if features is None:
            features = spectral_features(self.edges, self.y.max() + self.domains.max() + 1)
        is_source, k = self.domains == 0, self.y.max() + 1
        rows, targets = features[is_source], np.eye(k)[self.y[is_source]] - 1 / k
        coef = np.linalg.solve(rows.T @ rows + ridge * np.eye(rows.shape[1]), rows.T @ targets)
        return float(np.mean((features @ coef).argmax(axis=1)[~is_source] == self.y[~is_source]))


def block_model(
    rho: float,
    alpha: float,
    beta: float,
    gamma: float,
    *,
    classes: int = 2,
    domains: int = 2,
    size: int | None = None,
    random_state: Any = 0,
) -> BlockGraph:
    """Return a graph with `size` nodes for each class and domain, and edges drawn at random.

    An edge has chance `rho` within a block, `alpha` across domains, `beta` across classes and
    `gamma` across both. With no `size`, each block is one node and the edges are those chances.

    Examples
    --------
    >>> block_model(0.6, 0.2, 0.15, 0.05).transfer(), block_model(0.6, 0.05, 0.2, 0.15).transfer()
    (1.0, 0.0)
    """
    domain, y = np.divmod(np.arange(classes * domains).repeat(size or 1), classes)
    by_kind = np.array([[rho, alpha], [beta, gamma]], dtype=float)
    edges = by_kind[(y != y[:, None]).astype(int), (domain != domain[:, None]).astype(int)]
    if size:
        upper = np.triu(as_generator(random_state).random(edges.shape) < edges)
        edges = (upper | upper.T).astype(float)
    return BlockGraph(edges, y, domain)
