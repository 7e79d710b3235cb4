"""Linear regression, one event at a time."""

from math import inf, isfinite
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from scipy.linalg.blas import ddot
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import validate_data

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._random import as_generator
from hardy._types import Floats
from hardy._words import count
from hardy.moments import Contamination, checked_share
from hardy.online._columns import Columns, finite, number, weights_of
from hardy.online._reductions import Reduction
from hardy.online._stream import Stream

PACE = 3
CARRIED = 2  # times the fit's limit: a residual that is carried does harm only briefly
MIN_HALF_LIFE = 16


class OnlineRegressor(RegressorMixin, BaseEstimator):
    """Linear regression on an endless stream in which under half of the targets are corrupted.

    It needs no rate, noise level or scale. Its memory and its cost for each row are bounded. An
    invalid event raises `InputError` and changes nothing.

    Parameters
    ----------
    method
        ``"refit"`` uses the trimmed fit of all rows so far. ``"cutting-plane"`` and ``"gradient"``
        are the reductions of Chen, Koehler, Moitra and Yau (2021), which move only when a buffer's
        trimmed fit proves the coefficients wrong.
    half_life
        The rows after which an event counts half. A real change is then followed within about two
        half-lives. With None, it is taken for corruption until it makes up most of the stream.
    contamination
        The share of rows to trim before giving any back. ``"auto"`` is just under half.
    random_state
        Seeds the choice of rows to remember.

    Attributes
    ----------
    coef_, intercept_
    bounds_ : tuple
        Predictions are clipped to these: outcomes, such as no click, that feedback does not pass.
    carry_ : float
        Added to predictions when residuals are correlated in time: what the latest foretells.

    Examples
    --------
    >>> import numpy as np
    >>> rng, model = np.random.default_rng(0), OnlineRegressor()
    >>> for price in rng.uniform(0, 10, 500):
    ...     sales = 100 - 3 * price + rng.normal() if rng.random() > 0.2 else 0
    ...     model.learn_one({"price": price}, sales)
    >>> round(model.predict_one({"price": 5}))
    85
    """

    columns_ = Columns()  # until the first event
    carry_ = 0.0
    stream_: Stream
    reduction_: Reduction | None

    def __init__(
        self,
        method: Literal["refit", "cutting-plane", "gradient"] = "refit",
        *,
        half_life: float | None = None,
        contamination: Contamination = "auto",
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.half_life = half_life
        self.contamination = contamination
        self.random_state = random_state

    def predict_one(self, x: Any) -> float:
        """Return the expected target of one row, an array or a dict. It is 0 before any event."""
        row = self.columns_.glance(x)
        if row is None or not isfinite(linear := ddot(row, self.coef_)):
            return float(self._predict(self.columns_.read_one(x, grows=False)[0][None])[0])
        linear += self.intercept_ + self.carry_
        low, high = self.bounds_
        return low if linear < low else high if linear > high else linear

    def learn_one(self, x: Any, y: float, sample_weight: float | None = None) -> None:
        """Learn from one event. A dict may bring keys that no earlier one had."""
        if type(y) is not float or not isfinite(y):
            y = number(y, "The target")
        weight = 1.0 if sample_weight is None else number(sample_weight, "sample_weight")
        if weight < 0:
            raise InputError(f"sample_weight must be from 0 up, not {weight}.")
        row = self.columns_.glance(x)
        if row is None or not isfinite(residual := y - ddot(row, self.coef_)):
            row, columns = self.columns_.read_one(x, grows=True)
            if weight:
                self._adopt(columns)
                residual = y - ddot(row, self.coef_)
        if not weight:
            return
        if self.persistence_:
            self._carry(y, residual - self.intercept_, 1)
        if self.stream_.add(0, row, y, weight):
            self._publish()

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows in order, as `learn_one` would. If any is invalid, none is learned."""
        (X, columns), y = self._read(X, grows=True), finite(y, "The targets")
        if y.size != len(X) or len(y) != len(X):
            raise InputError(f"X has {count(len(X), 'row')}, but y has shape {y.shape}.")
        y, weights = y.ravel(), weights_of(sample_weight, len(X))
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        if not len(y):
            return self
        self._adopt(columns)
        done = 0
        while done < len(y):
            taken, has_stepped = self.stream_.extend(X[done:], y[done:], weights[done:])
            done += taken
            if has_stepped:
                self._publish()
        if self.persistence_:
            self._carry(y[-1], y[-1] - ddot(X[-1], self.coef_) - self.intercept_, len(y))
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn from a table in one pass."""
        fresh = type(self)(**self.get_params())
        X, y = validate_data(fresh, X, y, y_numeric=True, accept_sparse="csr")
        if not weights_of(sample_weight, len(y)).any():
            raise InputError("The sample weights cannot all be zero.")
        names = list(getattr(fresh, "feature_names_in_", []))
        fresh._adopt(Columns(Columns().read(X[:1], grows=True)[1].width, names))
        if fresh.partial_fit(X, y, sample_weight).stream_.time:
            fresh.stream_.review()
            fresh._publish()
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(fresh), carry_=0.0)
        return self

    def predict(self, X: Any) -> Floats:
        """Return each row's expected target. `X` is an array, a frame or a list of dicts."""
        return self._predict(self._read(X, grows=False)[0])

    def _predict(self, rows: Floats) -> Floats:
        if not self.columns_.width:
            return np.zeros(len(rows))
        return (rows @ self.coef_ + (self.intercept_ + self.carry_)).clip(*self.bounds_)

    def _read(self, X: Any, grows: bool) -> tuple[Floats, Columns]:
        return self.columns_.read(X, grows, type(self).__name__)

    def new_stream(self, width: int, pace: int = PACE, only_ranks: bool = False) -> Stream:
        half_life = inf if self.half_life is None else self.half_life
        if not isinstance(half_life, Real) or not float(half_life) >= MIN_HALF_LIFE:
            raise InputError(
                f"half_life must be None or from {MIN_HALF_LIFE} up, not {half_life!r}."
            )
        share, seed = checked_share(self.contamination, 0.5), as_generator(self.random_state)
        return Stream(width, share, float(half_life), int(seed.integers(2**31)), pace, only_ranks)

    def _adopt(self, columns: Columns) -> None:
        if columns is self.columns_:
            return
        if self.columns_.width:
            self.stream_.widen(columns.width)
            if self.reduction_:
                self.reduction_.widen(columns.width)
        else:
            check_choice("method", self.method, "refit", "cutting-plane", "gradient")
            self.stream_ = self.new_stream(columns.width)
            self.stream_.add_track()
            is_reduced = self.method != "refit"
            self.reduction_ = (
                Reduction(self.method, np.zeros(columns.width + 1)) if is_reduced else None
            )
        self.columns_, self.n_features_in_ = columns, columns.width
        self._publish_fit()

    def _publish(self) -> None:
        if self.reduction_ and self.reduction_.consult(self.stream_):
            self.stream_ = self.new_stream(self.columns_.width)
            self.stream_.add_track()
        self._publish_fit()

    def _publish_fit(self) -> None:
        stream = self.stream_
        plane = self.reduction_.plane if self.reduction_ else stream.plane(0)
        self.coef_, self.intercept_ = plane[:-1].copy(), float(plane[-1])
        self.bounds_ = (-inf, inf) if self.reduction_ else stream.bounds()
        self.persistence_ = 0.0 if self.reduction_ else stream.tracks[0].persistence
        self.carry_ = self.carry_ if self.persistence_ else 0.0

    def _carry(self, y: float, residual: float, rows: int) -> None:
        """The next batch is taken to be as long as this one, and the residual to fade over it."""
        surprise = min(abs(residual), abs(residual - self.carry_)) / CARRIED
        latest = residual if self.stream_.trusts(0, y, surprise) else self.carry_
        self.carry_ = float(latest * self.persistence_**rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.sparse = False, True
        return tags
