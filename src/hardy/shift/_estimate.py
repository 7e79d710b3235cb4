"""A model's score on rows whose labels are unknown.

Where deployment rows resemble training rows, the held-out errors are reweighted to match them.
Elsewhere nothing can be known, and the figure is a guess: the larger of the error that the model
itself expects there and the error that it must make if the targets are distributed as before,
with a margin for what it cannot know.
"""

from dataclasses import dataclass

import numpy as np

from hardy._calibration import calibrated
from hardy._types import Floats
from hardy._words import percent
from hardy.shift._columns import effective_rows
from hardy.shift._evidence import Evidence, mistakes

MAX_TRUSTED_OUTSIDE = 0.1
MIN_TRUSTED_ROWS = 100
# A model is more wrong on strange rows than it knows. These were set on real shifts.
COIN_SHARE, RMSE_FACTOR = 0.2, 1.15
LOW, HIGH = 0.5, 1.6  # the range of a guess, as factors on it
MAX_MATCHED_ROWS = 3000


@dataclass(frozen=True)
class Forecast:
    """The accuracy or RMSE to expect on the deployment rows.

    Attributes
    ----------
    validation
        The score on held-out training rows.
    value, low, high
        The estimate and its range. That is a 95% interval if `trusted`, and a rule of thumb if not.
    trusted
        Whether the deployment rows are enough like the training rows. Even then, a change in the
        rule from inputs to target cannot be seen without labels.
    basis
        How the estimate was made, or why it cannot be trusted.
    """

    metric: str
    validation: float
    value: float
    low: float
    high: float
    trusted: bool
    basis: str


def forecast(evidence: Evidence, correction: Floats | None = None) -> Forecast:
    """`correction` is what adapting does to the model's chances, if anything."""
    source, held_out = evidence.source, np.asarray(evidence.held_out)
    k, weights, outside = source.n_classes, source.weights, 0.0
    validation = _error(mistakes(held_out, source.y), weights, k)[0]
    if k and evidence.classes.pure is not None:
        weights = (
            weights
            * (evidence.classes.pure / np.maximum(evidence.classes.training, 1e-12))[source.y]
        )
        held_out = held_out if correction is None else calibrated(held_out, correction)
        basis = "only the class shares changed, so the held-out rows were reweighted by class"
    elif evidence.differs:
        outside = evidence.discriminator.outside
        weights = weights * evidence.discriminator.weights() ** (1 - outside)
        basis = "the held-out rows were reweighted to resemble the deployment rows"
    else:
        basis = "the tables look alike"

    known, margin = _error(mistakes(held_out, source.y), weights, k, len(evidence.deploy))
    guess = _guess(evidence, validation) if outside else known
    doubt = outside**0.5
    value = known + doubt * (guess - known)
    low = known + doubt * (LOW * min(guess, known) - known) - margin
    high = value + doubt * (HIGH - 1) * guess + margin

    is_trusted = outside <= MAX_TRUSTED_OUTSIDE
    if not is_trusted:
        basis = f"{percent(outside)} of the deployment rows are unlike any training rows"
    elif (rows := effective_rows(weights)) < MIN_TRUSTED_ROWS:
        is_trusted, basis = False, f"it rests on the equivalent of only {rows:.0f} training rows"
    errors = np.array([validation, value, low, high]).clip(0, 1 if k else None)
    scores = 1 - errors[[0, 1, 3, 2]] if k else errors
    return Forecast("accuracy" if k else "RMSE", *scores.tolist(), is_trusted, basis)  # type: ignore[call-arg]


def _error(
    errors: Floats, weights: Floats, k: int, new_rows: float = np.inf
) -> tuple[float, float]:
    """Return the error rate or RMSE, and its 95% margin for that many new rows."""
    mean, rows = np.average(errors, weights=weights), effective_rows(weights)
    variance = np.average((errors - mean) ** 2, weights=weights) + bool(k) / rows
    margin = 1.96 * np.sqrt(variance * (1 / rows + 1 / new_rows))
    return (float(mean), float(margin)) if k else (mean**0.5, (mean + margin) ** 0.5 - mean**0.5)


def _guess(evidence: Evidence, validation: float) -> float:
    if not evidence.source.n_classes:
        levels = np.linspace(0.005, 0.995, 100)
        before, after = (np.quantile(p, levels) for p in (evidence.held_out, evidence.predicted))  # type: ignore[arg-type]
        return RMSE_FACTOR * float(np.sqrt(validation**2 + np.mean((after - before) ** 2)))
    before, after = evidence.classes.chances
    expected = before.max(axis=1).mean() - after.max(axis=1).mean()
    forced = _matching_cost(after, evidence.classes.training) - _matching_cost(
        before, evidence.classes.training
    )
    error = validation + max(float(expected), forced, 0)
    return error + COIN_SHARE * max(0.5 - error, 0)


def _matching_cost(chances: Floats, shares: Floats) -> float:
    """Return the least mean doubt in any labelling with these class shares (Lu et al., 2023)."""
    gains = np.exp(chances[:: len(chances) // MAX_MATCHED_ROWS + 1] / 0.02)
    scales = np.ones(len(shares))
    for _ in range(200):  # Sinkhorn's scaling
        scales = shares / (gains.T @ (1 / (gains @ scales)) / len(gains))
    plan = gains * scales / (gains @ scales)[:, None]
    return float(1 - np.vdot(plan, 0.02 * np.log(gains)) / len(gains))
