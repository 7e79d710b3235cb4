"""The reductions of Chen, Koehler, Moitra and Yau, from online to offline robust regression.

The coefficients `w` stay fixed while a buffer gathers. Once its trimmed fit `v` differs from them
by more than its own error, `g = S (w - v)` separates `w` from the truth, where `S` is the buffer's
second moment. Unlike the paper's, a buffer makes all the updates that it justifies, not just one.
"""

from dataclasses import dataclass

import numpy as np

from hardy._types import Array, Floats
from hardy.online._stream import Stream

SEPARATED, CAUGHT_UP = 4.0, 0.25  # times the squared error that `v` is expected to have
FEWEST_ROWS, FEWEST_A_COLUMN = 100, 6
RADIUS = 10.0
UPDATES_A_ROW = 8


def gradient_step(w: Floats, g: Floats, gap: float) -> Floats:
    """Move along `g`, by the length that needs no tuning."""
    return w - gap / (g @ g) * g


def cut(w: Floats, axes: Floats, g: Floats) -> tuple[Floats, Floats]:
    """Return the least ellipsoid around the half of `w + axes @ ball` where `g @ (u - w) <= 0`."""
    p, normal = len(g), g @ axes
    normal /= (normal @ normal) ** 0.5
    along, wider = axes @ normal, p / (p * p - 1) ** 0.5
    return w - along / (p + 1), wider * axes + np.outer((p / (p + 1) - wider) * along, normal)


@dataclass
class Reduction:
    """The state is kept for the raw columns, as each buffer has standard units of its own."""

    method: str
    plane: Floats
    axes: Floats | None = None
    consulted: int = 0
    is_moving: bool = False
    has_begun: bool = False  # until the first buffer is long enough, its own fit is used

    def widen(self, width: int) -> None:
        self.plane = np.insert(self.plane, -1, np.zeros(width + 1 - len(self.plane)))
        self.axes = None

    def consult(self, stream: Stream) -> bool:
        """Update as far as the stream's fit justifies. Return whether its rows are used up."""
        (track,), p = stream.tracks, len(self.plane)
        assert stream.survey is not None
        raw = stream.survey.raw(np.eye(p) * stream.survey.spread)
        gram, error = track.admitted[:-1, :-1], p * track.noise**2
        w: Array = np.linalg.solve(raw, self.plane - stream.plane(0))  # `v` is the origin
        if stream.reviewed < max(FEWEST_ROWS, FEWEST_A_COLUMN * p):
            self.plane = self.plane if self.has_begun else stream.plane(0)
            return False
        self.has_begun = True
        if not self.is_moving and w @ gram @ w <= SEPARATED * error:
            return False
        axes = self._ellipsoid(raw, w) if self.method == "cutting-plane" else None
        for _ in range(UPDATES_A_ROW * (stream.time - self.consulted) + 1):
            g = gram @ w
            self.is_moving = bool((gap := float(g @ w)) > CAUGHT_UP * error)
            if not self.is_moving:
                break
            w, axes = (gradient_step(w, g, gap), None) if axes is None else cut(w, axes, g)
        self.plane, self.axes = stream.plane(0) + raw @ w, None if axes is None else raw @ axes
        self.consulted = stream.time * self.is_moving
        return not self.is_moving

    def _ellipsoid(self, raw: Floats, w: Floats) -> Array:
        """Start a new one if `v` is outside, as a new direction or a real change can put it."""
        if self.axes is not None:
            axes = np.linalg.solve(raw, self.axes)
            if np.linalg.norm(np.linalg.solve(axes, w)) < 1:
                return axes
        return np.eye(len(w)) * RADIUS * np.linalg.norm(w)
