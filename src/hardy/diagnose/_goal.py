"""How far a model reached its goal on the held-out rows, and what that cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hardy._groups import Grouping
from hardy._types import Ints
from hardy.diagnose._comparison import Score, format_score
from hardy.diagnose._curves import Curve
from hardy.subgroups import Outcomes, mean_errors, worst_scores


@dataclass(frozen=True)
class CellScore:
    name: str
    rows: int
    hardy: float
    plain: float


@dataclass(frozen=True)
class TradeOff:
    """The average score against the worst cell's, from ignoring the goal to pursuing it in full."""

    goal: str
    metric: str
    path: Curve
    chosen: int  # the model's place on the path
    plain: tuple[float, float]
    cells: list[CellScore]  # the weakest first
    shortfalls: dict[str, float]  # of each rule that sees no groups, from the one that does

    @property
    def cost(self) -> float:
        """How much worse the average is for the goal's sake."""
        change = self.path.x[self.chosen] - self.path.x[0]
        return -change if self.metric == "accuracy" else change

    def format(self, score: float) -> str:
        return format_score(self.metric, score)

    def format_gap(self, gap: float) -> str:
        return f"{100 * gap + 0:.1f} points" if self.metric == "accuracy" else self.format(gap)


def weigh_goal(
    goal: str,
    path: Sequence[Outcomes],
    chosen: int,
    plain: Outcomes,
    cells: Grouping,
    entities: Ints,
    picks: Mapping[str, int],
) -> tuple[Score, TradeOff]:
    """Compare the `chosen` point of `path` with the plain model. Rows in cell -1 are ignored.

    `picks` holds each selection rule's point, starting with that of the rule that sees the groups.
    """
    (worst_plain, *worst), errors = worst_scores([plain, *path], cells.codes, entities)
    gap, margin = worst[chosen] - worst_plain, ndtri(0.975) * errors[1 + chosen]
    figures = np.array([worst[chosen], worst_plain, gap - margin, gap + margin])
    score = Score(f"{goal} {plain.metric}", *figures.tolist())

    def scores(outcomes: Outcomes, grouping: Grouping) -> list[float]:
        judged = grouping.codes >= 0
        return outcomes.score(mean_errors(outcomes[judged], grouping.among(judged)).mean).tolist()

    overall = [scores(outcomes, Grouping.whole(len(plain)))[0] for outcomes in (plain, *path)]
    sizes = np.bincount(cells.codes + 1, plain.weights, len(cells.names) + 1)[1:].round()
    columns = (sizes.astype(int).tolist(), scores(path[chosen], cells), scores(plain, cells))
    sign = 1 if plain.n_classes else -1
    listed = [CellScore(*row) for row in zip(cells.names, *columns, strict=True) if row[1] > 0]
    seeing = worst[next(iter(picks.values()), 0)]
    return score, TradeOff(
        goal,
        plain.metric,
        Curve(overall[1:], [float(value) for value in worst]),
        chosen,
        (overall[0], float(worst_plain)),
        sorted(listed, key=lambda cell: sign * cell.hardy),
        {rule: float(sign * (seeing - worst[at])) for rule, at in list(picks.items())[1:]},
    )
