"""SquareCB, of Foster and Rakhlin (2020): predicted losses to the chance of each action."""

from collections.abc import Sequence


def squarecb(losses: Sequence[float], gamma: float) -> list[float]:
    """Give each action `1 / (K + gamma * its excess loss)`, and the best one the remainder.

    Examples
    --------
    >>> squarecb([0.0, 1.0], gamma=8)
    [0.9, 0.1]
    """
    actions, least = len(losses), min(losses)
    chances = [1 / (actions + gamma * (loss - least)) for loss in losses]
    chances[losses.index(least)] += 1 - sum(chances)
    return chances
