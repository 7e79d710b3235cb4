"""Marginal DRO: the adversary's weights must vary slowly from one row to its neighbours.

In the dual (Duchi, Hashimoto and Namkoong, 2020) loss flows between any two rows, at a price in
proportion to their distance, before the risk weighs it. Few pairs carry a flow at the optimum, so a
pair gets a variable only once its two weights are found to differ by more than is allowed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances

from hardy._errors import InputError
from hardy._types import Floats
from hardy.risks import Batch, Risk, Weighing

MAX_ROWS = 3000
SLACK = 0.02  # of the average weight
MAX_EXTENSIONS = 40


class Transport:
    def __init__(self, rows: Any, lipschitz: float) -> None:
        if (n := rows.shape[0]) > MAX_ROWS:
            raise InputError(
                f"Marginal DRO compares every pair of rows, so it takes at most {MAX_ROWS:,} and "
                f"not {n:,}; fit it on a sample, or leave lipschitz=None."
            )
        self.prices = (lipschitz * euclidean_distances(rows)).astype(np.float32)
        self.pairs = np.empty((2, 0), dtype=int)  # from, to
        self.flows: Floats = np.empty(0)
        self.ratios = np.ones(n)  # of each row's last weight to its mass
        self.extensions = 0

    def weigh(self, risk: Risk, batch: Batch) -> Weighing:
        sent, received = (np.bincount(ends, self.flows, len(batch.mass)) for ends in self.pairs)
        weights, value, _ = risk.weigh(
            replace(batch, losses=batch.losses + (received - sent) / batch.mass)
        )
        self.ratios = weights / batch.mass
        return Weighing(weights, value + self.prices[tuple(self.pairs)] @ self.flows)

    def slopes(self) -> Floats:
        """Return the gradient in the flows of the value that `weigh` last returned."""
        sources, sinks = self.pairs
        return self.prices[sources, sinks] + self.ratios[sinks] - self.ratios[sources]

    def extend(self) -> bool:
        """Open the pairs that break each row's limit the most. Say whether there were any."""
        ratios, rows = self.ratios.astype(np.float32), np.arange(len(self.ratios))
        excess = ratios[:, None] - ratios - self.prices
        excess[tuple(self.pairs)] = 0
        worst = np.hstack([[rows, excess.argmax(axis=1)], [excess.argmax(axis=0), rows]])
        new = np.unique(worst[:, excess[tuple(worst)] > SLACK], axis=1)
        if not new.size or self.extensions == MAX_EXTENSIONS:
            return False
        self.extensions += 1
        self.pairs = np.hstack([self.pairs, new])
        self.flows = np.r_[self.flows, np.zeros(new.shape[1])]
        return True
