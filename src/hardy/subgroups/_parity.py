"""The most accurate decision rule under demographic parity or equalised odds.

This is the linear programme of Xian and Zhao (2024), solved in its dual, which has a few variables
for each pair of groups and none for the rows. A little entropy stands in for their jitter: rows on
the boundary are decided at random, in the proportions that meet the constraints.
"""

from functools import partial

import numpy as np
from scipy import special

from hardy._solver import minimise
from hardy._types import Floats

TEMPERATURES = (
    0.1,
    0.03,
    0.01,
    0.003,
    0.001,
)  # the last costs under 0.001 log(classes) in accuracy


def decide(chances: Floats, events: Floats, prices: Floats) -> Floats:
    """Return each row's chance of being given each class."""
    return special.softmax((chances - events @ prices) / TEMPERATURES[-1], axis=1)


def fair_prices(chances: Floats, events: Floats, mass: Floats, tolerance: float) -> Floats:
    """Return the price of giving each class to a row, for each unit of each of its events.

    `events`, as (rows, conditions, groups), holds each row's chance of being in a group and meeting
    a condition. Under each condition, every class is to be given at rates that differ between the
    groups by at most `tolerance`.
    """
    (n, conditions, groups), k = events.shape, chances.shape[1]
    shares = mass @ events.reshape(n, -1)
    scaled, gains = np.ascontiguousarray((events.reshape(n, -1) / shares).T), chances.T.copy()

    def prices(multipliers: Floats) -> Floats:
        return (multipliers.sum(axis=2) - multipliers.sum(axis=1)).reshape(-1, k)

    def dual(temperature: float, flat: Floats) -> tuple[float, Floats]:
        multipliers = flat.reshape(conditions, groups, groups, k)
        logits = (gains - prices(multipliers).T @ scaled) / temperature
        odds = np.exp(logits - (top := logits.max(axis=0)))
        total = odds.sum(axis=0)
        rates = (scaled @ (odds * (mass / total)).T).reshape(conditions, groups, k)
        value = temperature * mass @ (top + np.log(total)) + tolerance * flat.sum()
        return value, (tolerance - rates[:, :, None] + rates[:, None]).ravel()

    flat = np.zeros(conditions * groups**2 * k)
    rarity = 1 / shares.reshape(conditions, groups)
    step = np.repeat((rarity[:, :, None] + rarity[:, None]).ravel() ** -0.5, k)
    for temperature in TEMPERATURES:
        bounds = (0 * step, np.inf * step)
        flat = minimise(
            partial(dual, temperature), flat, step * temperature**0.5, bounds, 1e-12, 300
        )
    return prices(flat.reshape(conditions, groups, groups, k)) / shares[:, None]
