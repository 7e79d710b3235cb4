"""The likelihood of given labels when true ones are flipped, and its maximisation.

Several models' held-out scores are blended into the chance of each *true* class,

    p(x) = softmax((sum_c a_c scores_c(x) + b) / (1 - v(x))).

A true label then moves to one particular other class at that pair's rate, and is redrawn
uniformly with chance v(x). That is a constant, or a constant times a logistic function of the
inputs if the damage is regional. Dividing by 1 - v undoes the flattening that redrawing causes, so
every kind of damage explains the middle of the scores equally well, and the data tell them apart
by the floors and ceilings alone.

Arrays have classes along their first axis and rows along their last.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from hardy._solver import minimise
from hardy._types import Array, Floats, Ints, Mask

MAX_PAIR_RATE = 0.47
MAX_REDRAW = 0.85
BLEND_PRIOR, BLEND_MODE = 0.7, 0.35  # the strength and peak of a gamma prior on each weight
TINY = 1e-7


@dataclass(frozen=True)
class Evidence:
    """Held-out scores and the labels that they are to explain."""

    scores: Array  # (models, classes, rows)
    y: Ints
    weights: Floats
    trusted: Mask
    place: Array  # (columns, rows): standardised inputs and a constant, for regional damage


@dataclass(frozen=True)
class Flips:
    blend: Floats
    bias: Floats
    redraw: Floats = field(default_factory=lambda: np.empty(0))  # its one rate, if there is any
    pairs: Ints = field(default_factory=lambda: np.empty((2, 0), dtype=int))  # true, given
    pair_rates: Floats = field(default_factory=lambda: np.empty(0))
    gate: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def transitions(self) -> Floats:
        """The chance of each label (column) for each true class (row), before any redraw."""
        matrix = np.zeros((len(self.bias),) * 2)
        matrix[tuple(self.pairs)] = self.pair_rates
        return matrix + np.diag(1 - matrix.sum(axis=1))

    @property
    def prior_loss(self) -> float:
        """Keep the bias and the gate small, and every model in the blend until data rule it out."""
        spread = self.bias @ self.bias / 2 + self.gate @ self.gate / 8
        return float(spread + BLEND_PRIOR * np.sum(self.blend / BLEND_MODE - np.log(self.blend)))

    def unmix(self, chances: Floats) -> Floats:
        """Turn rows of chances of given labels into chances of true classes.

        That undoes the pairs, and a redraw unless it is regional.
        """
        redraw = 0 if len(self.gate) else self.redraw.sum()
        transitions = (1 - redraw) * self.transitions + redraw / len(self.bias)
        exact = chances @ np.linalg.pinv(transitions)
        doubt = 0.3 * chances @ (transitions - np.diag(transitions.diagonal()))
        return (exact + np.hypot(exact, doubt)) / 2  # a smooth floor at zero

    def inside(self, place: Array) -> Array:
        """Return how far each row is inside the damaged region; everywhere if there is none."""
        if not len(self.gate):
            return np.ones(place.shape[1], dtype=np.float32)
        return special.expit(self.gate.astype(np.float32) @ place)

    def redrawn(self, place: Array) -> Array:
        return float(self.redraw.sum()) * self.inside(place)

    def logits(self, scores: Array) -> Array:
        blend, bias = self.blend.astype(scores.dtype), self.bias.astype(scores.dtype)
        return np.tensordot(blend, scores, 1) + bias[:, None]

    def truth(self, scores: Array, place: Array) -> Array:
        """Return the chance of each true class, from the inputs alone."""
        return special.softmax(self.logits(scores) / (1 - self.redrawn(place)), axis=0)

    def label_chances(self, evidence: Evidence) -> Array:
        """Return the chance of each row's given label, were its true class each in turn."""
        k, redrawn = len(self.bias), self.redrawn(evidence.place)
        chances = (1 - redrawn) * self.transitions[:, evidence.y] + redrawn / k
        chances[:, evidence.trusted] = np.eye(k)[:, evidence.y[evidence.trusted]]
        return chances

    def losses(self, evidence: Evidence) -> Floats:
        joint = self.truth(evidence.scores, evidence.place) * self.label_chances(evidence)
        return -evidence.weights * np.log(joint.sum(axis=0).clip(TINY))

    def fitted(self, evidence: Evidence, *, fixed_rates: bool = False) -> "Flips":
        """Maximise the likelihood over all parameters, starting from these."""
        k = len(self.bias)
        # For each parameter: the size of a step that matters, and its bounds.
        layout = {
            "blend": (1, 1e-3, 30),
            "bias": (k**0.5, -30, 30),
            "redraw": (0.3, 0, MAX_REDRAW),
            "pair_rates": (0.2 * k**0.5, 0, MAX_PAIR_RATE),
            "gate": (10, -30, 30),
        }
        sizes = [len(getattr(self, name)) for name in layout]
        step, low, high = np.repeat(list(layout.values()), sizes, axis=0).T
        step /= np.sqrt(len(evidence.y))
        if fixed_rates:
            at = np.isin(np.repeat(list(layout), sizes), ["redraw", "pair_rates"])
            low[at] = high[at] = np.r_[self.redraw, self.pair_rates]

        def unpack(flat: Floats) -> Flips:
            parts = np.split(flat, np.cumsum(sizes)[:-1])
            return replace(self, **dict(zip(layout, parts, strict=True)))  # type: ignore[arg-type]

        start = np.concatenate([getattr(self, name) for name in layout])
        return unpack(
            minimise(lambda x: unpack(x).loss_and_gradient(evidence), start, step, (low, high))
        )

    def loss_and_gradient(self, evidence: Evidence) -> tuple[float, Floats]:
        """Return the negative log-likelihood, plus `prior_loss`."""
        scores, y, k = evidence.scores, evidence.y, len(self.bias)
        weights = evidence.weights.astype(scores.dtype)
        inside = self.inside(evidence.place)
        kept = 1 - float(self.redraw.sum()) * inside
        logits = self.logits(scores) / kept
        truth = np.exp(logits - logits.max(axis=0))
        truth /= truth.sum(axis=0)

        open_ = ~evidence.trusted
        routes = np.hstack([self.transitions, np.eye(k)], dtype=scores.dtype)
        joint = truth * routes.take(y + k * evidence.trusted, axis=1)
        unless_redrawn = joint.sum(axis=0)
        redrawn = (1 - kept) * open_
        chance = np.maximum((1 - redrawn) * unless_redrawn + redrawn / k, TINY)

        pull = weights * (1 - redrawn) / chance
        by_logit = (truth * unless_redrawn - joint) * (pull / kept)
        by_redraw = (by_logit * logits).sum(axis=0)
        by_redraw += weights * open_ * (unless_redrawn - 1 / k) / chance
        by_pair = [
            (truth[true] * pull * open_) @ (1.0 * (y == true) - (y == given))
            for true, given in self.pairs.T
        ]
        gradient = [
            scores.reshape(len(scores), -1) @ by_logit.ravel()
            + BLEND_PRIOR * (1 / BLEND_MODE - 1 / self.blend),
            by_logit.sum(axis=1) + self.bias,
            np.full(len(self.redraw), by_redraw @ inside),
            by_pair,
        ]
        if len(self.gate):
            gradient.append(
                evidence.place @ (by_redraw * (1 - kept) * (1 - inside)) + self.gate / 4
            )
        return float(self.prior_loss - np.log(chance).astype(float) @ weights), np.concatenate(
            gradient
        )
