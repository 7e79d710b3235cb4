"""The rows that the filter still trusts, and their moments."""

from contextlib import nullcontext
from functools import cached_property

import numpy as np
from scipy import special
from sklearn.utils.extmath import randomized_svd

from hardy._trials import single_threaded_blas
from hardy._types import Array, Floats, Mask
from hardy.moments._fences import Quadratic
from hardy.moments._units import Units

ROWS_PER_AXIS = 3  # with fewer, whitening would make every row look alike
THREADED_CELLS = 10_000_000
MAX_WIDE_RANK = 64
MAX_CANCELLATION = 1e4
BLOCK = 2048
GAUSSIAN_DEPARTURE = 3.0
LIGHT_COLUMNS = 2.5  # the heaviness under which tails count as light
GAUSSIAN_VARIANCE = 2.2  # in squared median deviations


class Cloud:
    """Standardised rows. Dropping some subtracts them from the sums, which are built once."""

    def __init__(self, rows: Floats, units: Units) -> None:
        self.rows = rows
        self.units = units
        self.grain = units.grain
        self.kept: Mask = np.ones(len(rows), dtype=bool)
        self.is_wide = rows.shape[1] > len(rows)
        self._sum_up(rows)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.kept))

    def _sums(self, rows: Floats) -> tuple[Floats, Floats]:
        squares = np.einsum("ij,ij->j", rows, rows) if self.is_wide else rows.T @ rows
        return np.ones(len(rows)) @ rows, squares

    def _sum_up(self, rows: Floats) -> None:
        self._total, self._squares = self._sums(rows)
        self._largest = self._squares.max()

    def drop(self, outside: Mask) -> None:
        total, squares = self._sums(self.rows[outside & self.kept])
        self.kept = self.kept & ~outside
        self._total, self._squares = self._total - total, self._squares - squares
        if self._squares.max() * MAX_CANCELLATION < self._largest:  # rounding would swamp the rest
            self._sum_up(self.rows[self.kept])
        for name, member in vars(Cloud).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)

    @property
    def mean(self) -> Floats:
        return self._total / len(self)

    @property
    def variances(self) -> Floats:
        squares = self._squares if self.is_wide else self._squares.diagonal()
        return np.maximum(squares / len(self) - self.mean**2, 0)

    def without(self, outside: Mask) -> "Cloud":
        """Return a new cloud of the kept rows, less those of them that are marked."""
        return Cloud(self.rows[np.flatnonzero(self.kept)[~outside]], self.units)

    def heaviness(self, outside: Mask) -> float:
        """Return the most that a column's variance exceeds a Gaussian's, less some kept rows."""
        some = np.flatnonzero(self.kept)[~outside]
        return self.rows[some[:: len(some) // BLOCK + 1]].var(axis=0).max() / GAUSSIAN_VARIANCE

    @property
    def covariance(self) -> Floats:
        squares = (kept := self.rows[self.kept]).T @ kept if self.is_wide else self._squares
        return squares / len(self) - np.outer(self.mean, self.mean)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The leading variances, largest first, and their axes: as many as the rows can support."""
        rank = max(1, len(self) // ROWS_PER_AXIS)
        if self.is_wide:  # transposed, so that the random start does not depend on column order
            centred, rank = self.rows[self.kept] - self.mean, min(rank, MAX_WIDE_RANK)
            # It alternates between NumPy's threads and SciPy's, which fight over a small table.
            with single_threaded_blas() if centred.size < THREADED_CELLS else nullcontext():
                axes, singular, _ = randomized_svd(
                    centred.T, rank, n_iter=3, transpose=False, random_state=0
                )
            return singular**2 / len(self), axes
        variances, axes = np.linalg.eigh(self.covariance)
        return np.maximum(variances[::-1][:rank], 0), axes[:, ::-1][:, :rank].copy()

    @cached_property
    def whitening(self) -> Floats:
        """The axes, each divided by its spread, which counts as no less than the columns' grain."""
        variances, axes = self.spectrum
        return axes / np.sqrt(variances + self.grain**2 @ axes**2 + 1e-12 * variances[0])

    @cached_property
    def whitened(self) -> Array:
        """The kept rows, centred and whitened, in single precision."""
        kept, offset = np.flatnonzero(self.kept), self.mean @ self.whitening
        whitened = np.empty((len(kept), len(offset)), dtype=np.float32)
        for start in range(0, len(kept), BLOCK):
            block = slice(start, start + BLOCK)
            np.subtract(self.rows[kept[block]] @ self.whitening, offset, out=whitened[block])
        return whitened

    @cached_property
    def squared_norms(self) -> Array:
        return np.einsum("ij,ij->i", self.whitened, self.whitened)

    @property
    def left_out_norms(self) -> Array:
        """The squared norms as they would be, had each row been left out of the whitening."""
        return self.squared_norms / np.maximum(1 - (self.squared_norms + 1) / len(self), 1e-6)

    @cached_property
    def departure(self) -> float:
        """By how many standard errors the overall skewness or kurtosis exceeds a Gaussian's."""
        (n, d), excess = self.whitened.shape, self.squared_norms - self.squared_norms.mean()
        variance = float(excess @ excess) / n
        drift = float(np.sum((excess @ self.whitened) ** 2)) / (n * variance + 1e-30)
        kurtosis = (variance / (1 - d / (n + 1)) - 2 * d) / (8 * d * (d + 2) / n) ** 0.5
        return max((drift - d) / (2 * d) ** 0.5, kurtosis)

    @property
    def looks_gaussian(self) -> bool:
        return self.departure < GAUSSIAN_DEPARTURE

    def is_mended_without(self, outside: Mask) -> bool:
        """Say whether those kept rows account for nearly all the departure from a Gaussian."""
        tolerated = np.clip(self.departure / 4, GAUSSIAN_DEPARTURE, 2 * GAUSSIAN_DEPARTURE)
        return bool(self.without(outside).departure < tolerated)

    @cached_property
    def is_nearly_gaussian(self) -> bool:
        """Whether the rows are not Gaussian, but most have light tails: a finer search may pay."""
        farthest = self.squared_norms > np.quantile(self.squared_norms, 0.99)
        return not self.looks_gaussian and self.heaviness(farthest) < LIGHT_COLUMNS

    def gaussian_reach(self, chance: float) -> float:
        """Return the squared distance that a new Gaussian row passes with that chance."""
        n, rank = len(self), len(self.spectrum[0])
        spare = max(n - rank, 1)
        return special.fdtri(rank, spare, 1 - chance) * rank * (n + 1) / spare

    def mahalanobis(self) -> Quadratic:
        return Quadratic(self.mean, self.whitening, np.ones(self.whitening.shape[1]))

    def off_axes(self) -> Quadratic | None:
        """The squared distance from the span of the axes, unless they span every column."""
        axes = self.spectrum[1]
        rank = axes.shape[1]
        return Quadratic(self.mean, axes, -np.ones(rank), 1.0) if rank < len(axes) else None

    def project(self, directions: Floats) -> Floats:
        """Return the kept rows' centred positions along each row of `directions`."""
        along = (directions @ self.rows.T).compress(self.kept, axis=1)
        along -= (directions @ self.mean)[:, None]
        return along
