"""What a noise model concludes, as plain data."""

from dataclasses import dataclass
from typing import Literal

from hardy._types import Array, Floats


@dataclass(frozen=True)
class Damage:
    """One way in which targets went wrong, and the chance of that for a row that it can reach.

    `size` is the share of rows inside the region, or the constant, shift or factor.
    """

    kind: Literal["uniform", "regional", "pair", "constant", "shift", "factor", "shuffled", "wild"]
    rate: float
    size: float = 0.0
    classes: tuple[int, ...] = ()  # for a pair: the true class and the given one


@dataclass(frozen=True)
class Judgement:
    damage: list[Damage]  # only what the evidence supports
    suspicion: Floats  # the chance that each row's target is wrong
    suggestion: Array  # its likeliest value, if it is
    correction: Floats | None  # what `compare` needs to estimate scores on true targets
    floor: float = 0.0  # how often the clearest tenth of the rows disagree with the model
