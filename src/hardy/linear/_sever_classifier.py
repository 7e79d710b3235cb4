"""Sever for the logistic and hinge losses."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms
from sklearn.utils.metaestimators import available_if

from hardy._choices import check_choice
from hardy._trials import single_threaded_blas
from hardy._types import Floats, Mask
from hardy.linear._base import (
    LinearClassifier,
    checked_weights,
)
from hardy.linear._labels import believable, outvoted
from hardy.linear._margins import EXACT, ROUGH, Loss, Margins
from hardy.linear._scaling import LONGEST, Scaling, shortened
from hardy.linear._sever import SEARCHES, Method, set_aside
from hardy.moments import Contamination, sound_rows

READMISSIONS = 5
SAMPLE_ROWS, ROWS_A_COLUMN, ROWS_A_CLASS = 10_000, 200, 500
FEW_MISTAKES = 0.02
MIN_GAIN = 0.1  # mistakes mended for each row left out
TEMPER = 0.25  # the power of a slope that counts
STEP = (4, 0.0)  # the effort of one step of descent


class SeverClassifier(LinearClassifier):
    """Logistic regression or a linear SVM that drops the rows whose gradients conspire.

    Within each class it sets aside the rows that dominate the gradients' top directions, and
    refits. It then gives back every row, except confident mistakes that are far commoner than the
    fit predicts, and tight clusters whose label it does not expect. On sound data that is nearly
    always the plain fit.

    Parameters
    ----------
    loss
        ``"logistic"`` is multinomial; ``"hinge"`` is each class against the rest.
    l2
        The penalty `l2 / 2 * |coef|^2` beside the mean loss. ``"auto"`` is one over the number of
        rows, and applies to dense columns after standardising, so that their units do not matter.
    method, contamination, fit_intercept
        As for `SeverRegressor`.

    Attributes
    ----------
    coef_ : ndarray of shape (1, columns) for two classes, or (classes, columns)
    intercept_, classes_
    support_ : ndarray of shape (rows,)
        False for the rows that were distrusted.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).standard_normal((1000, 20))
    >>> y = X[:, 0] > 0
    >>> X[:50], y[:50] = 4 * np.eye(20)[0] + 2 * np.eye(20)[1], False
    >>> model = SeverClassifier().fit(X, y)
    >>> print(model.support_[:50].sum(), model.score(X[50:], y[50:]) > 0.98)
    0 True
    """

    def __init__(
        self,
        loss: Loss = "logistic",
        *,
        l2: float | Literal["auto"] = "auto",
        method: Method = "refit",
        contamination: Contamination = "auto",
        fit_intercept: bool = True,
    ) -> None:
        self.loss = loss
        self.l2 = l2
        self.method = method
        self.contamination = contamination
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on the rows that can be trusted. Weights count in the fit, but not in that choice."""
        check_choice("loss", self.loss, "logistic", "hinge")
        check_choice("method", self.method, *SEARCHES)
        X, y = self._validated(X, y, ensure_min_samples=2)
        weights = checked_weights(sample_weight, len(y))
        self.support_ = used = weights > 0
        X, codes = X if used.all() else X[used], self._encode(y[used])
        columns = Scaling.learn(X, self.fit_intercept).by_deviation(X)
        penalty = columns.penalty(self.l2, auto=1 / len(codes))
        problem = Margins(shortened(columns(X), LONGEST), codes, weights[used], self.loss, penalty)
        # Under a strong penalty most rows have large gradients, and poison hides among them.
        weak = columns.penalty("auto", auto=1 / len(codes))
        with single_threaded_blas():  # or SciPy's threads and NumPy's fight over the cores
            kept = self._trusted(replace(problem, penalty=weak))
            coef = columns.restore(problem.fit(kept, EXACT).coef)
        self.coef_, self.intercept_, self.support_[used.copy()] = coef[:-1].T, coef[-1], kept
        return self

    def _trusted(self, problem: Margins) -> Mask:
        everything = np.ones(len(problem.y), dtype=bool)
        if not set_aside(self.contamination, len(everything)):
            return everything
        directions = normalize(problem.rows[:, :-1])
        # A far cluster bends a fit while its gradients stay small, so Sever alone can miss it.
        ordinary = everything if sparse.issparse(problem.rows) else sound_rows(problem.rows)
        start = everything if outvoted(ordinary, problem.y).any() else ordinary
        rows, sample = _sample(problem)
        kept = self._search(sample, directions[rows], start[rows])
        problem.coef, before = sample.fit(kept).coef, everything.copy()
        before[rows] = kept
        for left in reversed(range(READMISSIONS)):
            kept = believable(directions, problem.logits(), problem.y)
            if np.count_nonzero(kept != before) <= len(kept) // 1000 or kept.all() or not left:
                break
            problem.fit(before := kept)
        return kept if kept.all() or _is_worthwhile(problem, kept, kept & ordinary) else everything

    def _search(self, problem: Margins, directions: Any, start: Mask) -> Mask:
        lengths = row_norms(problem.rows[:, :-1])
        sway = np.sqrt(np.minimum(lengths, np.median(lengths)))  # short rows look alike by chance

        def gradients(kept: Mask) -> tuple[Any, Floats]:
            """Long rows and sheer mistakes would drown a cluster, so both are tempered."""
            if kept.any():
                problem.fit(kept, ROUGH if self.method == "refit" else STEP)
            return directions, sway * problem.slopes() ** TEMPER

        budget = set_aside(self.contamination, len(start))
        return SEARCHES[self.method](gradients, start, problem.y, budget)

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of each class, in the order of `classes_`."""
        return self._chances(X)


def _sample(problem: Margins) -> tuple[Any, Margins]:
    """The search needs only a sound fit, for which part of a tall table is enough."""
    (n, d), y = problem.rows.shape, problem.y
    if n <= 2 * (wanted := max(SAMPLE_ROWS, ROWS_A_COLUMN * d)):
        return slice(None), problem
    chances = np.clip(ROWS_A_CLASS / np.bincount(y)[y], wanted / n, 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(n) < chances)
    weights = problem.weights[rows] / chances[rows]
    return rows, replace(problem, rows=problem.rows[rows], y=y[rows], weights=weights)


def _is_worthwhile(problem: Margins, kept: Mask, judges: Mask) -> bool:
    """Say whether leaving rows out mends mistakes on the `judges`.

    Rows that can be fitted at no cost to the others are a group of their own, and not poison. A fit
    with hardly any training mistakes shows no cost, however poisoned it is.
    """
    filtered, plain = (
        np.count_nonzero((problem.fit(rows).logits().argmax(axis=1) != problem.y) & judges)
        for rows in (kept, np.ones_like(kept))
    )
    return bool(plain < FEW_MISTAKES * judges.sum() or plain - filtered > MIN_GAIN * np.sum(~kept))
