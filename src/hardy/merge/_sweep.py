"""Choosing a coefficient by trying it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from hardy._errors import InputError
from hardy._progress import announce
from hardy.merge._weights import Weights, interpolate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TENTHS = tuple(tenth / 10 for tenth in range(11))


@dataclass(frozen=True)
class Sweep:
    """The scores at home and under shift, at each coefficient. Higher is better."""

    coefficients: list[float]
    home: list[float]
    shifted: list[float]

    def best(self, tolerance: float = 0.01) -> float:
        """Return the best under shift, of those that lose at most `tolerance` of the best at home.

        `tolerance` is a share of that score. Sweep on validation data, not on the test.
        """
        least = max(self.home) - tolerance * abs(max(self.home))
        scores = zip(self.shifted, self.home, self.coefficients, strict=True)
        return max(score for score in scores if score[1] >= least)[2]

    def plot(
        self,
        path: str | PathLike[str] | None = None,
        *,
        ax: "Axes | None" = None,
        label: str | None = None,
    ) -> "Axes":
        """Draw one score against the other, on new axes or on `ax`, and save it to any `path`."""
        from matplotlib.figure import Figure

        ax = ax or Figure((5, 4), layout="constrained").add_subplot()
        (line,) = ax.plot(self.home, self.shifted, "o-", markersize=4, label=label)
        for coefficient, *point in zip(self.coefficients, self.home, self.shifted, strict=True):
            ax.annotate(
                f"{coefficient:g}",
                (point[0], point[1]),
                (4, 4),
                textcoords="offset points",
                fontsize=8,
                color=line.get_color(),
            )
        ax.set(xlabel="Accuracy at home", ylabel="Accuracy under shift")
        if path is not None:
            ax.get_figure(root=True).savefig(path, dpi=150)  # type: ignore[union-attr]
        return ax


def sweep(
    start: Any,
    end: Any,
    evaluate: Callable[[Any], tuple[float, float]],
    coefficients: Iterable[float] = TENTHS,
) -> Sweep:
    """Score the models on the way from `start` to the model `end`, or along the task vector `end`.

    `evaluate` returns a score at home and a score under shift. It is given a module if `start` is
    one, or was made `like` one, and otherwise a state dict.

    Examples
    --------
    >>> import torch
    >>> start, end = {"w": torch.tensor(0.0)}, {"w": torch.tensor(1.0)}
    >>> sweep(start, end, lambda state: (1, -abs(state["w"] - 0.3))).best()
    0.3
    """
    start, end, coefficients = Weights.of(start), Weights.of(end), list(map(float, coefficients))
    if not coefficients:
        raise InputError("There are no coefficients to try.")
    home, shifted = [], []
    for coefficient in coefficients:
        announce(f"Trying {coefficient:g}")
        mix = start + coefficient * end if end.total == 0 else interpolate(start, end, coefficient)
        scores = evaluate(mix.module() if mix.has_module else mix.state_dict())
        if not isinstance(scores, tuple | list) or len(scores) != 2:
            raise InputError("evaluate must return two scores: at home, and under shift.")
        home.append(float(scores[0]))
        shifted.append(float(scores[1]))
    return Sweep(coefficients, home, shifted)
